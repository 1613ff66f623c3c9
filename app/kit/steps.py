"""Long work on the database, as short transactions between which other writers get in."""

import time
from collections.abc import Callable
from contextlib import nullcontext

from filelock import FileLock
from sqlalchemy.orm import Session

from sinktrace.app.kit.database import Database

WriteStep = Callable[[Session], bool]
"""Does its part in the transaction that it is handed, and says whether work remains."""

FIRST_ROWS = 2500
# Cheap rows can be followed by dear ones, and a slow commit takes as long for fewer.
MOST_ROWS, _FEWEST_ROWS = 8192, 250
_STEP_SECONDS = 0.25
# SQLite keeps no queue of writers. One that waits tries again at least every 0.1 s, so it is sure
# to find the lock free only in a gap that is longer.
_GAP_SECONDS = 0.11
_POLL_SECONDS = 0.002
_LONGEST_WAIT_SECONDS = 30


def leave_gap() -> None:
    """For work that comes straight after a step of other work. Its last step leaves no gap."""
    time.sleep(_GAP_SECONDS)


def write_in_steps(database: Database, prepare: Callable[[int], WriteStep]) -> None:
    """`prepare` gets a number of rows, which is fitted to the machine, and runs outside any
    transaction. Whatever can be done there should be: it fills the gap that others need."""
    sqlite = database.engine.dialect.name == "sqlite"
    # Without this, two such writers would take each other's gaps.
    turn = FileLock(f"{database.engine.url.database}.lock", _LONGEST_WAIT_SECONDS, mode=0o600)
    rows = FIRST_ROWS
    step = prepare(rows)
    while True:
        with turn.acquire(poll_interval=_POLL_SECONDS) if sqlite else nullcontext():
            with database.write(in_bulk=True) as session:
                session.connection()
                began = time.monotonic()
                if not step(session):
                    return
            ended = time.monotonic()
            fitting = max(int(rows * _STEP_SECONDS / (ended - began)), _FEWEST_ROWS)
            rows = min(fitting, 2 * rows, MOST_ROWS)
            step = prepare(rows)
            if sqlite:
                time.sleep(max(0, ended + _GAP_SECONDS - time.monotonic()))
        time.sleep(2 * _POLL_SECONDS)
