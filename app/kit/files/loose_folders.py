"""Storage has no transactions, so the database notes each folder that a kill could orphan.

Only noted folders are ever swept. A service that is pointed at the wrong database removes nothing.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, select, update
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from sinktrace.app.kit.audit.log import SERVICE, record
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.database import now, take_turns
from sinktrace.app.kit.errors import StorageError
from sinktrace.app.kit.files.tables import LooseFolder
from sinktrace.app.kit.outages import log_failure

_log = logging.getLogger(__name__)
# For a process on a machine that never comes back. Storing the largest upload takes far less.
_LONGEST_FILLING = timedelta(hours=6)
_LONGEST_WAIT = timedelta(minutes=10)


@contextmanager
def provisional_folder(context: Context, key: str) -> Iterator[Callable[[Session], None]]:
    """The folder is removed unless a transaction that calls the yielded `keep` commits."""
    with context.database.write() as session:
        session.add(LooseFolder(key=key, process=context.scratch.name))

    def keep(session: Session) -> None:
        mine = (LooseFolder.key == key) & LooseFolder.process.is_not(None)
        if not session.scalar(delete(LooseFolder).where(mine).returning(LooseFolder.key)):
            raise StorageError("storing the upload took too long")

    try:
        yield keep
    finally:
        with _or_later():
            # A commit whose answer was lost may have happened, so the database is asked.
            if _schedule_noted(context, LooseFolder.key == key):
                remove_folder(context, key)


def schedule_removal(session: Session, key: str, subject: str | None) -> None:
    """Have the folder removed if this transaction commits, whatever happens after that.
    If the storage keeps it for a time, the audit log says so under the batch `subject`."""
    session.merge(LooseFolder(key=key, process=None, subject=subject))


def expire_folder(context: Context, key: str, after: timedelta) -> None:
    """Have the folder removed in that time, if it is still there. Call this before filling it."""
    with context.database.write() as session:
        if _lock_note(session, key) is None:
            session.add(LooseFolder(key=key, retry_at=now() + after))


def remove_folder(context: Context, key: str) -> bool:
    """Whether it is gone. If not, it is noted, and the workers' sweeps try again.
    The key may also be that of a Parquet file, or of one that is named after it."""
    storage = context.storage
    try:
        (storage.remove_file if ".parquet" in key else storage.remove_folder)(key)
    except OSError as error:
        log_failure(_log, "A folder will be removed later", error)
        with _or_later():
            _note_failure(context, key)
        return False
    with _or_later(), context.database.write() as session:
        if noted := _lock_note(session, key):
            session.delete(noted)
            if noted.subject and noted.retry_at:
                record(session, SERVICE, "files.removed", noted.subject, {"folder": key})
    return True


def undeleted_subjects(session: Session) -> Sequence[str | None]:
    """What has been deleted, but has files that the storage failed to remove."""
    failed = LooseFolder.subject.is_not(None), LooseFolder.retry_at.is_not(None)
    return session.scalars(select(LooseFolder.subject).where(*failed).order_by("noted_at")).all()


def sweep_folders(context: Context) -> None:
    abandoned = LooseFolder.process.is_not(None) & (LooseFolder.noted_at < now() - _LONGEST_FILLING)
    _schedule_noted(context, abandoned)
    due = LooseFolder.retry_at.is_(None) | (LooseFolder.retry_at <= now())
    with context.database.read() as session:
        keys = session.scalars(select(LooseFolder.key).filter_by(process=None).where(due)).all()
    for key in keys:
        remove_folder(context, key)


def _note_failure(context: Context, key: str) -> None:
    with context.database.write() as session:
        noted = _lock_note(session, key) or LooseFolder(key=key, noted_at=now())
        if noted.subject and not noted.retry_at:
            record(session, SERVICE, "files.remain", noted.subject, {"folder": key})
        # Each wait is as long as all before it.
        noted.retry_at = now() + min(now() - noted.noted_at, _LONGEST_WAIT)
        session.add(noted)


def _lock_note(session: Session, key: str) -> LooseFolder | None:
    """A row's own lock would not keep two processes from both adding it."""
    take_turns(session.connection(), "loose folders")
    return session.get(LooseFolder, key, with_for_update=True)


def _schedule_noted(context: Context, which: ColumnElement[bool]) -> bool:
    with context.database.read() as session:
        if session.scalar(select(LooseFolder.key).where(which).limit(1)) is None:
            return False
    with context.database.write() as session:
        session.execute(update(LooseFolder).where(which).values(process=None))
    return True


@contextmanager
def _or_later() -> Iterator[None]:
    try:
        yield
    except (OSError, SQLAlchemyError) as error:
        log_failure(_log, "A folder will be removed later", error)
