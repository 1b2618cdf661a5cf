"""kvgui's answers to the cases measured with adapters, drafts and other features, as a user types them."""

from msgspec.structs import replace

from kvgui.engines.dialect import Given
from kvgui.engines.registry import ENGINES
from kvgui.engines.vllm.settings import VllmSettings
from kvgui.planning.estimate import Estimate
from kvgui.planning.launch import with_flags
from tests.reference.flags import flags
from tests.reference.records import model_of
from tests.reference.vllm.compare import AMPLE_BYTES, CARDS, USUAL_VERSION
from tests.scenarios import scenario


def answer(record):
    """A record's `draft` names the model that --speculative-config was given."""
    release = ENGINES["vllm"].release_named(record.get("engine_version", USUAL_VERSION))
    base = scenario(
        model_of(record),
        gpu=CARDS.get(record["gpu"], record["gpu"]),
        vram=AMPLE_BYTES,
        engine="vllm",
        settings=VllmSettings(release=release),
    )
    settings = dict(record["settings"])
    if "draft" not in record:
        return Estimate(with_flags(base, flags(settings), Given()))
    tokens = settings.pop("speculative_config")["num_speculative_tokens"]
    typed = with_flags(base, flags(settings), Given())
    drafting = typed.with_settings(replace(typed.settings_of(VllmSettings), draft_tokens=tokens))
    return Estimate(replace(drafting, draft=model_of({"model": record["draft"]})))
