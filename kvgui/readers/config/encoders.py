"""Parameters of the towers that read images and sound, from the few sizes that all their configs share."""

from kvgui.domain.model import Modality
from kvgui.readers.config.family import class_defaults, tower_of
from kvgui.readers.config.values import Config

_LARGEST_SIZE = 2**20
_VIDEO_KEYS = ("video_token_id", "video_token_index", "video_start_token_id")
_COLOURS = 3
_ATTENTION_MATRICES = 4
_CONFORMER_SQUARES = 24  # two feed-forward blocks of 8 width², attention of 5 and a convolution of 3


def tower_parameters(wrapper: Config, text_width: int) -> int:
    """All that a multimodal config puts in front of its language model."""
    vision = _holder(wrapper).section("vision_config")
    return (_tower(vision, text_width) if vision.given else 0) + audio_parameters(wrapper, text_width)


def audio_parameters(wrapper: Config, text_width: int) -> int:
    audio = _holder(wrapper).section("audio_config")
    return _tower(audio, text_width) if audio.given else 0


def speech_bytes(wrapper: Config) -> int:
    """Qwen's Omni models also ship a 16-bit talker and a float32 vocoder, which vLLM does not load."""
    talker = wrapper.section("talker_config")
    vocoder = tower_of(wrapper.text("token2wav_config.model_type"))
    return 2 * (_tower(talker, 0) if talker.given else 0) + 4 * vocoder.parameters


def modalities(wrapper: Config) -> tuple[Modality, ...]:
    holder = _holder(wrapper)
    sees = bool(holder.section("vision_config").given)
    takes: dict[Modality, bool] = {
        "image": sees,
        "video": sees and any(holder.get(key) is not None for key in _VIDEO_KEYS),
        "audio": bool(holder.section("audio_config").given),
    }
    return tuple(modality for modality, taken in takes.items() if taken)


def _holder(wrapper: Config) -> Config:
    """Qwen's Omni models keep their towers with the thinker."""
    thinker = wrapper.section("thinker_config")
    return thinker if thinker.given else wrapper


def _tower(tower: Config, text_width: int) -> int:
    kind = tower.text("model_type")
    tower = Config(tower.file, tower.given, class_defaults(kind), tower.family)

    def size(*keys: str) -> int:
        return next(
            (value for key in keys if type(value := tower.get(key)) is int and 0 < value < _LARGEST_SIZE), 0
        )

    width = size("embed_dim", "hidden_size", "vt_hidden_size", "d_model", "mm_embed_dim")
    layers = size(
        "depth", "num_hidden_layers", "vt_num_hidden_layers", "encoder_layers", "conf_num_hidden_layers"
    )
    layers += size("num_global_layers")
    known = tower_of(kind)
    if known.parameters:
        return known.parameters
    if known.conformer:
        return layers * _CONFORMER_SQUARES * width**2
    gated = known.gated or tower.get("hidden_act") == "silu"
    mlp_width = size("intermediate_size", "vt_intermediate_size", "encoder_ffn_dim") or 4 * width
    merged = width * (size("spatial_merge_size", "merge_size") or 1) ** 2
    projectors = (1 + len(tower.items("deepstack_visual_indexes"))) * merged * (merged + text_width)
    embeddings = width * (
        _COLOURS * size("patch_size") ** 2 + size("num_position_embeddings", "position_embedding_size")
    )
    mlp_matrices = 3 if gated else 2
    layer = width * (_ATTENTION_MATRICES * width + mlp_matrices * mlp_width)
    return layers * layer + projectors + embeddings
