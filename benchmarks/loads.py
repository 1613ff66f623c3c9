"""The inputs and bundles that the speed benchmarks use. Each is made once, in a work folder."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks.full_size import write_full_size
from benchmarks.public_data import ELLIPTIC
from benchmarks.released import unpack
from benchmarks.shapes import SHAPES
from sinktrace.training.data.simulate import simulate

COMMAND = Path(sys.executable).with_name("sinktrace")
WORK_FOLDER = Path(tempfile.gettempdir(), "sinktrace-benchmarks")


@dataclass(frozen=True)
class Loads:
    folder: Path

    def elliptic(self, copies: int = 1) -> dict[str, Path]:
        folder = self.made(f"elliptic-{copies}", lambda path: write_full_size(path, copies))
        names = {"edges": "edgelist", "nodes": "features"}
        return {kind: folder / ELLIPTIC.format(name) for kind, name in names.items()}

    def elliptic_parquet(self) -> dict[str, Path]:
        def write(path: Path) -> None:
            path.mkdir()
            names = {"nodes": ["txId", "time_step", *(f"feature_{n}" for n in range(1, 166))]}
            for kind, file in self.elliptic().items():
                options = pyarrow.csv.ReadOptions(column_names=names.get(kind))
                pq.write_table(pyarrow.csv.read_csv(file, options), path / f"{kind}.parquet")

        folder = self.made("elliptic-parquet", write)
        return {kind: folder / f"{kind}.parquet" for kind in ("edges", "nodes")}

    def elliptic_bundle(self, method: str) -> Path:
        files = self.elliptic()
        files["labels"] = files["edges"].with_name(ELLIPTIC.format("classes"))
        return self._trained(f"elliptic-{method}", files, "--method", method, "--until", "34")

    def ledger(self, transfers: int, shape: str = "ledger") -> dict[str, Path]:
        def write(path: Path) -> None:
            pyarrow.csv.write_csv(SHAPES[shape](transfers), path)

        return {"edges": self.made(f"{shape}-{transfers}.csv", write)}

    def ledger_bundle(self) -> Path:
        return self._trained("ledger-auto", self._simulated())

    def released_command(self) -> Path:
        return self.made("release-0.1.0", unpack) / "sinktrace"

    def released_bundle(self) -> Path:
        """What 0.1.0 trains by default on the same transfers."""
        return self._trained("ledger-010", self._simulated(), program=self.released_command())

    def _simulated(self) -> dict[str, Path]:
        def write(path: Path) -> None:
            path.mkdir()
            simulate(5000, seed=0).write(path)

        folder = self.made("simulated", write)
        return {kind: folder / f"{kind}.csv" for kind in ("edges", "nodes", "labels")}

    def _trained(
        self, name: str, files: dict[str, Path], *options: str, program: Path = COMMAND
    ) -> Path:
        def write(path: Path) -> None:
            command = [program, "train", *as_options(files), *options, "--out", path]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

        return self.made(name, write)

    def made(self, name: str, write: Callable[[Path], None]) -> Path:
        path = self.folder / name
        if not path.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            write(partial := self.folder / f"{os.getpid()}-{name}")
            partial.rename(path)
        return path


def as_options(files: dict[str, Path]) -> list[str]:
    return [f"--{kind}={path}" for kind, path in files.items()]
