"""A real service for tests: the installed command, uvicorn, a worker, a database and storage."""

import json
import os
import re
import secrets
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx2
import psutil
from sqlalchemy import select

from sinktrace.app.access.keys import create_key
from sinktrace.app.batches.tables import Batch
from sinktrace.app.home import open_context
from sinktrace.app.kit.jobs.tables import UNFINISHED
from sinktrace.app.kit.roles import Role
from sinktrace.app.kit.settings import Settings
from sinktrace.app.registry.service import add_bundle, promote
from sinktrace.app.worker.jobs import JOBS
from tests.app.stored import Stored

COMMAND = str(Path(sys.executable).with_name("sinktrace"))
CHAIN = [{"source": f"n{i}", "target": f"n{i + 1}"} for i in range(30)]
# The database and storage that go with a service's home, for the commands that are run on it.
_BACKENDS = {}
# Settings that the tests give every process, and the benchmarks do not.
DEFAULTS = {}


def environment(home, **settings):
    settings = DEFAULTS | settings
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("SINKTRACE_")}
    settings = _BACKENDS.get(Path(home), {}) | settings
    given = {f"SINKTRACE_{name.upper()}": str(value) for name, value in settings.items()}
    return inherited | {"SINKTRACE_HOME": str(home)} | given


def run(home, *arguments, command=COMMAND, **settings):
    return subprocess.run(
        [command, *map(str, arguments)],
        env=environment(home, **settings),
        capture_output=True,
        text=True,
        timeout=300,
    )


