"""What dpkg knows of this system's files. Where there is no dpkg, no file has a package."""

import re
import shutil
import subprocess
from pathlib import Path


def package_of(path: Path) -> str | None:
    if not shutil.which("dpkg-query"):
        return None
    real = str(path.resolve())
    # /lib is a link to /usr/lib, and dpkg knows each file by only one of the two names.
    names = (real, real.removeprefix("/usr"))
    found = subprocess.run(["dpkg-query", "--search", *names], capture_output=True, text=True, check=False)
    owner = re.search(r"^([\w.+-]+):", found.stdout, re.MULTILINE)
    return owner[1] if owner else None


def version_of(package: str) -> str:
    return _ask("dpkg-query", "--show", "--showformat=${Version}\n", package).split()[0]


def architecture() -> str:
    return _ask("dpkg", "--print-architecture").strip()


def dependencies(folder: Path) -> list[str]:
    """The packages whose libraries the programs in `folder` link but do not bring along."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    headers = _ask("objdump", "--private-headers", *filter(_is_program, files))
    needed = set(re.findall(r"NEEDED +(\S+)", headers)) - {path.name for path in files}
    packages = {_package_of_library(library) for library in needed}
    glibc = max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", headers))
    return [f"libc6 (>= 2.{glibc})", *sorted(packages - {"libc6"})]


def _package_of_library(name: str) -> str:
    for path in Path("/usr/lib").glob(f"*-linux-gnu/{name}"):
        if package := package_of(path):
            return package
    raise SystemExit(f"The app links {name}, which no installed package provides.")


def _is_program(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def _ask(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)
