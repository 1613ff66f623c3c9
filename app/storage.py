"""Where uploads, scores and bundles are kept: a folder, or any store that fsspec reaches."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, cast

from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from sinktrace.app.database import new_id
from sinktrace.app.errors import SetupError


class Storage:
    """Keys are paths that the service makes up. No part of one comes from a user."""

    def __init__(self, url: str) -> None:
        try:
            self._files, self._root = url_to_fs(url)
        except (ImportError, ValueError) as error:
            raise SetupError(f"SINKTRACE_STORAGE_URL cannot be used: {error}") from None
        self._is_local = isinstance(self._files, LocalFileSystem)
        if self._is_local:
            Path(self._root).mkdir(mode=0o700, parents=True, exist_ok=True)

    def move_in(self, file: Path, key: str) -> None:
        """Take a local file away and store it. It appears whole or not at all."""
        if self._is_local:
            _move_durably(file, Path(self._path(key)))
        else:
            self._files.put_file(str(file), self._path(key))
            file.unlink()

    def open(self, key: str) -> BinaryIO:
        return cast(BinaryIO, self._files.open(self._path(key), "rb"))

    @contextmanager
    def local_folder(self, key: str, scratch: Path) -> Iterator[Path]:
        """A stored folder on this machine's disk, to be read only. A copy goes under `scratch`."""
        if self._is_local:
            yield Path(self._path(key))
            return
        with tempfile.TemporaryDirectory(dir=scratch) as copy:
            for path in self._files.find(self._path(key)):
                self._files.get_file(path, str(Path(copy, Path(path).name)))
            yield Path(copy)

    def remove_folder(self, key: str) -> None:
        with suppress(FileNotFoundError):
            self._files.rm(self._path(key), recursive=True)

    def _path(self, key: str) -> str:
        return f"{self._root}/{key}"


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
