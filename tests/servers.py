"""Real PostgreSQL and SeaweedFS on loopback, each in a folder of its own, that can be restarted."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import fsspec
import psutil
import psycopg


def find_program(name):
    """Debian keeps PostgreSQL's programs, and nginx, off a user's PATH."""
    postgresql = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    folders = [os.environ["PATH"], *map(str, postgresql), "/usr/sbin"]
    return shutil.which(name, path=os.pathsep.join(folders))


def free_ports(count):
    """Below those that the system hands to clients, so that none is taken during a restart."""
    with ExitStack() as held:
        ports = []
        while len(ports) < count:
            port = 20000 + secrets.randbelow(12000)
            try:
                held.enter_context(socket.create_server(("127.0.0.1", port)))
            except OSError:
                continue
            ports.append(port)
        return ports


class Server:
    stop_signal = signal.SIGKILL
    user = None

    def __init__(self):
        self.folder, self.process = Path(tempfile.mkdtemp(prefix="sinktrace-server-")), None
        if self.user:
            shutil.chown(self.folder, self.user)

    def start(self):
        log = self.folder / "log"
        with log.open("a") as output:
            self.process = psutil.Popen(
                self.command(), cwd=self.folder, user=self.user, stdout=output, stderr=output
            )
        deadline = time.monotonic() + 120
        while True:
            try:
                self.probe()
                return self
            except Exception:
                if self.process.poll() is not None or time.monotonic() > deadline:
                    self.stop()
                    raise RuntimeError(f"It did not start:\n{log.read_text()[-3000:]}") from None
                time.sleep(0.1)

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.send_signal(self.stop_signal)
            self.process.wait(60)

    def close(self):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)


class Postgres(Server):
    stop_signal = signal.SIGQUIT  # As in a crash: the next start replays its log.
    user = "nobody" if os.geteuid() == 0 else None

    def __init__(self, role="tests", password="not-a-secret"):
        super().__init__()
        [self.port], self.role, self.password = free_ports(1), role, password
        (self.folder / "password").write_text(password)
        options = ["-A", "scram-sha-256", "--pwfile", "password", "-E", "UTF8", "--no-locale"]
        subprocess.run(
            [find_program("initdb"), "-D", "data", "-U", role, "--no-sync", *options],
            cwd=self.folder,
            user=self.user,
            check=True,
            capture_output=True,
        )

    def command(self):
        place = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return [find_program("postgres"), "-D", "data", *place, "-F", "-N", "300"]

    def probe(self):
        self._connect().close()

    def new_database(self, name=None):
        name = name or f"test_{secrets.token_hex(6)}"
        with self._connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"postgresql://{self.role}:{self.password}@127.0.0.1:{self.port}/{name}"

    def _connect(self):
        place = {"host": "127.0.0.1", "port": self.port, "dbname": "postgres"}
        return psycopg.connect(user=self.role, password=self.password, autocommit=True, **place)


class S3(Server):
    BUCKET, KEY, SECRET = "sinktrace", "tests", "not-a-secret"

    def __init__(self):
        super().__init__()
        parts = [f"{p}.port{g}" for p in ("s3", "master", "volume", "filer") for g in ("", ".grpc")]
        self._ports = dict(zip(parts, free_ports(len(parts)), strict=True))
        self.port = self._ports["s3.port"]
        credentials = [{"accessKey": self.KEY, "secretKey": self.SECRET}]
        identity = {"name": "tests", "credentials": credentials, "actions": ["Admin"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))

    @property
    def variables(self):
        return {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": self.KEY,
            "AWS_SECRET_ACCESS_KEY": self.SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def command(self):
        options = self._ports | {
            "dir": self.folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "filer.localSocket": self.folder / "filer.sock",
            "master.peers": "none",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 1000,
            "s3": "true",
            "s3.config": "s3.json",
            "s3.localSocket": self.folder / "s3.sock",
            "s3.port.iceberg": 0,
            "volume.max": 30,
            "volume.minFreeSpace": "100MiB",
        }
        return [find_program("weed"), "server", *(f"-{k}={v}" for k, v in options.items())]

    def probe(self):
        socket.create_connection(("127.0.0.1", self.port)).close()
        files = fsspec.filesystem(
            "s3",
            key=self.KEY,
            secret=self.SECRET,
            endpoint_url=self.variables["AWS_ENDPOINT_URL"],
            client_kwargs={"region_name": "us-east-1"},
            use_listings_cache=False,
        )
        files.makedirs(self.BUCKET, exist_ok=True)
        files.pipe_file(f"{self.BUCKET}/probe", b"probe")

    def close(self):
        super().close()
        for port in self._ports.values():
            for left in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
                left.unlink()

    def new_folder(self):
        return f"s3://{self.BUCKET}/{secrets.token_hex(6)}"
