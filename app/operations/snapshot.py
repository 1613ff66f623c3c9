"""One moment of the database, as a SQLite file."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import cast

import sqlalchemy as sa

from sinktrace.app.kit.database import Database
from sinktrace.app.migrations.upgrade import upgrade
from sinktrace.app.operations.table_copy import copy_tables, keep_only_copied
from sinktrace.models.progress import reach

# A file that is cut off is thrown away, so it needs no journal. What is deleted from it must go.
_WHILE_FILLING = ("journal_mode=OFF", "synchronous=OFF", "secure_delete=ON")
_STEPS_BETWEEN_LOOKS = 50_000


@contextmanager
def sqlite_file(file: Path) -> Iterator[Database]:
    """The file as a database at this release's schema."""
    database = Database(sa.URL.create("sqlite", database=str(file)))
    try:
        upgrade(database)
        yield database
    finally:
        database.engine.dispose()


def take_snapshot(database: Database, file: Path) -> None:
    """Others may go on writing. `file` is new."""
    if database.engine.dialect.name == "sqlite":
        _vacuum_into(database, file)
        with _filling(file) as copy:
            keep_only_copied(copy)
    else:
        with sqlite_file(file):
            pass
        with database.read() as live, _filling(file) as copy:
            copy_tables(live.connection(), copy)


def _vacuum_into(database: Database, file: Path) -> None:
    """SQLite copies its own rows and indexes, as of one moment and without its free pages."""
    # It refuses to inside a transaction, which the service's own engine would begin.
    with _connected(database.engine.url) as live:
        size = Path(str(database.engine.url.database)).stat().st_size

        def look() -> None:
            with suppress(OSError):
                reach(file.stat().st_size / size)

        cast(sqlite3.Connection, live.connection).set_progress_handler(look, _STEPS_BETWEEN_LOOKS)
        live.exec_driver_sql("VACUUM INTO ?", (str(file),))


@contextmanager
def _filling(file: Path) -> Iterator[sa.Connection]:
    with _connected(sa.URL.create("sqlite", database=str(file))) as copy:
        for pragma in _WHILE_FILLING:
            copy.exec_driver_sql(f"PRAGMA {pragma}")
        yield copy
        copy.commit()


def _connected(url: sa.URL) -> sa.Connection:
    return sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True).connect()
