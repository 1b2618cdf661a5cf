"""How much GPU memory an LLM's KV cache needs, and whether a workload fits.

>>> import kvgui
>>> kvgui.estimate("llama-2-7b", context=4096).kv_bytes
2147483648
"""

from typing import TYPE_CHECKING

__version__ = "2.0.0"
__all__ = ["Answer", "DeviceMemory", "InputError", "ModelRow", "Verdict", "estimate", "gpus", "models"]

if TYPE_CHECKING:
    from kvgui.api import Answer, DeviceMemory, InputError, ModelRow, Verdict, estimate, gpus, models
else:

    def __getattr__(name: str) -> object:
        """The API loads on first use, since the window does without it."""
        if name not in __all__:
            raise AttributeError(f"module 'kvgui' has no attribute {name!r}")
        from kvgui import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        """For completion and help(), which would not find names that are not yet loaded."""
        return [*globals(), *__all__]
