"""Runs the compose file's services as processes, for machines with no Docker engine."""

import json
import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from tests.deployment.installing import dockerfile_stage

IMAGE = dict(dockerfile_stage("FROM base"))


def configure(program, checkout, *files, **variables):
    """docker-compose's own reading of the files."""
    chosen = [part for file in ("docker-compose.yml", *files) for part in ("--file", file)]
    return subprocess.run(
        [program, *chosen, "--profile", "jobs", "config", "--format", "json"],
        cwd=checkout,
        env={"PATH": os.environ["PATH"], "HOME": str(checkout), **variables},
        capture_output=True,
        text=True,
    )


@dataclass
class Container:
    """A service's own command and environment. Only its places change: a volume is a folder
    under `root`, the host `database` is PostgreSQL on loopback, and it listens on loopback."""

    service: dict
    image: Path
    root: Path
    home: Path
    database_port: int
    replaced: dict = field(default_factory=dict)

    def __post_init__(self):
        for volume in self.service["volumes"]:
            # A bind mount's source is absolute, and so stays as it is.
            folder = self.root / volume["source"]
            folder.mkdir(exist_ok=True)
            self.replaced[volume["target"]] = str(folder)

    def start(self, *arguments, **streams):
        entrypoint = self.service.get("entrypoint") or json.loads(IMAGE["ENTRYPOINT"])
        return self._spawn([*entrypoint, *(arguments or self.service["command"])], **streams)

    def run(self, *arguments):
        process = self.start(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        try:
            output, errors = process.communicate(timeout=300)
        finally:
            process.kill()
        assert process.returncode == 0, errors
        return output.strip()

    def is_healthy(self):
        kind, *test = self.service.get("healthcheck", {}).get("test") or [
            "CMD",
            *json.loads(IMAGE["HEALTHCHECK"].partition(" CMD ")[2]),
        ]
        command = ["sh", "-c", *test] if kind == "CMD-SHELL" else test
        return self._spawn(command, stderr=subprocess.DEVNULL).wait() == 0

    def _spawn(self, command, **streams):
        variables = {name: self._local(text) for name, text in self.service["environment"].items()}
        variables["PATH"] = f"{self.image}/bin:/usr/bin:/bin"
        variables["SINKTRACE_HOME"] = variables["HOME"] = str(self.home)
        folder = self.replaced.get(self.service.get("working_dir"), self.root)
        command = [self._local(part) for part in command]
        return subprocess.Popen(command, env=variables, cwd=folder, text=True, **streams)

    def _local(self, text):
        places = {"@database/": f"@127.0.0.1:{self.database_port}/", "0.0.0.0": "127.0.0.1"}
        for old, new in ({"$$": "$"} | places | self.replaced).items():
            text = text.replace(old, new)
        return text
