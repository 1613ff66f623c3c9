"""Every feature through each interface, at a small size and a large one, to find the worst gaps.

    python -m benchmarks.survey [--sizes 2000 500000] [--shape retail] [PART ...]

Each is run once, the small size first.
Training takes a simulated economy of a fifth as many transfers.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow.compute as pc
import pyarrow.csv

import sinktrace
from benchmarks.loads import WORK_FOLDER, Loads, as_options
from benchmarks.shapes import SHAPES
from benchmarks.warm_service import warm_service
from sinktrace.training.data.simulate import simulate
from tests.app.access.staff import hire, signed_in
from tests.app.harness import eventually, run

# Each yields the name of some work, and a call that does it.
Steps: TypeAlias = Iterator[tuple[str, Callable[[], object]]]
LAST_DAY_BUT_ONE = "2026-03-01"


@dataclass(frozen=True)
class Inputs:
    loads: Loads
    shape: str
    size: int
    folder: Path

    @property
    def edges(self) -> Path:
        return self.loads.ledger(self.size, self.shape)["edges"]

    def watchlist(self) -> Path:
        ids = pc.unique(pyarrow.csv.read_csv(self.edges)["source"]).to_pylist()
        (path := self.folder / "listed.txt").write_text("\n".join(map(str, ids[::500])))
        return path


def command(home: Path, *arguments: object, **settings: str) -> Callable[[], None]:
    def call() -> None:
        if (ended := run(home, *arguments, **settings)).returncode:
            raise SystemExit(ended.stderr)

    return call


def shapes(given: Inputs) -> Steps:
    bundle = sinktrace.load_bundle(given.loads.ledger_bundle())
    for shape in SHAPES:
        edges = given.loads.ledger(given.size, shape)["edges"]
        yield f"score_files, {shape}", partial(sinktrace.score_files, bundle, edges)


def python(given: Inputs) -> Steps:
    folder, edges, listed = given.loads.ledger_bundle(), given.edges, given.watchlist()
    bundle, one = sinktrace.load_bundle(folder), listed.read_text().split()[0]
    yield "load_bundle", partial(sinktrace.load_bundle, folder)
    yield "read_graph", partial(sinktrace.read_graph, edges)
    yield "score_files", partial(sinktrace.score_files, bundle, edges)
    yield "explain_files", partial(sinktrace.explain_files, bundle, edges, ids=one)
    yield "trace_files", partial(sinktrace.trace_files, edges, listed)


def commands(given: Inputs) -> Steps:
    out, edges, listed = given.folder, f"--edges={given.edges}", given.watchlist()
    call, bundle = partial(command, out / "home"), f"--bundle={given.loads.ledger_bundle()}"
    yield "--help", call("--help")
    yield "inspect", call("inspect", edges)
    score = partial(call, "score", bundle, edges)
    yield "score", score(f"--out={out}/1.csv")
    yield "score --transfers-out", score(f"--out={out}/2.csv", f"--transfers-out={out}/3.csv")
    yield "score --after", score(f"--out={out}/4.csv", f"--after={LAST_DAY_BUT_ONE}")
    yield "score --watchlist", score(f"--out={out}/5.csv", f"--watchlist={listed}")
    yield "explain", call("explain", bundle, edges, listed.read_text().split()[0])
    yield "trace", call("trace", edges, f"--watchlist={listed}", f"--out={out}/6.csv")
    yield "ledgers create", call("ledgers", "create", "main", edges)


def training(given: Inputs) -> Steps:
    out, call = given.folder, partial(command, given.folder / "home")
    simulate(max(given.size // 40, 300), seed=1).write(out)
    edges, *rest = as_options({kind: out / f"{kind}.csv" for kind in ("edges", "nodes", "labels")})
    yield "train", call("train", edges, *rest, f"--out={out}/1")
    yield "train, no labels", call("train", edges, f"--out={out}/2")
    yield "evaluate", call("evaluate", f"--bundle={out}/1", edges, *rest, f"--out={out}/3")


def service(given: Inputs) -> Steps:
    loads, out = given.loads, given.folder
    with warm_service(loads.ledger_bundle(), loads.ledger(1000), out) as warm:
        api, running = warm.client, warm.service
        person = signed_in(running, hire(running, "supervisor"))

        def get(url: str) -> Any:
            return (api if url.startswith("/v1") else person).get(url).raise_for_status()

        def job(url: str) -> None:
            api.post(url).raise_for_status()
            while not running.is_idle():
                time.sleep(0.02)

        def screen(listed: bytes) -> None:
            fields = {"name": "listed", "kind": "risk"}
            api.post("/v1/watchlists", files={"watchlist": listed}, data=fields).raise_for_status()
            while get("/v1/ledgers/main/screening").json()["status"] == "waiting":
                time.sleep(0.02)

        run(running.home, "ledgers", "create", "main").check_returncode()
        yield "API: a batch", partial(warm.score, {"edges": given.edges})
        eventually(running.is_idle, 3600)
        yield "API: a ledger's batch", partial(warm.score, {"edges": given.edges}, ledger="main")
        eventually(running.is_idle, 3600)
        batch = "/batches/" + get("/v1/batches").json()["items"][1]["id"]
        key = batch.rpartition("/")[2]
        [alert, *_] = api.alerts(batch)
        node, case = f"id={alert['id']}", f"/cases/{alert['case']}"
        last = get(f"/v1{batch}/scores").text.splitlines()[-1].split(",")[1].strip('"')
        yield "API: explain a node", partial(job, f"/v1{batch}/explanation?id={last}")
        yield "API: screen a new list", partial(screen, given.watchlist().read_bytes())
        yield "API: replay", partial(job, f"/v1{batch}/replay")
        reads = {
            f"/v1{batch}/": ("queue", "queue?format=xlsx", "scores", "scores?format=parquet"),
            "/v1/": ("alerts?format=csv", "cases", "audit/verify", f"trace?batch_id={key}&{node}"),
            f"/v1{case}/": ("scheme", "narrative", "file"),
            f"{batch}/": ("queue", f"node?id={last}"),
            "/": ("overview", "alerts", f"alerts/{alert['number']}", "cases", case[1:]),
            f"{case}/": ("print",),
            "/ledgers/": ("main", f"main/account?{node}", "main/screening"),
            "/health": ("", f"/{key}"),
        }
        for start, ends in reads.items():
            for url in (start + end for end in ends):
                name = url.replace(node, "").replace(f"id={last}", "").replace(key, "B")
                name = name.replace(case, "/cases/N").replace(f"s/{alert['number']}", "s/N")
                yield f"{'API' if '/v1' in url else 'page'}: {name.strip('?&')}", partial(get, url)
        token = api.headers["Authorization"].split()[1]
        submit = ("submit", f"--edges={given.edges}", "--wait")
        yield "submit --wait", command(out, *submit, url=running.address, key=token)
        yield "backup", command(running.home, "backup", out / "backup")
        yield "restore", command(out / "restored", "restore", out / "backup")
        yield "API: delete a batch", lambda: api.delete(f"/v1{batch}").raise_for_status()


PARTS = {each.__name__: each for each in (shapes, python, commands, training, service)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--sizes", type=int, nargs="+", default=[2000, 500_000])
    parser.add_argument("--shape", choices=SHAPES, default="retail")
    parser.add_argument("--work", type=Path, default=WORK_FOLDER, help="Keeps the inputs.")
    given = parser.parse_args()
    loads = Loads(given.work)
    sinktrace.score_files(sinktrace.load_bundle(loads.ledger_bundle()), **loads.ledger(1000))
    print("| Seconds, by transfers |", " | ".join(f"{size:,}" for size in given.sizes), "|")
    for part in given.parts or PARTS:
        seconds = defaultdict(list)
        for size in given.sizes:
            with tempfile.TemporaryDirectory(dir=given.work) as folder:
                for name, work in PARTS[part](Inputs(loads, given.shape, size, Path(folder))):
                    start = time.perf_counter()
                    work()
                    seconds[name].append(f"{time.perf_counter() - start:.2f}")
        for name, each in seconds.items():
            print(f"| {name} | {' | '.join(each)} |", flush=True)


if __name__ == "__main__":
    main()
