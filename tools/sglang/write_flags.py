"""Record the flags of `sglang serve`, and their aliases, for one or more releases.

    pip download --no-deps --only-binary :all: sglang==1.0.1
    python tools/sglang/write_flags.py sglang-1.0.1-*.whl

Each argument is a wheel, or the site-packages folder that one is installed in. The source of its parser is
read, and nothing of it is run. Releases that are not given stay as they were.
"""

import argparse
import ast
import json
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from kvgui.engines.sglang.command.spelling import ALIASES_RESOURCE, KNOWN, aliases

Folder = Path | zipfile.Path


def release_of(packages: Folder) -> str:
    for entry in packages.iterdir():
        if found := re.fullmatch(r"sglang-([0-9]+\.[0-9]+)\..*dist-info", entry.name):
            return found[1]
    raise SystemExit(f"{packages} holds no SGLang.")


def spellings_in(source: str) -> Iterator[list[str]]:
    """Of each flag, its own name first. Most flags are fields, annotated `A[type, Arg(...)]`."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Call(func=ast.Attribute(attr="add_argument"), args=[ast.Constant(value=str(name)), *_]):
                yield [name]
            case ast.AnnAssign(target=ast.Name(id=field), annotation=ast.Subscript(value=ast.Name(id="A"))):
                options = {
                    part.arg: ast.literal_eval(part.value)
                    for part in ast.walk(node.annotation)
                    if isinstance(part, ast.keyword) and part.arg in ("no_cli", "cli_name", "aliases")
                }
                if not options.get("no_cli"):
                    yield [
                        options.get("cli_name", "--" + field.replace("_", "-")),
                        *options.get("aliases", []),
                    ]


def spellings_of(packages: Folder) -> list[list[str]]:
    server = packages / "sglang" / "srt"
    fields = (file for file in (server / "arg_groups" / "fields").iterdir() if file.name.endswith(".py"))
    sources = (file.read_text(encoding="utf-8") for file in (server / "server_args.py", *fields))
    return [spellings for source in sources for spellings in spellings_in(source)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("wheels", nargs="+", type=Path)
    releases, own_names = {}, dict(aliases())
    for path in parser.parse_args().wheels:
        packages: Folder = path if path.is_dir() else zipfile.Path(path)
        flags = spellings_of(packages)
        releases[release_of(packages)] = {name for spellings in flags for name in spellings}
        own_names |= {alias: name for name, *others in flags for alias in others}
    KNOWN.record(releases)
    ALIASES_RESOURCE.write_text(json.dumps(own_names, indent=1, sort_keys=True) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
