"""Posts batches to a running service, and follows them, through outages."""

import hashlib
import io
import json
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Any, TypeVar

import httpx2
from pydantic import BaseModel, ValidationError

from sinktrace.app.batches.options import BatchOptions, form_fields
from sinktrace.app.batches.schemas import BatchPage, BatchState
from sinktrace.app.batches.upload.local_files import LocalFiles
from sinktrace.app.kit.jobs.tables import UNFINISHED, Status
from sinktrace.models.errors import SinktraceError
from sinktrace.models.progress import reach, report_progress

Answer = TypeVar("Answer", bound=BaseModel)

_CONNECT_SECONDS, _ANSWER_SECONDS, _LAST_CALL_SECONDS = 10, 60, 5
_FIRST_PAUSE, _LONGEST_RETRY_PAUSE, _LONGEST_POLL_PAUSE = 0.25, 15, 5


class RefusedError(SinktraceError):
    """The service said no, and would again."""


class UnreachableError(SinktraceError):
    """The service gave no answer, or only errors of its own."""


class TimeLimitError(SinktraceError):
    """The time limit passed while the service was answering."""


@dataclass(frozen=True)
class Submission:
    batch: BatchState
    is_new: bool


class ServiceClient:
    """`time_limit` is for all that it does, and `retry_for` for each outage. Both are seconds."""

    def __init__(
        self,
        http: httpx2.Client,
        time_limit: float,
        retry_for: float,
        on_retry: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._http, self._retry_for, self._on_retry = http, retry_for, on_retry
        self._time_limit, self._deadline = time_limit, time.monotonic() + time_limit

    def submit(self, files: LocalFiles, options: BatchOptions, again: bool = False) -> Submission:
        """Gives the batch that the same files and options made before, if that still stands.

        Each attempt's idempotency key is the request's hash, and the id of the attempt before it.
        """
        described = files.describe()
        request = [[each.model_dump() for each in described], sorted(form_fields(options).items())]
        prefix = f"submit:{hashlib.sha256(json.dumps(request).encode()).hexdigest()}:"
        query = {"idempotency_key_prefix": prefix, "limit": "1"}
        earlier = self._call(BatchPage, lambda: self._get("/v1/batches", query)).items
        if earlier and not again and _stands(earlier[0]):
            return Submission(earlier[0], is_new=False)
        key = prefix + (earlier[0].id if earlier else "first")
        paths = [file.path for _, file in files.listed()]
        parts = [(each.kind, each.name, path) for each, path in zip(described, paths, strict=True)]
        return Submission(self._call(BatchState, lambda: self._post(parts, options, key)), True)

    def wait(self, batch: BatchState) -> BatchState:
        pause, path = _FIRST_PAUSE, f"/v1/batches/{batch.id}"
        while batch.status in UNFINISHED:
            # A sharded batch's stage ends in a count, which would make a new stage of each shard.
            report_progress((batch.stage or batch.status).partition(":")[0], batch.progress or 0)
            time.sleep(pause)
            self._check_time(f"The batch is still {batch.status}. {batch.waiting_for or ''}")
            pause = min(pause * 1.2, _LONGEST_POLL_PAUSE)
            batch = self.read(BatchState, path)
        return batch

    def read(self, model: type[Answer], path: str, query: dict[str, str] | None = None) -> Answer:
        return self._call(model, lambda: self._get(path, query))

    def _get(self, path: str, query: dict[str, str] | None = None) -> httpx2.Response:
        return self._http.get(path, params=query, timeout=self._timeout(_ANSWER_SECONDS))

    def _post(
        self, parts: Sequence[tuple[str, str, Path]], options: BatchOptions, key: str
    ) -> httpx2.Response:
        def before_read() -> None:
            self._check_time()
            reach(sum(file.tell() for _, (_, file) in files) / size)

        size = max(sum(path.stat().st_size for *_, path in parts), 1)
        with ExitStack() as opened:
            files: Any = [
                (kind, (name, opened.enter_context(_WatchedFile(path, before_read))))
                for kind, name, path in parts
            ]
            # The answer comes once the files are in storage, which can take minutes.
            return self._http.post(
                "/v1/batches",
                data=form_fields(options),
                files=files,
                headers={"Idempotency-Key": key},
                timeout=self._timeout(self._time_limit),
            )

    def _call(self, model: type[Answer], send: Callable[[], httpx2.Response]) -> Answer:
        pause, failing_since, told = _FIRST_PAUSE, None, ""
        while True:
            try:
                response = send()
            except httpx2.TransportError as error:
                if isinstance(error, httpx2.ReadTimeout) and failing_since is None:
                    self._check_time()
                is_busy, cause = False, f"{self._http.base_url}: {str(error) or repr(error)}"
            else:
                is_busy, cause = response.status_code == 429, _cause(response)
                if not (is_busy or response.status_code == 408 or response.is_server_error):
                    return _answer(model, response)
                asked = response.headers.get("Retry-After", "")
                pause = max(pause, int(asked)) if asked.isdecimal() else pause
            now = time.monotonic()
            # A service that is busy is there, so only the time limit ends that wait.
            failing_since = None if is_busy else failing_since or now
            left = min((failing_since or inf) + self._retry_for, self._deadline) - now
            if left <= 0:
                if is_busy:
                    self._check_time(cause)
                raise UnreachableError(f"The service cannot be reached. {cause}")
            if cause != told:
                self._on_retry(cause)
            time.sleep(min(pause, left))
            pause, told = min(pause * 2, _LONGEST_RETRY_PAUSE), cause

    def _check_time(self, why: str = "") -> None:
        if time.monotonic() >= self._deadline:
            raise TimeLimitError(f"The time limit of {self._time_limit:g} s passed. {why}".strip())

    def _timeout(self, longest: float) -> httpx2.Timeout:
        left = max(self._deadline - time.monotonic(), _LAST_CALL_SECONDS)
        return httpx2.Timeout(min(longest, left), connect=min(_CONNECT_SECONDS, left))


def connected(address: str, key: str, trust_env: bool = True) -> httpx2.Client:
    """`trust_env` takes proxies and certificates from the usual environment variables."""
    headers = {"Authorization": f"Bearer {key}"}
    return httpx2.Client(base_url=address, headers=headers, trust_env=trust_env)


class _WatchedFile(io.FileIO):
    """An upload that is slow but steady meets no timeout of the connection's."""

    def __init__(self, path: Path, before_read: Callable[[], None]) -> None:
        super().__init__(path)
        self._before_read = before_read

    def read(self, size: int | None = -1, /) -> bytes:
        self._before_read()
        return super().read(size)


def _stands(batch: BatchState) -> bool:
    upload = batch.ledger and batch.ledger.upload
    ended_badly = batch.status in (Status.FAILED, Status.CANCELLED)
    return not (ended_badly or (upload and upload.withdrawal))


def _answer(model: type[Answer], response: httpx2.Response) -> Answer:
    if not response.is_success:
        raise RefusedError(_cause(response))
    try:
        return model.model_validate_json(response.content)
    except ValidationError:
        raise RefusedError(
            f"{response.url.copy_with(query=None)} does not answer as this release of sinktrace."
        ) from None


def _cause(response: httpx2.Response) -> str:
    """A proxy's own errors are no problem documents."""
    if response.headers.get("Content-Type") == "application/problem+json":
        return str(response.json()["detail"])
    moved = f", and points to {to}" if (to := response.headers.get("Location")) else ""
    where = response.url.copy_with(query=None)
    return f"{where} answers {response.status_code} {response.reason_phrase}{moved}."
