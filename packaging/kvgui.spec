"""The one-folder build for Linux, Windows and macOS: `python3 packaging/dev.py build`."""

import runpy
import sys
from pathlib import Path, PurePath

ROOT = Path(SPECPATH).parent
LINUX, WINDOWS, MACOS = (sys.platform == name for name in ("linux", "win32", "darwin"))

UNUSED_MODULES = [
    *("PySide6.QtDBus", "PySide6.QtNetwork", "PySide6.QtTest"),
    *("numpy.f2py", "numpy.fft", "numpy.polynomial", "numpy.random", "numpy.testing"),
    *("_hashlib", "_ssl", "ssl", "readline", "sqlite3", "tkinter"),
    # Development tools that optional imports would drag in.
    *("hypothesis", "mypy", "pygments", "pytest", "rich", "setuptools", "yaml"),
]
# Qt's plugins, by the start of their path without "lib". The rest serve embedded boards, GTK and photographs.
USED_PLUGINS = (
    *(
        "platforms/qcocoa",
        "platforms/qoffscreen",
        "platforms/qwayland",
        "platforms/qwindows",
        "platforms/qxcb",
    ),
    *("iconengines/qsvgicon", "imageformats/qsvg", "platformthemes/qxdgdesktopportal", "styles/"),
    *("platforminputcontexts/compose", "platforminputcontexts/ibus"),
    *("wayland-decoration-client/", "wayland-shell-integration/xdg-shell"),
)
# PyInstaller's hooks import Qt, inspect and multiprocessing before every command; qt_paths.py replaces them.
STOCK_HOOK_PREFIX = "pyi_rth_"


def is_used(destination):
    path = PurePath(destination)
    if "plugins" in path.parts:
        return f"{path.parent.name}/{path.name.removeprefix('lib')}".startswith(USED_PLUGINS)
    return "translations" not in path.parts and path.name != "opengl32sw.dll"


def without_orphans(binaries):
    """Drop the libraries that only pruned plugins linked, such as all of GTK."""
    from PyInstaller.depend.bindepend import get_imports

    def is_root(destination, kind):
        return kind == "EXTENSION" or "plugins" in PurePath(destination).parts or "libpython" in destination

    sources = {PurePath(destination).name: source for destination, source, _ in binaries}
    pending = [PurePath(destination).name for destination, _, kind in binaries if is_root(destination, kind)]
    linked = set()
    while pending:
        name = pending.pop()
        if name in sources and name not in linked:
            linked.add(name)
            pending += [PurePath(library).name for library, _ in get_imports(sources[name])]
    return [entry for entry in binaries if PurePath(entry[0]).name in linked]


def stripped(destination, source, kind):
    """Only the interpreter's own files: stripping numpy's libraries breaks them."""
    from PyInstaller.building.utils import process_collected_binary

    if "libpython" in destination or "lib-dynload" in destination:
        source = process_collected_binary(source, destination, use_strip=True)
    return destination, source, kind


def native_icon():
    from PySide6.QtGui import QImage

    icon = str(Path(workpath) / ("kvgui.icns" if MACOS else "kvgui.ico"))
    if not QImage(str(ROOT / "resources" / "icon.svg")).save(icon):
        raise SystemExit(f"Qt could not write {icon}")
    return icon


resources = [path for path in (ROOT / "resources").rglob("*.*") if path.suffix not in (".py", ".pyc")]
analysis = Analysis(
    [str(ROOT / "kvgui" / "__main__.py")],
    pathex=[str(ROOT)],
    datas=[
        (str(path), str("kvgui" / path.parent.relative_to(ROOT)))
        for path in (*resources, ROOT / "resources" / "__init__.py")
    ],
    # Every module, since some are imported by name, on first use.
    hiddenimports=[
        ".".join(path.relative_to(ROOT).with_suffix("").parts) for path in (ROOT / "kvgui").rglob("[!_]*.py")
    ],
    excludes=UNUSED_MODULES,
    runtime_hooks=[str(ROOT / "packaging" / "qt_paths.py")],
)

scripts = [entry for entry in analysis.scripts if not entry[0].startswith(STOCK_HOOK_PREFIX)]
binaries = [entry for entry in analysis.binaries if is_used(entry[0])]
datas = [entry for entry in analysis.datas if is_used(entry[0])]
if LINUX:
    binaries = [stripped(*entry) for entry in without_orphans(binaries)]
    kept = {destination for destination, _, _ in binaries}
    datas = [entry for entry in datas if entry[2] != "SYMLINK" or entry[1] in kept]

modules = PYZ(analysis.pure)
icon = None if LINUX else native_icon()
# A Windows program has either a console or none, so the command line gets its own there.
consoles = {"kvgui": False, "kvgui-cli": True} if WINDOWS else {"kvgui": LINUX}
executables = [
    EXE(modules, scripts, name=name, console=console, icon=icon, exclude_binaries=True, upx=False)
    for name, console in consoles.items()
]
folder = COLLECT(*executables, binaries, datas, name="kvgui", upx=False)
if MACOS:
    version = runpy.run_path(str(ROOT / "kvgui" / "__init__.py"))["__version__"]
    BUNDLE(folder, name="kvgui.app", icon=icon, version=version)