def eventually(check, seconds=120):
    deadline, pause = time.monotonic() + seconds, 0.04
    while not (result := check()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(pause := min(pause * 1.3, 0.25))
    return result


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def refusal(response, status):
    """The detail of a response that must be an RFC 9457 problem with this status."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    problem = response.json()
    assert set(problem) == {"type", "title", "status", "detail"}
    assert problem["status"] == status
    return problem["detail"]


class Client(httpx2.Client):
    def submit(self, **request):
        response = self.post("/v1/batches", **(request or {"json": {"edges": CHAIN}}))
        assert response.status_code == 202, response.text
        return f"/v1/batches/{response.json()['id']}"

    def state(self, batch):
        return self.get(batch).json()

    def reach(self, batch, *statuses):
        return eventually(lambda: (state := self.state(batch))["status"] in statuses and state)

    def finish(self, batch):
        return self.reach(batch, "done", "failed", "cancelled")

    def score(self, **request):
        batch = self.submit(**request)
        state = self.finish(batch)
        assert state["status"] == "done", state["error"]
        return batch

    def alerts(self, batch):
        query = {"batch_id": batch.rpartition("/")[2], "limit": 1000}
        return self.get("/v1/alerts", params=query).raise_for_status().json()["items"]

    def try_deciding(self, alert, action="close", reason="A known customer."):
        body = {"action": action, "reason": reason, "version": alert["version"]}
        return self.post(f"/v1/alerts/{alert['number']}/decisions", json=body)

    def decide(self, alert, *decision):
        response = self.try_deciding(alert, *decision)
        assert response.status_code == 201, response.text
        return response.json()


class Service:
    new_backend = dict
    """Gives the settings of a new database and storage. `--backend servers` replaces it."""

    def __init__(self, folder, **settings):
        if "database_url" not in settings:
            settings = Service.new_backend() | settings
        # Otherwise what a test reads of an earlier day would depend on the worker's pace.
        settings.setdefault("whole_batches", 10_000)
        _BACKENDS[folder / "home"] = {k: v for k, v in settings.items() if k.endswith("_url")}
        self.home, self.log, self.settings = folder / "home", folder / "service.log", settings
        self._cleanup = ExitStack()
        given = Settings(
            **{"home": self.home, "database_url": None, "storage_url": None} | settings
        )
        self.context = self._cleanup.enter_context(open_context(given))
        self.process = None

    def make_live(self, bundle):
        version = add_bundle(self.context, bundle)
        promote(self.context, version, "test")
        return version

    def start(self, *options):
        with self.log.open("w") as log:
            self.process = psutil.Popen(
                [COMMAND, "serve", "--port", "0", *options],
                env=environment(self.home, **self.settings),
                stderr=log,
            )
        self.address = self.wait_for_log(r'Serving on ([^"]+)')[1]
        self.admin = self.client()
        return self

    def wait_for_log(self, pattern):
        return _wait_for_log(self, pattern)

    def log_lines(self):
        return [json.loads(line) for line in self.log.read_text().split("\n")[:-1]]

    def client(self, role="admin"):
        """A client with a new key, or with none."""
        headers = {}
        if role:
            with self.context.database.write() as session:
                headers["Authorization"] = f"Bearer {create_key(session, role, Role(role))}"
        if "request_timeout_seconds" in self.settings:
            # The service would close an idle connection just as the client took it up again.
            headers["Connection"] = "close"
        client = Client(base_url=self.address, headers=headers, timeout=60, trust_env=False)
        return self._cleanup.enter_context(client)

    def begin_upload(self, client, content_type, length):
        """A socket on which the headers of an upload have been sent, and no body."""
        connection = socket.create_connection(("127.0.0.1", client.base_url.port), timeout=30)
        key = client.headers.get("Authorization", "none")
        connection.sendall(
            f"POST /v1/batches HTTP/1.1\r\nHost: localhost\r\nAuthorization: {key}\r\n"
            f"Content-Type: {content_type}\r\nContent-Length: {length}\r\n\r\n".encode()
        )
        return connection

    def worker(self):
        return eventually(lambda: _spawned_by(self.process))

    def scorer(self):
        return eventually(lambda: _spawned_by(self.worker()))

    def is_idle(self):
        with self.context.database.read() as session:
            tables = (job.table for job in JOBS.values())
            waiting = (select(t.id).where(t.status.in_(UNFINISHED)).limit(1) for t in tables)
            return not any(map(session.scalar, waiting))

    @contextmanager
    def paused(self, *workers):
        """What is posted meanwhile stays unfinished. Name any workers beside its own."""
        # A scorer that is stopped in an earlier job could hold the database's lock.
        eventually(self.is_idle)
        scorers = [each.scorer() for each in (self, *workers)]
        for scorer in scorers:
            scorer.suspend()
        try:
            yield
        finally:
            for scorer in scorers:
                with suppress(psutil.NoSuchProcess):
                    scorer.resume()

    def row_of(self, batch):
        with self.context.database.read() as session:
            return session.get(Batch, batch.rpartition("/")[2])

    def stored(self, key):
        storage = self.context.storage
        return storage.folder / key if storage.folder else Stored(self.context, key)

    def folder_of(self, batch):
        return self.stored("batches") / batch.rpartition("/")[2]

    def batch_files(self):
        folders = (self.stored("batches"), *(self.home / "scratch").iterdir())
        return {path for folder in folders for path in folder.rglob("*")}

    def stop(self):
        _stop(self.process)

    def close(self):
        self._cleanup.close()
        self.stop()


class Worker:
    """A `sinktrace worker` beside a service. A home of its own puts it on another machine."""

    def __init__(self, service, home=None, **settings):
        self.log = service.log.with_name(f"worker-{secrets.token_hex(4)}.log")
        variables = environment(home or service.home, **service.settings | settings)
        with self.log.open("w") as log:
            self.process = psutil.Popen([COMMAND, "worker"], env=variables, stderr=log)

    @property
    def id(self):
        """Waits until it is ready."""
        return _wait_for_log(self, r"Worker (\w+) is ready")[1]

    def scorer(self):
        return eventually(lambda: _spawned_by(self.process))

    def close(self):
        _stop(self.process)


def _wait_for_log(owner, pattern):
    def logged():
        assert owner.process.poll() is None, owner.log.read_text()
        return re.search(pattern, owner.log.read_text())

    return eventually(logged)


def _stop(process):
    if process and process.poll() is None:
        family = process.children(recursive=True)
        process.terminate()
        with suppress(psutil.TimeoutExpired):
            process.wait(60)
        for each in (process, *family):
            with suppress(psutil.NoSuchProcess):
                each.kill()


def _spawned_by(parent):
    with suppress(psutil.NoSuchProcess):
        return next((c for c in parent.children() if "spawn_main" in " ".join(c.cmdline())), None)
    return None
