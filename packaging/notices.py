"""The licence notices of a build, found by tracing each bundled file to where it came from."""

import os.path
import platform
import re
import sys
import sysconfig
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import debian
from product import PACKAGING, ROOT, VERSION

LICENCES = PACKAGING / "licences"  # for Qt, whose wheels carry none
LICENCE_NAME = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
QT_DISTRIBUTIONS = ("pyside6", "shiboken6")
QT_NOTICE = """\
Qt, PySide6 and Shiboken6 are copyright The Qt Company Ltd. and other contributors. kvgui uses them,
unmodified, under the GNU Lesser General Public License, version 3. They are shared libraries in the folders
PySide6 and shiboken6, and you may replace them with your own builds.

Source code: https://download.qt.io/official_releases/ (folders qt and QtForPython)
Third-party code within Qt: https://doc.qt.io/qt-6/licenses-used-in-qt.html"""


class Component(NamedTuple):
    name: str
    texts: tuple[str, ...]


def notices(sources: Iterable[Path]) -> str:
    found = sorted(components(sources), key=lambda component: component.name.lower())
    listing = "\n".join(f"  {component.name}" for component in found)
    parts = [f"kvgui {VERSION} includes this software, under the terms that follow.\n\n{listing}"]
    first_seen_in: dict[str, str] = {}
    for name, texts in found:
        parts.append(f"{'=' * 79}\n{name}\n{'=' * 79}")
        for text in dict.fromkeys(texts):
            first = first_seen_in.setdefault(text, name)
            title = text.partition("\n")[0]
            parts.append(text if first == name else f'See "{title}" under {first}.')
    return "\n\n".join(parts) + "\n"


def components(sources: Iterable[Path]) -> set[Component]:
    untraced = {_normal(source) for source in sources}
    found = set()
    for distribution in metadata.distributions():
        files = {_normal(file.locate()) for file in distribution.files or ()}
        if files & untraced and distribution.name != "kvgui":
            found.add(_wheel(distribution, files & untraced))
            untraced -= files
    for source in untraced:
        if not source.is_relative_to(_normal(ROOT)):
            found.add(_outside_wheels(source))
    return found


def _wheel(distribution: metadata.Distribution, bundled: set[Path]) -> Component:
    name = f"{distribution.name} {distribution.version}"
    if distribution.name.lower().startswith(QT_DISTRIBUTIONS):
        icu = ["ICU"] if any("icuuc" in path.name for path in bundled) else []
        texts = (_read(LICENCES / f"{licence}.txt") for licence in ("LGPL-3.0", "GPL-3.0", *icu))
        return Component(name, (QT_NOTICE, *texts))
    files = [Path(file.locate()) for file in distribution.files or () if LICENCE_NAME.search(file.name)]
    return _component(name, [path for path in files if path.suffix not in (".py", ".pyc")])


def _outside_wheels(source: Path) -> Component:
    library = Path(sysconfig.get_path("stdlib"))
    # A Python installed under /usr shares its prefix with the whole system.
    if not source.is_relative_to(_normal(library)) and (package := debian.package_of(source)):
        terms = Path("/usr/share/doc", package, "copyright")
        cited = re.findall(r"/usr/share/common-licenses/[\w.-]*\w", _read(terms))
        files = [terms, *filter(Path.is_file, map(Path, cited))]
        return _component(f"{package} {debian.version_of(package)}", files)
    if source.is_relative_to(_normal(sys.base_prefix)):
        files = [*library.glob("LICENSE*"), *Path(sys.base_prefix).glob("LICENSE*")]
        return _component(f"Python {platform.python_version()}", files)
    print(f"No licence was found for {source}", file=sys.stderr)
    return Component(source.name, ("A library of the system that made this build, under its maker's terms.",))


def _component(name: str, licence_files: list[Path]) -> Component:
    if not licence_files:
        raise SystemExit(f"{name} is bundled, but has no licence file to ship with it.")
    return Component(name, tuple(map(_read, licence_files)))


def _normal(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.realpath(path))


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace").strip()
