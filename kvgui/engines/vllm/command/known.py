"""The flags and variables of each release, which tools/vllm/write_flags.py takes from its source."""

from kvgui.engines.known_flags import KnownFlags
from kvgui.storage.bundled import RESOURCES

KNOWN = KnownFlags(RESOURCES / "vllm-flags.json")
