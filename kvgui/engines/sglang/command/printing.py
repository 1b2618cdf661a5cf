"""The command for a scenario, in the flags that its release has."""

from collections.abc import Iterator

from msgspec.structs import replace

from kvgui.domain.precision import AUTO
from kvgui.domain.scenario import Scenario
from kvgui.engines.dialect import Dialect, checkpoint_word, model_word
from kvgui.engines.kept_flags import port_in
from kvgui.engines.sglang.command.features import DRAFT_FLAG
from kvgui.engines.sglang.command.kinds import KEEPABLE, NODE_FLAGS
from kvgui.engines.sglang.command.spelling import KNOWN
from kvgui.engines.sglang.settings import SglangSettings
from kvgui.recipes.launch import Launch
from kvgui.recipes.words import Flag
from kvgui.recipes.writing.containers import Container

_CACHE_NAMES = {"fp8": "fp8_e4m3"}
_NAMED_SETTINGS = ("attention_backend", "quantization", "speculative_algorithm")
_PORT = 30000
_IMAGE_TAGS = {"0.5": "v0.5.23", "1.0": "v1.0.1"}  # the patches that kvgui follows


def container(dialect: Dialect, scenario: Scenario) -> Container | None:
    """The image has no program of its own, and SGLang listens on loopback unless it is told otherwise."""
    if _nodes(scenario) > 1:
        return None
    plain = launch(dialect, scenario, without="--host")
    image = f"lmsysorg/sglang:{_IMAGE_TAGS[dialect.engine.followed_release(scenario)]}"
    words = (*plain.words, "--host", "0.0.0.0")
    inside = replace(plain, words=words, name="llm", image=image, gpus=scenario.hardware.count)
    return Container(inside, port_in(_kept(scenario), _PORT), "/root/.cache/huggingface")


def launch(dialect: Dialect, scenario: Scenario, without: str = "") -> Launch:
    """Its doubts name whatever had to be left out."""
    release, settings = dialect.engine.followed_release(scenario), scenario.settings_of(SglangSettings)
    left_out = list(KEEPABLE.left_out(settings.kept_flags))
    kept = {flag.name: flag.values for flag in _kept(scenario) if flag.name != without}
    if _nodes(scenario) == 1:
        kept = {name: values for name, values in kept.items() if name not in NODE_FLAGS}
    elif "--dist-init-addr" not in kept:
        left_out.append("--dist-init-addr, the first node’s address and port")
    words = ["sglang", "serve", "--model-path", checkpoint_word(scenario)]
    if (tensor_gpus := scenario.hardware.count // (settings.pp_size * settings.dp_size)) > 1:
        words += ["--tp-size", str(tensor_gpus)]
    words += [*_settings_words(dialect, settings, release), *_scenario_words(scenario, settings)]
    words += [word for name, values in kept.items() for word in (name, *values)]
    return Launch(tuple(words), doubts=tuple(left_out))


def _kept(scenario: Scenario) -> list[Flag]:
    return KEEPABLE.flags(scenario.settings_of(SglangSettings).kept_flags)


def _nodes(scenario: Scenario) -> int:
    """Those of the pasted command, for as long as they can share the GPUs equally."""
    said = (int(flag.value) for flag in _kept(scenario) if flag.name == "--nnodes" and flag.value.isdigit())
    nodes = next(said, 1)
    return nodes if nodes and scenario.hardware.count % nodes == 0 else 1


def _settings_words(dialect: Dialect, settings: SglangSettings, release: str) -> Iterator[str]:
    """A release that has the older spellings gets them, since its early patches know no others."""
    typed = {name: model_word(text) for name in _NAMED_SETTINGS if (text := getattr(settings, name))}
    settings = replace(settings, **typed)
    if KNOWN.has(release, "--enable-dp-attention") and settings.attn_dp_size > 1 and settings.dp_size == 1:
        settings = replace(settings, dp_size=settings.attn_dp_size, attn_dp_size=1)
        yield "--enable-dp-attention"
    has_no_graphs = settings.disable_decode_cuda_graph and settings.disable_prefill_cuda_graph
    if KNOWN.has(release, "--disable-cuda-graph") and has_no_graphs:
        settings = replace(settings, disable_decode_cuda_graph=False, disable_prefill_cuda_graph=False)
        yield "--disable-cuda-graph"
    yield from dialect.settings_words(settings)


def _scenario_words(scenario: Scenario, settings: SglangSettings) -> Iterator[str]:
    weights, draft = scenario.weight_precision, scenario.draft
    if (cache := scenario.cache_precision) != AUTO:
        yield from ("--kv-cache-dtype", _CACHE_NAMES.get(cache, cache))
    if weights == "fp8" and not (scenario.model.quantization or settings.quantization):
        yield from ("--quantization", "fp8")
    if weights == "fp32" and settings.dtype == AUTO:
        yield from ("--dtype", "float32")
    if draft and settings.speculative_algorithm:
        yield from (DRAFT_FLAG, model_word(draft.source if "/" in draft.source else draft.name))
