"""The several ways to write one flag. tools/sglang/write_flags.py takes them from each release's parser."""

from functools import cache

from kvgui.engines.known_flags import KnownFlags
from kvgui.storage.bundled import RESOURCES
from kvgui.storage.json_text import read_json

KNOWN = KnownFlags(RESOURCES / "sglang-flags.json")
ALIASES_RESOURCE = RESOURCES / "sglang-aliases.json"
# Names from before the releases on record, which published commands still use.
_FORMER_NAMES = {
    "--cuda-graph-max-bs": "--cuda-graph-max-bs-decode",
    "--mamba-scheduler-strategy": "--mamba-radix-cache-strategy",
    "--disable-piecewise-cuda-graph": "--disable-prefill-cuda-graph",
}


@cache
def aliases() -> dict[str, str]:
    return dict(read_json(ALIASES_RESOURCE))


def own_name(name: str, release: str) -> str:
    """argparse takes any beginning of a flag that no other flag shares."""
    if name in _FORMER_NAMES:
        return _FORMER_NAMES[name]
    if not name.startswith("--") or KNOWN.in_any_release(name):
        return aliases().get(name, name)
    meant = {aliases().get(full, full) for full in KNOWN.names_of(release) if full.startswith(name)}
    return meant.pop() if len(meant) == 1 else name
