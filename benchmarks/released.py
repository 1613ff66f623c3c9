"""Release 0.1.0, out of the repository's history, to time against. It borrows today's libraries."""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil

from tests.app.harness import Client, Service, environment

COMMIT = "9d4f649"
_MAIN = "from sinktrace.app.cli.main import main; main()"


def unpack(folder: Path) -> None:
    """Leaves `folder/sinktrace`, which is its command."""
    package = folder / "source/sinktrace"
    package.mkdir(parents=True)
    archive = ["git", "archive", COMMIT, "app", "ingest", "models", "training"]
    files = subprocess.check_output(archive, cwd=Path(__file__).parents[1])
    subprocess.run(["tar", "-x", "-C", package], input=files, check=True)
    (package / "__init__.py").touch()
    start = f'PYTHONPATH="${{0%/*}}/source" exec "{sys.executable}" -c "{_MAIN}" "$@"'
    (folder / "sinktrace").write_text(f"#!/bin/sh\n{start}\n")
    (folder / "sinktrace").chmod(0o755)


class ReleasedService(Service):
    """Set up by its own commands, as today's code would upgrade its database."""

    def __init__(self, folder: Path, command: Path) -> None:
        self.home, self.log, self.command = folder / "home", folder / "service.log", command
        self._cleanup, self.process = ExitStack(), None

    def _run(self, *arguments: str | os.PathLike[str]) -> str:
        command = [self.command, *arguments]
        return subprocess.check_output(command, env=environment(self.home), text=True).strip()

    def make_live(self, bundle: Path) -> None:
        self._run("models", "promote", self._run("models", "add", bundle))

    def start(self) -> None:
        key = self._run("keys", "create", "admin", "--role", "admin")
        with self.log.open("w") as log:
            command = [self.command, "serve", "--port", "0"]
            self.process = psutil.Popen(command, env=environment(self.home), stderr=log)
        self.address = self.wait_for_log(r'Serving on ([^"]+)')[1]
        headers = {"Authorization": f"Bearer {key}"}
        client = Client(base_url=self.address, headers=headers, timeout=60, trust_env=False)
        self.admin = self._cleanup.enter_context(client)
