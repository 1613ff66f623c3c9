"""What every process does so that its libraries load quickly."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


def spare_full_collections() -> None:
    """Loading makes a million objects that stay, and scanning them takes a fifth of its time."""
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, 200)
    # Python would scan them again as it ends, for up to a second.
    atexit.register(gc.freeze)


@contextmanager
def loading_libraries() -> Iterator[None]:
    """For imports alone, before any work: nothing that exists by its end is ever scanned."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
