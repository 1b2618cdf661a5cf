"""What an editable install hides: the lists in pyproject.toml, and the parts of the installers."""

import configparser
import importlib
import platform
import shutil
import struct
import subprocess
import sys
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import msgspec
import pytest
from PySide6 import QtCore
from PySide6.QtGui import QImage, QImageReader

from kvgui import __version__
from kvgui.profiles.files import SUFFIX

ROOT = Path(__file__).parent.parent
SETUPTOOLS = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["setuptools"]


def test_every_package_is_listed():
    found = {".".join(path.parent.relative_to(ROOT).parts) for path in (ROOT / "kvgui").rglob("*.py")}
    assert set(SETUPTOOLS["packages"]) == found | {"kvgui.resources"}


def test_every_resource_is_package_data():
    resources = ROOT / "resources"
    patterns = SETUPTOOLS["package-data"]["kvgui.resources"]
    shipped = {path for pattern in patterns for path in resources.glob(pattern)}
    assert data_files(resources) - shipped == set()


def test_data_lives_only_in_resources():
    assert data_files(ROOT / "kvgui") == {ROOT / "kvgui" / "py.typed"}


@pytest.fixture
def script(monkeypatch):
    """Imports from packaging/, whose scripts find each other by name."""
    monkeypatch.syspath_prepend(ROOT / "packaging")
    return importlib.import_module


def test_linux_sends_profiles_to_kvgui():
    entry = configparser.ConfigParser(interpolation=None)
    entry.read(ROOT / "packaging" / "linux" / "kvgui.desktop", encoding="utf-8")
    (file_type,) = ElementTree.parse(ROOT / "packaging" / "linux" / "kvgui.xml").getroot()
    assert file_type.find("{*}glob").get("pattern") == f"*{SUFFIX}"
    assert entry["Desktop Entry"]["MimeType"] == f"{file_type.get('type')};"
    assert entry["Desktop Entry"]["Exec"] == "kvgui %f"


def test_finder_sends_profiles_to_kvgui(script):
    (document,) = script("product").INFO_PLIST["CFBundleDocumentTypes"]
    (declared,) = script("product").INFO_PLIST["UTExportedTypeDeclarations"]
    assert document["LSItemContentTypes"] == [declared["UTTypeIdentifier"]]
    assert declared["UTTypeTagSpecification"]["public.filename-extension"] == [SUFFIX.removeprefix(".")]


def test_the_windows_icon_holds_every_size(script, tmp_path):
    (tmp_path / "kvgui.ico").write_bytes(script("icons").ico())
    reader, widths = QImageReader(str(tmp_path / "kvgui.ico")), []
    for index in range(reader.imageCount()):
        reader.jumpToImage(index)
        widths.append(reader.read().width())
    assert widths == [16, 24, 32, 48, 64, 256]


def test_the_macos_icon_holds_the_size_that_each_tag_promises(script):
    content, widths = script("icons").icns(), {}
    assert struct.unpack_from(">4sI", content) == (b"icns", len(content))
    rest = content[8:]
    while rest:
        tag, length = struct.unpack_from(">4sI", rest)
        widths[tag], rest = QImage.fromData(rest[8:length]).width(), rest[length:]
    assert widths == {b"ic11": 32, b"ic12": 64, b"ic07": 128, b"ic08": 256, b"ic09": 512, b"ic10": 1024}


def test_notices_cover_what_is_bundled_and_nothing_else(script):
    modules = (msgspec, QtCore, tomllib, sys.modules["kvgui"])
    text = script("notices").notices(Path(module.__file__) for module in modules)
    assert text.split("\n\n")[1].split() == [
        *("msgspec", msgspec.__version__),
        *("PySide6_Essentials", QtCore.__version__),
        *("Python", platform.python_version()),
    ]
    for words in (
        "Redistribution and use",
        "GNU LESSER GENERAL",
        "GNU GENERAL",
        "PYTHON SOFTWARE FOUNDATION",
    ):
        assert words in text


def test_the_uninstaller_names_each_file_before_its_folder(script, tmp_path):
    (tmp_path / "_internal").mkdir()
    (tmp_path / "_internal" / "a $5 file").touch()
    (tmp_path / "kvgui.exe").touch()
    assert script("installers").nsis_removals(tmp_path).splitlines() == [
        r'Delete "$INSTDIR\kvgui.exe"',
        r'Delete "$INSTDIR\_internal\a $$5 file"',
        r'RMDir "$INSTDIR\_internal"',
    ]


@pytest.mark.skipif(not all(map(shutil.which, ("dpkg-deb", "objdump"))), reason="needs Debian's tools")
def test_the_deb_depends_on_what_the_app_links_but_does_not_bring(script, tmp_path):
    app, root, deb = tmp_path / "app", tmp_path / "root", tmp_path / "kvgui.deb"
    app.mkdir()
    shutil.copy(shutil.which("dpkg-deb"), app / "kvgui")  # links libz and liblzma, among others
    (app / "liblzma.so.5").touch()
    script("installers").lay_out_deb(app, root)
    subprocess.run(["dpkg-deb", "--build", root, deb], check=True)
    control = subprocess.check_output(["dpkg-deb", "--field", deb], text=True)
    assert f"Version: {__version__}\n" in control
    assert "libc6 (>= 2." in control and "zlib1g" in control and "liblzma" not in control
    assert (root / "usr" / "bin" / "kvgui").samefile(root / "usr" / "lib" / "kvgui" / "kvgui")


def data_files(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path for path in files if path.suffix != ".py" and "__pycache__" not in path.parts}
