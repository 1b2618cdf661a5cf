"""Record the flags of `vllm serve`, and the variables that it reads, for one or more releases.

    pip download --no-deps --only-binary :all: vllm==0.37.0
    python tools/vllm/write_flags.py vllm-0.37.0-*.whl

Each argument is a wheel, or the site-packages folder that one is installed in. The source of its parser is
read, and nothing of it is run. Releases that are not given stay as they were.
"""

import argparse
import ast
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from kvgui.engines.vllm.command.known import KNOWN

Folder = Path | zipfile.Path

PARSERS = (
    "engine/arg_utils.py",
    "entrypoints/cli/serve.py",
    "entrypoints/openai/cli_args.py",
    "entrypoints/launchers/cli_args.py",
    "entrypoints/common/cli_args.py",
)


def release_of(packages: Folder) -> str:
    for entry in packages.iterdir():
        if found := re.fullmatch(r"vllm-([0-9]+\.[0-9]+)\..*dist-info", entry.name):
            return found[1]
    raise SystemExit(f"{packages} holds no vLLM.")


def flags_in(source: str) -> Iterator[str]:
    """Those that are added by name, and one for each field of the front end's dataclasses."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Call(func=ast.Attribute(attr="add_argument"), args=arguments):
                names = (str(name.value) for name in arguments if isinstance(name, ast.Constant))
                yield from (name for name in names if name.startswith("-"))
            case ast.ClassDef(name=name, body=body) if name.endswith("FrontendArgs"):
                fields = (ast.unparse(line.target) for line in body if isinstance(line, ast.AnnAssign))
                yield from ("--" + field.replace("_", "-") for field in fields if not field.startswith("_"))


def names_in(packages: Folder) -> set[str]:
    files = (packages / "vllm" / name for name in PARSERS)
    flags = {flag for file in files if file.exists() for flag in flags_in(file.read_text(encoding="utf-8"))}
    if not {"--model", "--port"} <= flags:
        raise SystemExit(f"The parser of {packages} has moved; add its files to PARSERS.")
    variables = re.findall(r'"(VLLM_\w+)":', (packages / "vllm" / "envs.py").read_text(encoding="utf-8"))
    return flags | set(variables)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("wheels", nargs="+", type=Path)
    releases = {}
    for path in parser.parse_args().wheels:
        packages: Folder = path if path.is_dir() else zipfile.Path(path)
        releases[release_of(packages)] = names_in(packages)
    KNOWN.record(releases)


if __name__ == "__main__":
    main()
