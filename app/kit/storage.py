"""Where uploads, scores and bundles are kept: a folder, or any store that fsspec reaches."""

import errno
import io
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, cast

from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from sinktrace.app.kit.database import new_id
from sinktrace.app.kit.errors import SetupError, StorageError
from sinktrace.app.kit.scratch import scratch_file

# s3fs would read 50 MB ahead, hold ten such parts in memory, and retry for many seconds.
_S3_OPTIONS = {
    "default_block_size": 2**20,
    "max_concurrency": 1,
    "config_kwargs": {"retries": {"total_max_attempts": 2, "mode": "standard"}},
}
_UPLOAD_PART_BYTES = 16 * 2**20


class Storage:
    """Keys are paths that the service makes up. No part of one comes from a user."""

    def __init__(self, url: str) -> None:
        self._is_s3 = url.startswith(("s3://", "s3a://"))
        try:
            # Other machines write here too, so no listing may be remembered.
            self._files, root = url_to_fs(
                url, use_listings_cache=False, **(_S3_OPTIONS if self._is_s3 else {})
            )
        except (ImportError, ValueError) as error:
            raise SetupError(f"SINKTRACE_STORAGE_URL cannot be used: {error}") from None
        self._root = root.rstrip("/")
        # A policy for `prefix/*` denies any request that names the prefix without its slash.
        self._bucket, _, self._prefix = f"{self._root}/".partition("/")
        self.folder = Path(root) if isinstance(self._files, LocalFileSystem) else None
        if self.folder:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def check(self) -> None:
        """Raise StorageError unless the store answers."""
        try:
            with _remotely():
                if self.folder:
                    self.folder.stat()
                elif self._is_s3:
                    self._files.call_s3(
                        "list_objects_v2", Bucket=self._bucket, Prefix=self._prefix, MaxKeys=1
                    )
        except FileNotFoundError:
            raise StorageError("its bucket or folder does not exist") from None

    def move_in(self, file: Path, key: str) -> None:
        """Take a local file away and store it. It appears whole or not at all."""
        if self.folder:
            _move_durably(file, self.folder / key)
            return
        with self._reaching():
            self._files.put_file(str(file), self._path(key), chunksize=_UPLOAD_PART_BYTES)
        file.unlink()

    def copy(self, key: str, new_key: str) -> None:
        if self.folder:
            target = self.folder / new_key
            target.parent.mkdir(parents=True, exist_ok=True)
            # A stored file is only ever replaced, so two names can share it.
            target.hardlink_to(self.folder / key)
            _flush(target.parent)
            return
        with self._reading(key):
            self._files.cp_file(self._path(key), self._path(new_key))

    def open(self, key: str) -> BinaryIO:
        if self.folder:
            return (self.folder / key).open("rb")
        with self._reading(key):
            return cast(BinaryIO, _RemoteFile(self._files.open(self._path(key), "rb")))

    def fetch(self, key: str, file: Path) -> None:
        """Copy a stored file to this machine."""
        with self._reading(key):
            self._files.get_file(self._path(key), str(file))

    def list_keys(self, folder: str = "") -> list[str]:
        """Every whole file under a folder."""
        with self._reaching():
            found: list[str] = (
                # Given the folder as a path, s3fs would ask for a file of its name if it is empty.
                self._files.find(self._bucket, prefix=self._prefix + (folder and f"{folder}/"))
                if self._is_s3
                else self._files.find(self._path(folder))
            )
        # Some S3 servers list an emptied folder as a file.
        paths = [path for path in found if not path.endswith((".partial", "/"))]
        if not paths:
            self.check()
        return [path.removeprefix(f"{self._root}/") for path in paths]

    @contextmanager
    def local_file(self, key: str, scratch: Path) -> Iterator[Path]:
        """A stored file on this machine's disk, to be read only. A copy goes under `scratch`."""
        if self.folder:
            yield self.folder / key
            return
        with scratch_file(scratch) as copy:
            self.fetch(key, copy)
            yield copy

    @contextmanager
    def local_folder(self, key: str, scratch: Path) -> Iterator[Path]:
        """A stored folder on this machine's disk, to be read only. A copy goes under `scratch`."""
        if self.folder:
            yield self.folder / key
            return
        with tempfile.TemporaryDirectory(dir=scratch) as copy:
            for each in self.list_keys(key):
                file = Path(copy, each.removeprefix(f"{key}/"))
                file.parent.mkdir(parents=True, exist_ok=True)
                self.fetch(each, file)
            yield Path(copy)

    def remove_folder(self, key: str) -> None:
        """Remove all that can be, and raise StorageError if anything is left."""
        if self.folder:
            shutil.rmtree(self.folder / key, ignore_errors=True)
            with suppress(FileNotFoundError), _remotely():
                shutil.rmtree(self.folder / key)
        elif keys := self.list_keys(key):
            with self._reaching():
                self._files.rm([self._path(each) for each in keys])
            # S3 answers 200 with an error for each file that it kept, and s3fs drops those.
            # Asked for one file, it gives its reason.
            for each in self.list_keys(key):
                self.remove_file(each)
        if left := self.list_keys(key):
            raise StorageError(f"it still holds {len(left)} of the files that it was to delete")

    def remove_file(self, key: str) -> None:
        with suppress(FileNotFoundError), self._reaching():
            self._files.rm_file(self._path(key))

    def _path(self, key: str) -> str:
        return f"{self._root}/{key}".rstrip("/")

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            with _remotely():
                yield
        except FileNotFoundError:
            # S3 reports a missing bucket just as it does a missing file.
            self.check()
            raise

    @contextmanager
    def _reading(self, key: str) -> Iterator[None]:
        """S3 denies a missing file, and does not call it missing, to one who may not list all."""
        try:
            with self._reaching():
                yield
        except StorageError as error:
            denied = isinstance(error.__cause__, PermissionError)
            if denied and key not in self.list_keys(key.rpartition("/")[0]):
                raise FileNotFoundError(self._path(key)) from None
            raise


@contextmanager
def _remotely() -> Iterator[None]:
    """Each store's client has errors of its own, many of them not OSErrors."""
    try:
        yield
    except (FileNotFoundError, MemoryError, StorageError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise StorageError(str(error) or type(error).__name__) from error


class _RemoteFile(io.BufferedIOBase):
    def __init__(self, file: Any) -> None:
        self._file = file

    def read(self, size: int | None = -1) -> bytes:
        with _remotely():
            return cast(bytes, self._file.read(size))

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return cast(int, self._file.seek(offset, whence))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        self._file.close()
        super().close()


def _move_durably(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{new_id()}.partial")
    try:
        shutil.move(file, partial)
        partial.chmod(0o600)
        _flush(partial)
        partial.replace(target)
        _flush(target.parent)
    finally:
        partial.unlink(missing_ok=True)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
