"""Wraps the frozen app in dist/ as this system's installers, which go to dist/installers/."""

import os
import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

import debian
import icons
from product import DIST, NOTICES, PACKAGING, SUMMARY, VERSION

APP = DIST / "kvgui"
OUTPUT = DIST / "installers"
MACHINE = platform.machine().lower()

# Data that the bundled libraries read: font settings (which bring a font) and keyboard layouts.
DATA_PACKAGES = ("fontconfig-config", "xkb-data")
CONTROL = """\
Package: kvgui
Version: {version}
Architecture: {architecture}
Maintainer: kvgui maintainers
Installed-Size: {size_kib}
Depends: {depends}
Recommends: desktop-file-utils, hicolor-icon-theme, shared-mime-info
Section: devel
Priority: optional
Description: {summary}
 An offline desktop app. It includes its own Python and Qt.
"""


def linux(scratch: Path) -> Iterator[Path]:
    archive = OUTPUT / f"kvgui-{VERSION}-linux-{MACHINE}.tar.xz"
    with tarfile.open(archive, "w:xz") as tar:
        tar.add(APP, "kvgui", filter=_without_owner)
    yield archive
    if not shutil.which("dpkg-deb"):
        print("No .deb was made: that takes Debian or Ubuntu.", file=sys.stderr)
        return
    lay_out_deb(APP, scratch / "deb")
    deb = OUTPUT / f"kvgui_{VERSION}_{debian.architecture()}.deb"
    _call("dpkg-deb", "--root-owner-group", "-Zxz", "--build", scratch / "deb", deb)
    yield deb


def lay_out_deb(app: Path, root: Path) -> None:
    """No scripts are needed: dpkg's triggers refresh the menu, the file types and the icons."""

    def place(name: str) -> Path:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        return root / name

    shutil.copytree(app, place("usr/lib/kvgui"), symlinks=True)
    place("usr/bin/kvgui").symlink_to("../lib/kvgui/kvgui")
    place("usr/share/doc/kvgui/copyright").symlink_to(f"../../../lib/kvgui/{NOTICES}")
    shutil.copyfile(PACKAGING / "linux" / "kvgui.desktop", place("usr/share/applications/kvgui.desktop"))
    shutil.copyfile(PACKAGING / "linux" / "kvgui.xml", place("usr/share/mime/packages/kvgui.xml"))
    shutil.copyfile(icons.SVG, place("usr/share/icons/hicolor/scalable/apps/kvgui.svg"))
    for size_px in icons.SIZES_PX:
        place(f"usr/share/icons/hicolor/{size_px}x{size_px}/apps/kvgui.png").write_bytes(icons.png(size_px))
    control = CONTROL.format(
        version=VERSION,
        architecture=debian.architecture(),
        size_kib=size_bytes(root) // 1024,
        depends=", ".join((*debian.dependencies(app), *DATA_PACKAGES)),
        summary=SUMMARY,
    )
    place("DEBIAN/control").write_text(control, encoding="utf-8")
    _call("chmod", "-R", "u=rwX,go=rX", root)  # whatever the builder's umask


def windows(scratch: Path) -> Iterator[Path]:
    stem = f"kvgui-{VERSION}-windows-{MACHINE}"
    yield Path(shutil.make_archive(str(OUTPUT / stem), "zip", APP.parent, APP.name))
    usual_folder = Path(os.environ.get("PROGRAMFILES(X86)", ""), "NSIS")
    makensis = shutil.which("makensis") or shutil.which("makensis", path=usual_folder)
    if not makensis:
        sys.exit("The installer needs NSIS 3.07 or newer: winget install NSIS.NSIS")
    setup, icon, removals = OUTPUT / f"{stem}-setup.exe", scratch / "kvgui.ico", scratch / "removals.nsh"
    icon.write_bytes(icons.ico())
    removals.write_text(nsis_removals(APP), encoding="utf-8-sig")
    defines = {"APP": APP, "SETUP": setup, "ICON": icon, "REMOVALS": removals, "VERSION": VERSION}
    defines |= {"SUMMARY": SUMMARY, "SIZE_KIB": size_bytes(APP) // 1024}
    options = (f"-D{name}={value}" for name, value in defines.items())
    _call(makensis, "-V2", *options, PACKAGING / "windows" / "installer.nsi")
    yield setup


def nsis_removals(app: Path) -> str:
    """Each installed file by name, then its folder if that leaves it empty: the user's own files stay."""
    lines = []
    for path in sorted(app.rglob("*"), reverse=True):
        name = str(PureWindowsPath(path.relative_to(app))).replace("$", "$$")
        lines.append(f'{"RMDir" if path.is_dir() else "Delete"} "$INSTDIR\\{name}"\n')
    return "".join(lines)


def macos(scratch: Path) -> Iterator[Path]:
    image = OUTPUT / f"kvgui-{VERSION}-macos-{MACHINE}.dmg"
    _call("ditto", DIST / "kvgui.app", scratch / "kvgui.app")  # keeps links and the ad hoc signature
    (scratch / "Applications").symlink_to("/Applications")
    _call("hdiutil", "create", "-volname", "kvgui", "-srcfolder", scratch, "-format", "ULMO", image)
    yield image


def size_bytes(folder: Path) -> int:
    return sum(path.lstat().st_size for path in folder.rglob("*"))


def _without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    return entry


def _call(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def main() -> None:
    shutil.rmtree(OUTPUT, ignore_errors=True)
    OUTPUT.mkdir()
    print(f"{size_bytes(APP) / 2**20:6.1f} MiB  installed")
    with tempfile.TemporaryDirectory() as scratch:
        for path in {"linux": linux, "win32": windows, "darwin": macos}[sys.platform](Path(scratch)):
            print(f"{path.stat().st_size / 2**20:6.1f} MiB  {path}", flush=True)


if __name__ == "__main__":
    main()
