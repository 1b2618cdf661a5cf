"""usage: python3 packaging/dev.py COMMAND [ARGUMENTS]

  run        start kvgui
  test       run the tests; no display is needed
  lint       check the lock file, style, types and the import rule
  build      freeze the app into dist/ and smoke-test it
  package    build, then make this system's installers in dist/installers/
  bench      measure the speed targets
  pictures   take the pictures in docs/images again
  setup      only fetch what is missing, as every command does first

ARGUMENTS go to kvgui, pytest, PyInstaller or the benchmark.
"""

# Standard library only: this runs before anything is installed.
import ctypes
import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / ".tools"
VENV = ROOT / ".venv"
VENV_BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
UV_REQUIREMENT = "uv>=0.14,<0.15"

# What Qt's wheels link but do not carry, and the Debian or Ubuntu package that holds it.
OFFSCREEN_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0t64 | libglib2.0-0",  # renamed in Ubuntu 24.04 and Debian 13
    "libxkbcommon.so.0": "libxkbcommon0",
}
DESKTOP_LIBRARIES = {
    "libX11-xcb.so.1": "libx11-xcb1",
    "libwayland-cursor.so.0": "libwayland-cursor0",
    "libwayland-egl.so.1": "libwayland-egl1",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}


def say(message: str) -> None:
    print(f"==> {message}", file=sys.stderr, flush=True)


def call(*command: str | Path, cwd: Path | None = ROOT) -> None:
    subprocess.run(command, cwd=cwd, check=True)


def can_load(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def missing_system_packages(command: str) -> list[str]:
    freezes = command in ("build", "package")
    libraries = OFFSCREEN_LIBRARIES | (DESKTOP_LIBRARIES if freezes or command in ("run", "setup") else {})
    missing = [package for library, package in libraries.items() if not can_load(library)]
    if not any(Path("/usr/share/fonts").rglob("*.[ot]t[fc]")):
        missing.append("fonts-dejavu-core")
    if not find_uv() and not find_spec("pip"):
        missing.append("python3-pip")
    if freezes:
        if not shutil.which("objdump"):
            missing.append("binutils")
        # Debian ships the interpreter's shared library, which PyInstaller embeds, as its own package.
        if sys.base_prefix == "/usr" and not can_load(sysconfig.get_config_var("INSTSONAME")):
            missing.append(f"libpython{sysconfig.get_python_version()}")
    return missing


def install_system_packages(packages: list[str]) -> None:
    names = ", ".join(packages)
    if not shutil.which("apt-get"):
        say(f"If the next step fails, install your system's equivalents of Debian's {names}")
        return
    sudo = ["sudo"] if os.geteuid() else []
    if sudo and not shutil.which("sudo"):
        sys.exit(f'Packages are missing and there is no sudo. As root, run: apt-get satisfy "{names}"')
    say(f"Installing with {' '.join([*sudo, 'apt-get'])}: {names}")
    apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-o", "Dpkg::Use-Pty=0"]
    subprocess.run([*apt, "update"], check=False)  # one unreachable third-party source is no reason to stop
    call(*apt, "satisfy", "--yes", "--no-install-recommends", *packages)


def find_uv() -> str | None:
    return shutil.which("uv", path=os.pathsep.join(str(TOOLS / name) for name in ("bin", "Scripts")))


def fetch_uv() -> None:
    """The project's own copy of the installer, so that it is new enough for the lock file."""
    say("Fetching uv into .tools")
    python = sys.executable if find_spec("pip") else "/usr/bin/python3"  # the one python3-pip serves
    call(python, "-m", "pip", "install", "--quiet", "--upgrade", "--target", TOOLS, UV_REQUIREMENT)


def uv(*arguments: str | Path) -> None:
    call(find_uv() or "uv", *arguments)


def sync_environment() -> None:
    """Bring .venv in line with uv.lock, unless nothing that decides its content has changed."""
    inputs = bytes(ROOT) + (ROOT / "uv.lock").read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    digest = hashlib.sha256(inputs).hexdigest()
    stamp = VENV / "synced.sha256"
    python = shutil.which("python", path=VENV_BIN)
    if python and stamp.is_file() and stamp.read_text() == digest:
        return
    say("Installing the locked packages into .venv")
    uv("sync", "--frozen", "--inexact", "--python", python or sys.executable)
    stamp.write_text(digest)


def run(*arguments: str) -> None:
    call(VENV_BIN / "kvgui", *arguments, cwd=None)  # file names are relative to the caller's folder


def test(*arguments: str) -> None:
    call(VENV_BIN / "pytest", *arguments)


def lint(*_: str) -> None:
    uv("lock", "--check")
    call(VENV_BIN / "ruff", "check", ".")
    call(VENV_BIN / "ruff", "format", "--check", ".")
    call(VENV_BIN / "mypy")
    call(VENV_BIN / "lint-imports")


def build(*arguments: str) -> None:
    call(VENV_BIN / "pyinstaller", "--noconfirm", "--log-level=ERROR", *arguments, "packaging/kvgui.spec")
    call(VENV_BIN / "python", "packaging/smoke_test.py")


def package(*arguments: str) -> None:
    build(*arguments)
    call(VENV_BIN / "python", "packaging/installers.py")


def bench(*arguments: str) -> None:
    call(VENV_BIN / "python", "-m", "tests.bench", *arguments)


def pictures(*_: str) -> None:
    call(VENV_BIN / "python", "-m", "tests.illustrate")


def setup(*_: str) -> None:
    say("Ready")


COMMANDS = {
    command.__name__: command for command in (run, test, lint, build, package, bench, pictures, setup)
}


def main(command: str = "", *arguments: str) -> int:
    if command not in COMMANDS:
        print(__doc__, file=sys.stderr)
        return 0 if command in ("-h", "--help") else 2
    try:
        if sys.platform == "linux" and (missing := missing_system_packages(command)):
            install_system_packages(missing)
        if not find_uv():
            fetch_uv()
        sync_environment()
        COMMANDS[command](*arguments)
    except subprocess.CalledProcessError as error:
        return error.returncode  # the tool has already said why
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
