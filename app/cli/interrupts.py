"""Ctrl-C ends a command with one word, whatever it lands in."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quiet_interrupts() -> Iterator[None]:
    pressed = False

    def on_press(*_: object) -> None:
        nonlocal pressed
        pressed = True
        raise KeyboardInterrupt

    def on_lost(lost: "sys.UnraisableHookArgs") -> None:
        if lost.exc_type is KeyboardInterrupt:
            _raise_again()
        # After a press, objects that were left half made fail in their finalizers.
        elif not pressed:
            sys.__unraisablehook__(lost)

    # A shell has its background jobs ignore Ctrl-C.
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        yield
        return
    signal.signal(signal.SIGINT, on_press)
    sys.unraisablehook = on_lost
    try:
        yield
    except (Exception, KeyboardInterrupt):
        # A library that is loading, or in a callback, turns it into an error of its own.
        if not pressed:
            raise
        print("\nAborted!", file=sys.stderr)
        sys.exit(1)
    finally:
        # From here on, nothing could catch it.
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def _raise_again() -> None:
    """Python would print a Ctrl-C that lands in a finalizer, and carry on."""
    # A real signal, as only that wakes a main thread that is waiting.
    main = threading.main_thread().ident
    threading.Timer(0.05, signal.pthread_kill, (main, signal.SIGINT)).start()
