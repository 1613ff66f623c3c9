"""The database connection, its transactions, and what every table shares."""

import hashlib
import secrets
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, ClassVar

import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase, Session
from sqlalchemy.pool import ConnectionPoolEntry

from sinktrace.app.kit.errors import SetupError
from sinktrace.app.kit.events import SUBSCRIBERS_KEY, Event, Subscribers, publish
from sinktrace.models.graph.earlier_names import respelled

# Left to the operating system, either end takes hours to notice that the other is cut off.
_LIBPQ_DEFAULTS = {
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "tcp_user_timeout": "15000",
}
_SERVER_KEEPALIVES = (
    "SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_user_timeout = 15000"
)
_WAIT_MS, _SPELL_MS = 30_000, 18
# The first is SQLite's own.
_CACHE_KB, _BULK_CACHE_KB = 2000, 65_536


def now() -> datetime:
    return datetime.now(UTC)


def new_id() -> str:
    return secrets.token_hex(12)


def node_key(node_id: str) -> str:
    """Stands for an id in an index, as PostgreSQL cannot index a long one.

    An id that release 0.1.0 spelled otherwise has the key of today's spelling.
    """
    return hashlib.sha256(respelled(node_id).encode()).hexdigest()[:32]


class UtcTime(sa.TypeDecorator[datetime]):
    """A time that comes back in UTC from every database. SQLite keeps no zone."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def escape(text: str) -> str:
    """Any text, in a form that every database stores.

    PostgreSQL stores no NUL, so it becomes ESC 0, and ESC itself becomes ESC 1. Half a surrogate
    pair is not text, and becomes a question mark.
    """
    return text.encode(errors="replace").decode().replace("\x1b", "\x1b1").replace("\0", "\x1b0")


def unescape(stored: str) -> str:
    return stored.replace("\x1b0", "\0").replace("\x1b1", "\x1b")


class AnyText(sa.TypeDecorator[str]):
    """The type of every `Mapped[str]`, so that users' text is safe to store and to look up."""

    impl = sa.String
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and escape(value)

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and unescape(value)


class TableRow(DeclarativeBase):
    # SQLite can alter only those constraints that have names.
    metadata = sa.MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: AnyText,
        datetime: UtcTime,
        dict[str, Any]: sa.JSON(none_as_null=True),
        list[dict[str, Any]]: sa.JSON(none_as_null=True),
        list[str]: sa.JSON(none_as_null=True),
    }


class Database:
    """Whoever opens a transaction owns it. A function that is handed a session never commits."""

    def __init__(self, url: str | sa.URL, subscribers: Subscribers | None = None) -> None:
        self._info = {SUBSCRIBERS_KEY: subscribers or {}}
        self.engine = self._reader = sa.create_engine(
            _supported(url), pool_pre_ping=True, pool_size=10, max_overflow=20, hide_parameters=True
        )
        if self.engine.dialect.name == "sqlite":
            sa.event.listen(self.engine, "connect", _set_up_sqlite)
            sa.event.listen(self.engine, "begin", _begin_on_sqlite)
            sa.event.listen(self.engine, "checkin", _end_bulk_on_sqlite)
        else:
            sa.event.listen(self.engine, "connect", _set_up_postgresql)
            sa.event.listen(self.engine, "begin", _begin_on_postgresql)
            self._reader = self.engine.execution_options(isolation_level="REPEATABLE READ")
        self.writer = self.engine.execution_options(writes=True)
        self._bulk_writer = self.writer.execution_options(in_bulk=True)

    @property
    def url(self) -> str:
        return self.engine.url.render_as_string(hide_password=False)

    def unusable(self, error: sa.exc.DBAPIError) -> SetupError:
        cause = str(error.orig).splitlines()[0]
        place = self.engine.url.set(query={}).render_as_string(hide_password=True)
        return SetupError(f"The database {place} cannot be used: {cause}")

    def read(self) -> Session:
        """One snapshot, however many queries it takes."""
        return Session(self._reader, info=dict(self._info))

    def announce(self, event: Event) -> None:
        """Publish outside any transaction, to handlers whose work takes several of their own."""
        with self.read() as unused:
            publish(unused, event)

    @contextmanager
    def write(self, *, in_bulk: bool = False) -> Iterator[Session]:
        """A transaction that commits when the block ends, unless it raises. `in_bulk` lends it the
        memory to change thousands of rows quickly."""
        writer = self._bulk_writer if in_bulk else self.writer
        session = Session(writer, expire_on_commit=False, info=dict(self._info))
        with session, session.begin():
            yield session


def take_turns(connection: sa.Connection, name: str) -> None:
    """Wait for other write transactions that gave this name. On SQLite, all writers take turns."""
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtext(name))))


def _supported(given: str | sa.URL) -> sa.URL:
    try:
        url = sa.make_url(given)
        if url.get_backend_name() in ("postgres", "postgresql"):
            return url.set(drivername="postgresql+psycopg", query=_LIBPQ_DEFAULTS | dict(url.query))
        if url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
            return url
    except (sa.exc.ArgumentError, ValueError):
        pass
    raise SetupError(
        "SINKTRACE_DATABASE_URL must be postgresql://USER@HOST/NAME or sqlite:///FILE."
    )


def _set_up_postgresql(connection: Any, _: object) -> None:
    connection.execute(_SERVER_KEEPALIVES)
    connection.commit()


def _begin_on_postgresql(connection: sa.Connection) -> None:
    # A writer that freezes must not keep its locks.
    if connection.get_execution_options().get("writes"):
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '60s'")


def _set_up_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None
    connection.execute(f"PRAGMA busy_timeout={_WAIT_MS}")
    for pragma in ("journal_mode=WAL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin_on_sqlite(connection: sa.Connection) -> None:
    if connection.get_execution_options().get("in_bulk"):
        # Indexes of random keys change all over, and each statement keeps the pages that it changes
        # in a temporary file, in case it fails.
        connection.info["in_bulk"] = True
        for pragma in (f"cache_size=-{_BULK_CACHE_KB}", "temp_store=MEMORY"):
            connection.exec_driver_sql(f"PRAGMA {pragma}")
    # A transaction that reads before it takes the write lock fails at once if another has written.
    if connection.get_execution_options().get("writes"):
        _take_write_lock(connection)
    else:
        connection.exec_driver_sql("BEGIN")


def _end_bulk_on_sqlite(connection: sqlite3.Connection | None, entry: ConnectionPoolEntry) -> None:
    if entry.info.pop("in_bulk", False) and connection:
        for pragma in (f"cache_size=-{_CACHE_KB}", "temp_store=DEFAULT"):
            connection.execute(f"PRAGMA {pragma}")


def _take_write_lock(connection: sa.Connection) -> None:
    """Left to itself, SQLite soon tries only every 0.1 s, and newcomers get in first. In short
    spells of waiting, it tries every few milliseconds."""
    deadline = time.monotonic() + _WAIT_MS / 1000
    connection.exec_driver_sql(f"PRAGMA busy_timeout={_SPELL_MS}")
    try:
        while True:
            try:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                return
            except sa.exc.OperationalError as error:
                busy = getattr(error.orig, "sqlite_errorname", "").startswith("SQLITE_BUSY")
                if not busy or time.monotonic() > deadline:
                    raise
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout={_WAIT_MS}")
