"""Large imports, without the garbage collector."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading() -> Iterator[None]:
    """Imports make no garbage, yet looking for it would take a sixth of the start, and more at the exit."""
    gc.disable()
    yield
    gc.freeze()
    gc.enable()
