"""Adding, finding and promoting bundles."""

import functools
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import select
from sqlalchemy.orm import Session

from sinktrace.app.kit.audit.log import COMMAND_LINE, record
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.database import take_turns
from sinktrace.app.kit.errors import ConflictError, NotFoundError
from sinktrace.app.kit.events import publish
from sinktrace.app.registry.events import ModelPromoted
from sinktrace.app.registry.tables import Promotion, StoredBundle
from sinktrace.models.errors import BundleError
from sinktrace.models.manifest import MANIFEST_FILE, STAMPS, read_manifest, sha256

if TYPE_CHECKING:
    from sinktrace.models.bundle import Bundle


def add_bundle(
    context: Context, folder: Path, history: str | None = None, actor: str = COMMAND_LINE
) -> str:
    """Check a bundle and store a copy. Adding it again mends a stored copy that is damaged."""
    from sinktrace.models.bundle import load_bundle

    read_manifest(folder)
    load_bundle(folder, "cpu")
    version = store_files(context, folder)
    with context.database.write() as session:
        register(context, session, actor, version, history)
    return version


def store_files(context: Context, folder: Path) -> str:
    """Copy a bundle to storage, where it is no model until `register` lists it.

    A sound copy of its version stays as it is, though this one's report may bear another day.
    """
    manifest = read_manifest(folder)
    with context.database.read() as session:
        listed = session.get(StoredBundle, manifest.version)
    # The version does not cover a report's stamps. The hashes that were registered do.
    with suppress(BundleError), bundle_folder(context, manifest.version) as stored:
        if listed is None or read_manifest(stored).files == listed.manifest["files"]:
            return manifest.version
    with tempfile.TemporaryDirectory(dir=context.scratch) as copies:
        for name in [*manifest.files, MANIFEST_FILE]:
            copy = shutil.copyfile(folder / name, Path(copies, name))
            context.storage.move_in(copy, f"{_folder(manifest.version)}/{name}")
    return manifest.version


def register(
    context: Context,
    session: Session,
    actor: str,
    version: str,
    history: str | None,
    parent: str | None = None,
) -> None:
    with bundle_folder(context, version) as folder:
        manifest = read_manifest(folder).model_dump(mode="json")
    take_turns(session.connection(), "bundles")
    bundle = session.merge(StoredBundle(version=version, manifest=manifest))
    bundle.history, bundle.parent = bundle.history or history, bundle.parent or parent
    reports = {name: digest for name, digest in manifest["files"].items() if name in STAMPS}
    details = {"training_data": bundle.history, "retrained_from": bundle.parent, "reports": reports}
    record(session, actor, "model.add", version, details)


def promote(context: Context, version: str, promoted_by: str, replaces: str | None = None) -> None:
    """Make a bundle live for the batches accepted from now on.

    `replaces` is the model that the caller takes to be live, or "" for none.
    """
    with context.database.read() as session:
        find_bundle(session, version)
    _check_stored(context, version)
    with context.database.write() as session:
        take_turns(session.connection(), "bundles")
        if (live := live_version(session)) != version:
            if replaces not in (None, live or ""):
                raise ConflictError(
                    f"The live model is now {live or 'none'}, so {version} was not promoted. "
                    "Look at the models again."
                )
            session.add(Promotion(version=version, promoted_by=promoted_by))
            record(session, promoted_by, "model.promote", version, {"replaces": live})
            publish(session, ModelPromoted(version, live, is_rollback=False))


def roll_back(context: Context, version: str | None, actor: str, to: str | None = None) -> str:
    """Undo the latest promotion, and return the model that is live again.

    Where they are given, `version` must be the model that leaves, and `to` the one that returns.
    """
    with context.database.write() as session:
        take_turns(session.connection(), "bundles")
        live, earlier = live_version(session), rollback_target(session)
        if version is not None and find_bundle(session, version).version != live:
            raise ConflictError(f"The model {version} is not live, so it cannot be rolled back.")
        if earlier is None:
            raise ConflictError("No model was live before, so there is none to roll back to.")
        if to not in (None, earlier):
            raise ConflictError(
                f"Rolling back would now make {earlier} live, and not {to}, so nothing was "
                "changed. Look at the models again."
            )
        _check_stored(context, earlier)
        session.add(Promotion(version=earlier, promoted_by=actor, is_rollback=True))
        record(session, actor, "model.rollback", earlier, {"replaces": live})
        publish(session, ModelPromoted(earlier, live, is_rollback=True))
    return earlier


def list_promotions(session: Session) -> Sequence[Promotion]:
    """Oldest first."""
    return session.scalars(select(Promotion).order_by(Promotion.id)).all()


def rollback_target(session: Session) -> str | None:
    standing: list[str] = []
    for promotion in list_promotions(session):
        if promotion.is_rollback:
            standing.pop()
        else:
            standing.append(promotion.version)
    return standing[-2] if len(standing) > 1 else None


def live_version(session: Session) -> str | None:
    return session.scalar(select(Promotion.version).order_by(Promotion.id.desc()).limit(1))


def list_bundles(session: Session) -> Sequence[StoredBundle]:
    return session.scalars(select(StoredBundle).order_by(StoredBundle.added_at.desc())).all()


def find_bundle(session: Session, version: str) -> StoredBundle:
    bundle = session.get(StoredBundle, version)
    if bundle is None:
        raise NotFoundError(f"There is no model {version!r}. `sinktrace models list` shows them.")
    return bundle


def read_bundle_file(context: Context, version: str, name: str) -> bytes:
    with context.database.read() as session:
        digest = find_bundle(session, version).manifest["files"].get(name)
    if digest is None:
        raise NotFoundError(f"The model {version} holds no {name}.")
    with context.storage.open(f"{_folder(version)}/{name}") as file:
        content = file.read()
    if sha256(content) != digest:
        raise BundleError(f"The stored {name} of model {version} is damaged or altered.")
    return content


@contextmanager
def bundle_folder(context: Context, version: str) -> Iterator[Path]:
    """The stored bundle on this machine's disk. Failures name its version and not its path."""
    with context.storage.local_folder(_folder(version), context.scratch) as folder:
        try:
            if read_manifest(folder).version != version:
                raise BundleError("It has been replaced by another bundle.")
            yield folder
        except BundleError as error:
            cause = str(error).replace(str(folder), version)
            raise BundleError(f"The stored model {version} cannot be used. {cause}") from None


@functools.lru_cache(maxsize=3)
def loaded_bundle(context: Context, version: str) -> "Bundle":
    """On the service's device. This imports PyTorch, so it is not for the web process."""
    from sinktrace.models.bundle import load_bundle

    with bundle_folder(context, version) as folder:
        return load_bundle(folder, context.settings.device)


def _check_stored(context: Context, version: str) -> None:
    with bundle_folder(context, version):
        pass


def _folder(version: str) -> str:
    return f"bundles/{version}"
