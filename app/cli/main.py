"""The entry point: turns a failure, or Ctrl-C, into one plain message."""

import os
import sys
from contextlib import nullcontext

from sinktrace.app.cli.ending import without_teardown
from sinktrace.app.cli.interrupts import quiet_interrupts
from sinktrace.app.kit.startup import spare_full_collections
from sinktrace.models.errors import SinktraceError
from sinktrace.models.mentions import with_flags

_SHORT_COMMANDS = {"inspect", "score", "explain", "trace"}


def main() -> None:
    # Libraries read these as they load, and scorers inherit them.
    # OpenMP's idle threads would spin, which on shared cores makes work many times slower.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    # PyTorch then puts large tensors on huge pages.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # glibc would keep what each thread frees for that thread alone: a tenth of a scorer's peak.
    os.environ.setdefault("MALLOC_ARENA_MAX", "1")
    spare_full_collections()
    # A caller that is more than a script's top line may have work of its own left.
    is_short = sys._getframe(1).f_back is None and not _SHORT_COMMANDS.isdisjoint(sys.argv[1:2])
    try:
        with without_teardown() if is_short else nullcontext(), quiet_interrupts():
            from sinktrace.app.cli.commands import cli

            cli()
    except (SinktraceError, OSError) as error:
        print(f"Error: {with_flags(str(error))}", file=sys.stderr)
        sys.exit(1)
