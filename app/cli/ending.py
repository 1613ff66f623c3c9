"""A short command ends as soon as its work is done."""

import atexit
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def without_teardown() -> Iterator[None]:
    """After a success, Python still joins its threads and runs the exit handlers registered within.
    It then does not free its modules one by one, which with PyTorch takes 0.2 s.

    Only for a command that closes all that it opens, and so not for one with a database.
    """
    succeeded = False

    @atexit.register  # before the others, so it runs after them
    def leave() -> None:
        if succeeded:
            # If the output cannot be written, Python's own ending reports it.
            with suppress(OSError):
                for stream in filter(None, (sys.stdout, sys.stderr)):
                    stream.flush()
                os._exit(0)

    try:
        yield
    except SystemExit as ended:
        succeeded = not ended.code
        raise
