"""The tokens that requests keep in the sliding pool (compute_swa_request_cap in pool_configurator.py)."""

from kvgui.domain.units import round_up
from kvgui.engines.sglang.resolved import Resolved

_EVICTION_STEPS = 128  # tokens that have left the window are freed this often
_PREFIXES_PER_REQUEST = 4  # whose last window DeepSeek V4.1 keeps room for


def kept_tokens(config: Resolved) -> int:
    """The most that one running request holds."""
    drafts, page = config.speculation, config.page_tokens
    stale = _EVICTION_STEPS * (drafts.tokens if drafts else 1)
    ahead = 2 * max(drafts.steps * drafts.branches, drafts.tokens) if drafts else 1
    return (config.window or 0) + stale + ahead + 2 * page - 1


def in_flight_tokens(config: Resolved) -> int:
    """Of prompts that are being read."""
    return config.step_tokens * (2 if config.overlaps else 1)


def capped_tokens(config: Resolved) -> int | None:
    """The size of the sliding pool, where the number of requests decides it and not the ratio."""
    settings, requests, page = config.settings, config.asked_requests, config.page_tokens
    if config.window is None or not requests or config.step_tokens <= 0:
        return None
    if config.compressed:
        applies = config.quirk.caps_sliding_pool and settings.swa_full_tokens_ratio is None
    else:
        applies = settings.disable_radix_cache
    if not applies:
        return None
    prefixes = 0 if settings.disable_radix_cache else _PREFIXES_PER_REQUEST * requests
    running = kept_tokens(config) * requests + in_flight_tokens(config) + page
    return round_up(running + prefixes * (config.window + page), page)
