"""The one-folder build for Linux, Windows and macOS: `python3 packaging/dev.py build`."""

import sys
from pathlib import Path, PurePath

sys.path.insert(0, SPECPATH)
import icons
import PyInstaller
from notices import notices
from product import BUNDLE_ID, INFO_PLIST, NOTICES, PACKAGING, ROOT, VERSION
from PyInstaller.utils.hooks import copy_metadata

sys.path.remove(SPECPATH)  # nothing in this folder belongs in the app

LINUX, WINDOWS, MACOS = (sys.platform == name for name in ("linux", "win32", "darwin"))

UNUSED_MODULES = [
    *("PySide6.QtDBus", "PySide6.QtNetwork", "PySide6.QtTest"),
    *("numpy.f2py", "numpy.fft", "numpy.polynomial", "numpy.random", "numpy.testing"),
    *("readline", "sqlite3", "tkinter"),
    # huggingface_hub needs these only to download whole files, and for its own command line.
    *("click", "fsspec", "hf_xet", "huggingface_hub.cli", "huggingface_hub.inference"),
    # Development tools that optional imports would drag in.
    *("hypothesis", "mypy", "pygments", "pytest", "rich", "setuptools"),
]
READ_THEIR_METADATA = ("httpcore2", "httpx2")  # for their own version, on import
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
UNUSED_FILES = {"translations", "opengl32sw.dll", "peegee"}  # the last holds pyqtgraph's logo
# PyInstaller's hooks import Qt, inspect and multiprocessing at every start; frozen_start.py replaces them.
STOCK_HOOK_PREFIX = "pyi_rth_"


def is_used(destination):
    path = PurePath(destination)
    if "plugins" in path.parts:
        return f"{path.parent.name}/{path.name.removeprefix('lib')}".startswith(USED_PLUGINS)
    return UNUSED_FILES.isdisjoint(path.parts)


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


def generated(name, content):
    path = Path(workpath) / name
    path.write_bytes(content)
    return str(path)


def windows_version():
    """What Explorer and Task Manager show."""
    from PyInstaller.utils.win32 import versioninfo as info

    numbers = (*map(int, VERSION.split(".")), 0)
    names = dict.fromkeys(("ProductName", "FileDescription"), "kvgui")
    versions = dict.fromkeys(("ProductVersion", "FileVersion"), VERSION)
    strings = [info.StringStruct(*item) for item in (names | versions).items()]
    english_unicode = info.VarStruct("Translation", [0x0409, 0x04B0])
    return info.VSVersionInfo(
        info.FixedFileInfo(numbers, numbers),
        [info.StringFileInfo([info.StringTable("040904B0", strings)]), info.VarFileInfo([english_unicode])],
    )


resources = [path for path in (ROOT / "resources").rglob("*.*") if path.suffix not in (".py", ".pyc")]
analysis = Analysis(
    [str(ROOT / "kvgui" / "__main__.py")],
    pathex=[str(ROOT)],
    datas=[
        (str(path), str("kvgui" / path.parent.relative_to(ROOT)))
        for path in (*resources, ROOT / "resources" / "__init__.py")
    ]
    + [entry for name in READ_THEIR_METADATA for entry in copy_metadata(name)],
    # Every module, since some are imported by name, on first use.
    hiddenimports=[
        ".".join(path.relative_to(ROOT).with_suffix("").parts) for path in (ROOT / "kvgui").rglob("[!_]*.py")
    ],
    excludes=UNUSED_MODULES,
    runtime_hooks=[str(PACKAGING / "frozen_start.py")],
)

scripts = [entry for entry in analysis.scripts if not entry[0].startswith(STOCK_HOOK_PREFIX)]
binaries = [entry for entry in analysis.binaries if is_used(entry[0])]
datas = [entry for entry in analysis.datas if is_used(entry[0])]
if LINUX:
    binaries = without_orphans(binaries)
    kept = {destination for destination, _, _ in binaries}
    datas = [entry for entry in datas if entry[2] != "SYMLINK" or entry[1] in kept]

# A namespace package has "-" for a source. PyInstaller's own loader starts the app.
sources = [source for _, source, kind in (*analysis.pure, *binaries, *datas) if kind != "SYMLINK"]
licences = notices(Path(source) for source in (*sources, PyInstaller.__file__) if source != "-").encode()
if LINUX:
    binaries = [stripped(*entry) for entry in binaries]

modules = PYZ(analysis.pure)


def executable(name, **options):
    return EXE(modules, scripts, name=name, exclude_binaries=True, upx=False, **options)


def collect(*parts):
    return COLLECT(*parts, binaries, datas, name="kvgui", upx=False)


if MACOS:
    contents = collect(executable("kvgui", console=False), [(NOTICES, generated(NOTICES, licences), "DATA")])
    icon = generated("kvgui.icns", icons.icns())
    BUNDLE(
        contents,
        name="kvgui.app",
        icon=icon,
        version=VERSION,
        bundle_identifier=BUNDLE_ID,
        info_plist=INFO_PLIST,
    )
elif WINDOWS:
    # A Windows program has a console always or never. Terminals try kvgui.com before kvgui.exe.
    details = {"icon": generated("kvgui.ico", icons.ico()), "version": windows_version()}
    window, console = executable("kvgui", console=False, **details), executable("console", **details)
    folder = Path(collect(window, console).name)
    (folder / "console.exe").replace(folder / "kvgui.com")
    (folder / NOTICES).write_bytes(licences)
else:
    Path(collect(executable("kvgui")).name, NOTICES).write_bytes(licences)
