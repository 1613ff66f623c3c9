"""Downloads the public Elliptic data set, from where PyTorch Geometric's loader gets it."""

import hashlib
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypeAlias

from sinktrace.models.errors import InputError

ELLIPTIC_URL = "https://data.pyg.org/datasets/elliptic"
ELLIPTIC_NOTICE = (
    "The Elliptic data set was made and labelled by Elliptic (Weber et al. 2019). Its licence is "
    "reported as CC BY-NC-ND 4.0: give credit, use it for no commercial purpose, and share nothing "
    "derived from it. Check the terms at https://www.kaggle.com/datasets/ellipticco/elliptic-data-set"
)
_PIECE_BYTES = 2**20
_TIMEOUT_SECONDS = 60
# Takes the bytes fetched so far, and the whole size where the server gives it.
Progress: TypeAlias = Callable[[int, int | None], None]


@dataclass(frozen=True)
class PublicFile:
    name: str
    size: int
    sha256: str


ELLIPTIC_FILES = (
    PublicFile(
        "elliptic_txs_classes.csv",
        3_305_144,
        "93e2e7b2405c735ba752bf6ba06b947561deddd1f5a8fc91e46f6a4c0e439493",
    ),
    PublicFile(
        "elliptic_txs_edgelist.csv",
        4_470_584,
        "a35053ba68a98e4382cae2ba65b9d9e36b23b6439e02dff084971b1b72a5156e",
    ),
    PublicFile(
        "elliptic_txs_features.csv",
        689_683_771,
        "fd7f83573443c9e302e371d3f110e3b6224160f5d1ed8a287757936127800ff0",
    ),
)


def download(file: PublicFile, base_url: str, folder: Path, progress: Progress) -> bool:
    """Fetch a file, which appears only once its checksum holds. False if it was there."""
    from http.client import HTTPException  # here, as every command imports this file

    path, url = folder / file.name, f"{base_url.rstrip('/')}/{file.name}.zip"
    if not url.startswith(("https://", "http://")):
        raise InputError(f"{base_url} is not an http or https address.")
    if path.exists():
        if _sha256(path) != file.sha256:
            raise InputError(
                f"{path} is not the published file. Move it, or choose another folder."
            )
        return False
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".download-", dir=folder) as scratch:
        archive, unpacked = Path(scratch, "archive.zip"), Path(scratch, file.name)
        try:
            _fetch(url, archive, file, progress)
            _unpack(archive, unpacked, file)
        except (OSError, HTTPException, ValueError) as error:
            raise InputError(f"Could not download {url}: {error}") from None
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError):
            raise InputError(f"{url} is not a whole zip archive of {file.name}.") from None
        if _sha256(unpacked) != file.sha256:
            raise InputError(f"{url} fails its SHA-256 checksum, so it was not kept.")
        unpacked.replace(path)
    return True


def _fetch(url: str, archive: Path, file: PublicFile, progress: Progress) -> None:
    from urllib.request import urlopen

    with urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
        total = response.length
        _copy(response, archive, file, lambda done: progress(done, total))


def _unpack(archive: Path, unpacked: Path, file: PublicFile) -> None:
    with zipfile.ZipFile(archive) as zipped:
        members = {Path(name).name: name for name in zipped.namelist()}
        with zipped.open(members[file.name]) as member:
            _copy(member, unpacked, file, lambda _: None)


def _copy(source: IO[bytes], path: Path, file: PublicFile, tell: Callable[[int], None]) -> None:
    with path.open("wb") as copy:
        while piece := source.read(_PIECE_BYTES):
            copy.write(piece)
            if copy.tell() > file.size + _PIECE_BYTES:
                raise ValueError("it is larger than the published file")
            tell(copy.tell())


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
