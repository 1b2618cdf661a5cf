"""An editable install hides what a wheel would leave out, so the lists in pyproject.toml are checked here."""

import tomllib
from pathlib import Path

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
    assert data_files(ROOT / "kvgui") == set()


def data_files(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path for path in files if path.suffix != ".py" and "__pycache__" not in path.parts}
