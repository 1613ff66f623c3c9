"""Adding, finding and promoting bundles."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from sinktrace.app.context import Context
from sinktrace.app.database import take_turns
from sinktrace.app.errors import NotFoundError
from sinktrace.app.registry.tables import Promotion, StoredBundle
from sinktrace.models.errors import BundleError
from sinktrace.models.manifest import MANIFEST_FILE, read_manifest, sha256


def add_bundle(context: Context, folder: Path) -> str:
    """Check a bundle and store a copy. Adding it again mends a stored copy that is damaged."""
    from sinktrace.models.bundle import load_bundle

    manifest = read_manifest(folder)
    load_bundle(folder, "cpu")
    with tempfile.TemporaryDirectory(dir=context.scratch) as copies:
        for name in [*manifest.files, MANIFEST_FILE]:
            copy = shutil.copyfile(folder / name, Path(copies, name))
            context.storage.move_in(copy, f"{_folder(manifest.version)}/{name}")
    _check_stored(context, manifest.version)
    with context.database.write() as session:
        take_turns(session.connection(), "bundles")
        described = manifest.model_dump(mode="json")
        session.merge(StoredBundle(version=manifest.version, manifest=described))
    return manifest.version


def promote(context: Context, version: str, promoted_by: str) -> None:
    """Make a bundle live for the batches accepted from now on."""
    with context.database.read() as session:
        find_bundle(session, version)
    _check_stored(context, version)
    with context.database.write() as session:
        if live_version(session) != version:
            session.add(Promotion(version=version, promoted_by=promoted_by))


def live_version(session: Session) -> str | None:
    return session.scalar(select(Promotion.version).order_by(Promotion.id.desc()).limit(1))


def list_bundles(session: Session) -> Sequence[StoredBundle]:
    return session.scalars(select(StoredBundle).order_by(StoredBundle.added_at.desc())).all()


def find_bundle(session: Session, version: str) -> StoredBundle:
    bundle = session.get(StoredBundle, version) if version.isprintable() else None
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


def _check_stored(context: Context, version: str) -> None:
    with bundle_folder(context, version):
        pass


def _folder(version: str) -> str:
    return f"bundles/{version}"
