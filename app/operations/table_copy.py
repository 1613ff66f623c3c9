"""Copies every row worth keeping from one database to another, of either kind.

Rows travel as SQLite stores them, with JSON and times as text. PostgreSQL gives and takes that
form too, so no value is parsed on the way.
"""

from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import chain
from typing import Any

import sqlalchemy as sa

from sinktrace.app.access.tables import PasswordTry, SignIn, SignInLink, SignOnAttempt
from sinktrace.app.batches.shards.tables import Shard
from sinktrace.app.kit.audit.tables import AuditHead
from sinktrace.app.kit.database import UtcTime
from sinktrace.app.kit.files.tables import LooseFolder
from sinktrace.app.kit.jobs.tables import Heartbeat
from sinktrace.app.migrations.schema import METADATA
from sinktrace.models.progress import portion, reach

_ROWS_AT_ONCE = 2000
# What one SQLite statement may take.
_MOST_VALUES = 32_766
_CACHE_KILOBYTES = 200_000
_ATTACHED = "saved"
_SQLITE_SEQUENCE = sa.table("sqlite_sequence", sa.column("name"), sa.column("seq"))
_SQLITE_SCHEMA = sa.table("sqlite_master", *map(sa.column, ("type", "name", "tbl_name", "sql")))
# These describe running processes and browsers.
_OF_BROWSERS = (SignIn, SignInLink, SignOnAttempt, PasswordTry)
_PASSING = {table.__tablename__ for table in (Heartbeat, LooseFolder, Shard, *_OF_BROWSERS)}
# The head is there from the first migration on.
_LEFT_OUT = _PASSING | {AuditHead.__tablename__}
KEPT_TABLES = [table for table in METADATA.sorted_tables if table.name not in _LEFT_OUT]


def is_empty(connection: sa.Connection) -> bool:
    first_rows = (sa.select(sa.literal(1)).select_from(table).limit(1) for table in KEPT_TABLES)
    return not any(map(connection.scalar, first_rows))


def keep_only_copied(sqlite: sa.Connection) -> None:
    """Makes of a whole database what `copy_tables` would have given."""
    for name in sa.inspect(sqlite).get_table_names():
        if name in _PASSING:
            sqlite.execute(METADATA.tables[name].delete())
        elif name not in METADATA.tables and name != "alembic_version":
            sa.Table(name, sa.MetaData()).drop(sqlite)


def copy_tables(source: sa.Connection, target: sa.Connection) -> None:
    """Both are at this release's schema, the target is empty, and at least one is SQLite's."""
    copy = _copy_in
    if target.dialect.name == "sqlite":
        copy = _insert_attached if source.dialect.name == "sqlite" else _insert
        # What is set here must not go back to the pool with it.
        target.detach()
        target.exec_driver_sql(f"PRAGMA cache_size=-{_CACHE_KILOBYTES}")
    if copy is _insert_attached:
        target.exec_driver_sql(f"ATTACH ? AS {_ATTACHED}", (source.engine.url.database,))
    cells = {table: _count(source, table) * len(table.columns) for table in KEPT_TABLES}
    for table, weight in cells.items():
        if weight:
            with portion(weight / sum(cells.values())):
                copy(source, target, table)
        if (column := table.autoincrement_column) is not None:
            highest = source.scalar(sa.select(sa.func.max(column)))
            if last := max(highest or 0, _last_number(source, column) or 0):
                _continue_numbering(target, column, last)
    for number, last_hash in source.execute(sa.select(AuditHead.number, AuditHead.hash)):
        if number:
            target.execute(sa.update(AuditHead).values(number=number, hash=last_hash))


def _as_stored(source: sa.Connection, column: sa.Column[Any]) -> sa.ColumnElement[Any]:
    value: sa.ColumnElement[Any] = column
    if source.dialect.name == "postgresql":
        if isinstance(column.type, UtcTime):
            value = sa.func.to_char(column, "YYYY-MM-DD HH24:MI:SS.US")
        elif isinstance(column.type, sa.Date):
            value = sa.func.to_char(column, "YYYY-MM-DD")
        elif isinstance(column.type, sa.JSON):
            value = sa.cast(column, sa.Text)
    return sa.type_coerce(value, sa.types.NullType())


