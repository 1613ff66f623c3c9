"""Puts a backup into an empty service, on any database and storage."""

import shutil
from pathlib import Path

from pydantic import ValidationError
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from sinktrace.app.feeds.tables import Load
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.errors import ConflictError
from sinktrace.app.kit.jobs.queue import JobQueue
from sinktrace.app.kit.jobs.tables import UNFINISHED, Status
from sinktrace.app.ledgers.tables import LedgerUpload, UploadStatus
from sinktrace.app.migrations.schema import JOB_TABLES
from sinktrace.app.operations.backup import (
    DATABASE,
    MANIFEST,
    STORAGE,
    BackupManifest,
    file_hashes,
)
from sinktrace.app.operations.snapshot import sqlite_file
from sinktrace.app.operations.table_copy import copy_tables, is_empty
from sinktrace.models.errors import InputError
from sinktrace.models.progress import begin_stage, tracked


def restore(context: Context, folder: Path) -> BackupManifest:
    """The rows come last, in one transaction, so a restore that is cut off can be run again."""
    with context.database.read() as session:
        _check_empty(session)
    begin_stage("checking the backup")
    manifest, jobs = _checked_manifest(folder), JobQueue(context.database)
    # An earlier release's backup is upgraded on the way, which must not change the backup.
    begin_stage("preparing its database")
    with sqlite_file(shutil.copyfile(folder / DATABASE, context.scratch / DATABASE)) as saved:
        begin_stage("copying the stored files")
        for name in tracked(manifest.files):
            if name.startswith(f"{STORAGE}/"):
                copy = shutil.copyfile(folder / name, context.scratch / "restored")
                context.storage.move_in(copy, name.removeprefix(f"{STORAGE}/"))
        begin_stage("copying the database")
        with saved.read() as source, context.database.write() as session:
            _check_empty(session)
            copy_tables(source.connection(), session.connection())
            _queue_unfinished(session, jobs)
    return manifest


def _check_empty(session: Session) -> None:
    if not is_empty(session.connection()):
        raise ConflictError(
            "This service already holds data, and a restore overwrites nothing. Set "
            "SINKTRACE_HOME, or SINKTRACE_DATABASE_URL, to a new one."
        )


def _checked_manifest(folder: Path) -> BackupManifest:
    try:
        manifest = BackupManifest.model_validate_json((folder / MANIFEST).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValidationError):
        raise InputError(
            f"{folder} is not a backup that this release can read: its {MANIFEST} is missing, "
            "damaged or newer."
        ) from None
    found = file_hashes(folder)
    for name, digest in manifest.files.items():
        if found.get(name) != digest:
            fault = "has changed" if name in found else "is missing"
            raise InputError(f"The backup is damaged: {name} {fault}. Nothing was restored.")
    return manifest


def _queue_unfinished(session: Session, jobs: JobQueue) -> None:
    # A command's load has no stored files. Its turn passes on once it has failed.
    by_command = select(Load).where(Load.status.in_(UNFINISHED), Load.alive_at.is_not(None))
    for load in session.scalars(by_command).all():
        load.end(Status.FAILED, "A command was loading it during the backup. Nothing was added.")
    # Each gets a new job, and none is resumed besides. What it had staged is not in the backup.
    waiting = update(LedgerUpload).filter_by(status=UploadStatus.WAITING)
    session.execute(waiting.values(deferred=False, sha256=None))
    for table in JOB_TABLES:
        unfinished = select(table).where(table.status.in_(UNFINISHED))
        for row in session.scalars(unfinished.order_by(table.created_at)).all():
            row.status, row.attempts = Status.QUEUED, 0
            row.worker = row.started_at = None
            row.set_stage(None)
            jobs.add(session, row)
