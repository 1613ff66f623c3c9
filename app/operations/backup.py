"""A backup is a folder: one moment of the database as a SQLite file, and the stored files."""

import hashlib
import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import Literal

import sqlalchemy as sa
from pydantic import BaseModel
from sqlalchemy.orm import Session, load_only

from sinktrace.app.batches.files.folders import current_folder
from sinktrace.app.batches.tables import INPUT, Batch
from sinktrace.app.feeds.tables import Load
from sinktrace.app.keeping.history import files_in_use
from sinktrace.app.kit.audit.log import COMMAND_LINE, record
from sinktrace.app.kit.audit.tables import AuditHead
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.database import now
from sinktrace.app.kit.errors import ConflictError
from sinktrace.app.kit.jobs.tables import Status
from sinktrace.app.ledgers.files import hash_of
from sinktrace.app.ledgers.tables import Ledger
from sinktrace.app.operations.snapshot import sqlite_file, take_snapshot
from sinktrace.app.operations.table_copy import is_empty
from sinktrace.app.rates.files import rates_folder
from sinktrace.app.rates.tables import StoredRates
from sinktrace.app.tracing.tables import Phase, Screening
from sinktrace.app.trainings.tables import TrainingRun
from sinktrace.app.watchlists.tables import ListVersion
from sinktrace.models.cores import on_all_cores
from sinktrace.models.progress import begin_stage, tracked

MANIFEST, DATABASE, STORAGE = "backup.json", "database.sqlite", "storage"
_LEDGERS = "ledgers/"
_TRIES = 3
_UPLOADS = (Batch, TrainingRun, Load)


class BackupManifest(BaseModel):
    """`files` gives each file's SHA-256."""

    format: Literal[1] = 1
    release: str
    made_at: datetime
    batches: int
    audit_head: str
    files: dict[str, str]


def back_up(context: Context, target: Path) -> BackupManifest:
    """The service may be running. The folder appears whole or not at all."""
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise ConflictError(f"{target} is not an empty folder. Name a new one.")
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with context.database.write() as session:
        if is_empty(session.connection()):
            raise ConflictError(
                "The database holds nothing. Check SINKTRACE_HOME and SINKTRACE_DATABASE_URL."
            )
        record(session, COMMAND_LINE, "service.backup", target.name)
    partial = Path(tempfile.mkdtemp(".partial", f"{target.name}.", target.parent))
    try:
        manifest = _fill(context, partial)
        (partial / MANIFEST).write_text(manifest.model_dump_json(indent=1))
        os.sync()
        partial.replace(target)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    return manifest


def file_hashes(folder: Path) -> dict[str, str]:
    def digest(path: Path) -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    paths = sorted(filter(Path.is_file, folder.rglob("*")))
    names = [str(path.relative_to(folder)) for path in paths]
    return dict(zip(names, on_all_cores(digest, paths), strict=True))


def _fill(context: Context, folder: Path) -> BackupManifest:
    """Files are stored before their rows, so a copied row lacks one only if the database has
    stopped listing it since."""
    for _ in range(_TRIES):
        made_at = now()
        (folder / DATABASE).unlink(missing_ok=True)
        begin_stage("copying the database")
        take_snapshot(context.database, folder / DATABASE)
        with sqlite_file(folder / DATABASE) as copy, copy.read() as saved:
            batches = saved.execute(sa.select(sa.func.count(Batch.id))).scalar_one()
            listed = _listed(saved)
            number, last_hash = saved.execute(sa.select(AuditHead.number, AuditHead.hash)).one()
        begin_stage("copying the stored files")
        missing = _copy_files(context, listed, folder / STORAGE)
        with context.database.read() as live:
            deleted = listed - _listed(live)
        if missing and not deleted:
            raise ConflictError(
                f"The storage lacks {min(missing)}, and {len(missing) - 1:,} more of what the "
                "database lists. Check SINKTRACE_STORAGE_URL, or delete the batch or training if "
                "it is lost, add the rate table again, or put the file back from a backup."
            )
        if not deleted:
            begin_stage("hashing")
            with ThreadPoolExecutor(1) as meanwhile:
                meanwhile.submit(os.sync)
                _check_ledgers(listed, hashes := file_hashes(folder))
            return BackupManifest(
                release=version("sinktrace"),
                made_at=made_at,
                batches=batches,
                audit_head=f"{number}:{last_hash}",
                files=hashes,
            )
        for key in deleted:
            # A single file takes its folder along. What is still wanted of that is copied again.
            place = folder / STORAGE / key
            shutil.rmtree(place.parent if key.endswith(".parquet") else place, ignore_errors=True)
    raise ConflictError(
        "Batches kept being deleted or thinned during the backup. Try again afterwards."
    )


def _listed(session: Session) -> set[str]:
    """Of the folders and files that can be removed, those worth having. What an unfinished job
    has stored is not, as the job runs again."""
    listed = set(map(rates_folder, session.scalars(sa.select(StoredRates.id))))
    listed |= {each.folder for each in session.scalars(sa.select(ListVersion))}
    for row in session.scalars(sa.select(Screening).where(Screening.phase != Phase.STAGED)):
        listed |= {row.exposure_key} if row.has_exposure and row.lists else set()
        listed |= {row.hits_key} if row.phase == Phase.OPENING else set()
    for table in _UPLOADS:
        kept = sa.select(table.id)
        if table is Load:
            kept = kept.where(Load.status != Status.DONE, Load.alive_at.is_(None))
        listed |= {f"{table.folder_of(each)}/{INPUT}" for each in session.scalars(kept)}
    done = sa.select(Batch).filter_by(status=Status.DONE)
    done = done.options(load_only(Batch.thinned_at, Batch.restored_at))
    listed |= {current_folder(batch) for batch in session.scalars(done)}
    for ledger_id in session.scalars(sa.select(Ledger.id)).all():
        listed |= {f"{_LEDGERS}{ledger_id}/{name}" for name in files_in_use(session, ledger_id)}
    return listed


def _copy_files(context: Context, listed: set[str], folder: Path) -> set[str]:
    """Returns those that are missing."""
    removable = (*(table.folder_of("") for table in _UPLOADS), rates_folder(""), _LEDGERS)
    removable += ("screenings/",)
    # What is worked out from a ledger's file lies beside it.
    wanted = listed | {key.rpartition("/")[0] for key in listed if key.startswith(_LEDGERS)}
    for key in tracked(context.storage.list_keys()):
        file, above = folder / key, {key, *map(str, PurePosixPath(key).parents)}
        if (key.startswith(removable) and wanted.isdisjoint(above)) or file.exists():
            continue
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            context.storage.fetch(key, file)
        except FileNotFoundError:
            file.unlink(missing_ok=True)
    return {key for key in listed if not (folder / key).exists()}


def _check_ledgers(listed: set[str], hashes: dict[str, str]) -> None:
    """Their files are named by their hashes, so a damaged one need not pass for a good copy."""
    for key in sorted(listed):
        if key.startswith(_LEDGERS) and hashes[f"{STORAGE}/{key}"] != hash_of(key):
            raise ConflictError(
                f"The stored {key} has changed. Put it back from an earlier backup."
            )