def _count(source: sa.Connection, table: sa.Table) -> int:
    return source.execute(sa.select(sa.func.count()).select_from(table)).scalar_one()


def _blocks(source: sa.Connection, table: sa.Table) -> Generator[Sequence[sa.Row[Any]], None, None]:
    """The next block is fetched while the last is written."""
    count = _count(source, table)
    query = sa.select(*(_as_stored(source, column) for column in table.columns))
    query = query.order_by(*table.primary_key).execution_options(yield_per=_ROWS_AT_ONCE)
    with source.execute(query) as found, ThreadPoolExecutor(1) as other_core:
        done, following = 0, other_core.submit(found.fetchmany)
        while rows := following.result():
            following = other_core.submit(found.fetchmany)
            yield rows
            reach((done := done + len(rows)) / count)


def _columns(target: sa.Connection, table: sa.Table) -> str:
    return ", ".join(map(target.dialect.identifier_preparer.quote, table.columns.keys()))


@contextmanager
def _indexed_afterwards(sqlite: sa.Connection, table: sa.Table) -> Iterator[None]:
    """An index is far quicker to build at the end than row by row."""
    own = sa.select(_SQLITE_SCHEMA).filter_by(type="index", tbl_name=table.name)
    indexes = sqlite.execute(own.where(_SQLITE_SCHEMA.c.sql.is_not(None))).all()
    for index in indexes:
        sqlite.execute(sa.schema.DropIndex(sa.Index(index.name)))
    with portion(0.8):
        yield
    for index in indexes:
        sqlite.exec_driver_sql(index.sql)


def _insert_attached(source: sa.Connection, target: sa.Connection, table: sa.Table) -> None:
    name, columns = table.name, _columns(target, table)
    with _indexed_afterwards(target, table):
        target.exec_driver_sql(
            f"INSERT INTO main.{name} ({columns}) SELECT {columns} FROM {_ATTACHED}.{name}"
        )


def _insert(source: sa.Connection, target: sa.Connection, table: sa.Table) -> None:
    """A statement takes many rows, so SQLite works on without Python while more are fetched."""
    head = f"INSERT INTO {table.name} ({_columns(target, table)}) VALUES "
    marks, most = f"({', '.join('?' * len(table.columns))})", _MOST_VALUES // len(table.columns)
    with _indexed_afterwards(target, table), closing(_blocks(source, table)) as blocks:
        for block in blocks:
            for start in range(0, len(block), most):
                rows = block[start : start + most]
                values = tuple(chain.from_iterable(rows))
                target.exec_driver_sql(head + ", ".join([marks] * len(rows)), values)


def _copy_in(source: sa.Connection, target: sa.Connection, table: sa.Table) -> None:
    import psycopg

    statement = f"COPY {table.name} ({_columns(target, table)}) FROM STDIN"
    try:
        with (
            closing(_blocks(source, table)) as blocks,
            closing(target.connection.cursor()) as cursor,
            cursor.copy(statement) as copy,
        ):
            for row in chain.from_iterable(blocks):
                copy.write_row(tuple(row))
    except psycopg.Error as error:
        raise sa.exc.DBAPIError.instance(statement, None, error, psycopg.Error) from None


def _last_number(connection: sa.Connection, column: sa.Column[int]) -> int | None:
    """Its row may be gone. The audit log still cites that number, so no other may take it."""
    if connection.dialect.name == "postgresql":
        query = sa.select(sa.func.pg_sequence_last_value(_sequence(column)))
    else:
        query = sa.select(_SQLITE_SEQUENCE.c.seq).filter_by(name=column.table.name)
    last: int | None = connection.scalar(query)
    return last


def _continue_numbering(target: sa.Connection, column: sa.Column[int], last: int) -> None:
    if target.dialect.name == "postgresql":
        target.execute(sa.select(sa.func.setval(_sequence(column), last)))
    else:
        target.execute(_SQLITE_SEQUENCE.delete().filter_by(name=column.table.name))
        target.execute(_SQLITE_SEQUENCE.insert().values(name=column.table.name, seq=last))


def _sequence(column: sa.Column[int]) -> sa.Function[str]:
    return sa.func.pg_get_serial_sequence(column.table.name, column.name)
