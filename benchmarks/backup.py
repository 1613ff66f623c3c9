"""How long `sinktrace backup` and `restore` take with a large database.

    python -m benchmarks.backup [--megabytes 650] [--runs 3] [--postgresql] [--earlier COMMAND]

The database is a real batch's alerts, cases and evidence, repeated under other ids, with a decision
on every second alert, and made-up audit entries for about a third of its size. The size is
SQLite's. With --postgresql, the same is restored to a new server, and backed up from there.
--earlier names an earlier release's `sinktrace`. It is timed on those of the tables and columns
that it knows, so its database is the smaller.
"""

import argparse
import resource
import shutil
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from benchmarks.audit import store_entries
from benchmarks.loads import WORK_FOLDER, Loads
from benchmarks.warm_service import WarmService
from sinktrace.app.alerts.tables import Action, Alert, AlertStatus, Decision, Flag
from sinktrace.app.cases.tables import Case
from sinktrace.app.kit.audit.index import rebuild_index
from sinktrace.app.kit.database import Database, TableRow, now
from sinktrace.app.operations.table_copy import KEPT_TABLES
from tests.app.harness import Service, run
from tests.servers import Postgres

TARGET, ENTRIES_PER_MEGABYTE = 10, 600
DATABASE = "sinktrace.db"


def repeat_alerts(database: Database, size: float) -> None:
    with database.write() as session:
        count = session.scalar(sa.select(sa.func.max(Alert.id)))
        used = sa.text("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")

        def repeat(row: type[TableRow], number: Any, **changed: Any) -> None:
            columns = dict(row.__table__.c.items()) | changed
            first = sa.select(*columns.values()).where(number <= count)
            session.execute(sa.insert(row).from_select(list(columns), first))

        shift = 0
        while session.scalar(used) < size:
            shift += count
            batch, key = (
                sa.literal(f"{shift:024x}"),
                sa.func.lower(sa.func.hex(sa.func.randomblob(16))),
            )
            repeat(Case, Case.id, id=Case.id + shift)
            numbers = {"id": Alert.id + shift, "case_id": Alert.case_id + shift}
            repeat(Alert, Alert.id, **numbers, batch_id=batch, node_key=key, open_key=key)
            repeat(Flag, Flag.alert_id, alert_id=Flag.alert_id + shift, batch_id=batch)
        decided = Alert.id % 2 == 0
        closed = {"status": AlertStatus.FALSE_POSITIVE, "open_key": None, "closed_at": now()}
        session.execute(sa.update(Alert).where(decided).values(assignee="ada", **closed))
        said = (sa.literal(Action.CLOSE.value), sa.literal("A payroll account."))
        rows = sa.select(Alert.id, Alert.assignee, Alert.batch_id, Alert.closed_at, *said)
        columns = ["alert_id", "author", "batch_id", "made_at", "action", "text"]
        session.execute(sa.insert(Decision).from_select(columns, rows.where(decided)))


def large_home(loads: Loads, megabytes: int) -> Path:
    def write(folder: Path) -> None:
        folder.mkdir()
        with closing(Service(folder)) as service:
            store_entries(service.context, ENTRIES_PER_MEGABYTE * megabytes)
            with service.context.database.write() as session:
                rebuild_index(session.connection())
            service.make_live(loads.ledger_bundle())
            WarmService(service.start()).score(loads.ledger(20_000), queue_share="0.25")
            service.stop()
            repeat_alerts(service.context.database, megabytes * 1e6)

    return loads.made(f"home-{megabytes}", write) / "home"


def earlier_home(command: Callable[..., Any], home: Path, earlier: Path) -> Path:
    command(earlier, "keys", "list").check_returncode()
    shutil.copytree(home / "storage", earlier / "storage", dirs_exist_ok=True)
    with closing(sqlite3.connect(earlier / DATABASE)) as database, database:
        database.execute("ATTACH ? AS today", (str(home / DATABASE),))
        for table in KEPT_TABLES:
            known = database.execute("SELECT name FROM pragma_table_info(?, 'main')", (table.name,))
            if names := ", ".join(f'"{name}"' for (name,) in known if name in table.columns):
                rows = f"SELECT {names} FROM today.{table.name}"
                database.execute(f"INSERT INTO main.{table.name} ({names}) {rows}")
        head = "SELECT number, hash FROM today.audit_head"
        database.execute(f"UPDATE main.audit_head SET (number, hash) = ({head})")
    return earlier


def megabytes_in(home: Path) -> str:
    return f"{(home / DATABASE).stat().st_size / 1e6:,.0f} MB"


def timed(name: str, runs: int, command: Callable[[], Any], undo: Path) -> None:
    """`undo` is what a run makes. The last one's stays."""
    seconds, cpu = [], []
    for _ in range(runs):
        shutil.rmtree(undo, ignore_errors=True)
        start, before = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        ended = command()
        assert ended.returncode == 0, ended.stderr
        seconds.append(time.perf_counter() - start)
        cpu.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    print(
        f"| {name} | {statistics.median(seconds):.1f} | {statistics.median(cpu):.1f} |", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=int, default=650)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--postgresql", action="store_true", help="Needs its programs.")
    parser.add_argument("--earlier", metavar="COMMAND", help="An earlier release's sinktrace.")
    parser.add_argument("--work", type=Path, default=WORK_FOLDER, help="Keeps the database.")
    given = parser.parse_args()
    home, runs = large_home(Loads(given.work), given.megabytes), given.runs
    print(f"The database has {megabytes_in(home)}. Backing up 650 MB is to take {TARGET} s.\n")
    print("| Command | Seconds | Its CPU seconds |\n|---|---|---|")
    with tempfile.TemporaryDirectory(dir=given.work) as folder:
        saved, new = Path(folder, "saved"), Path(folder, "new")
        if given.earlier:
            then = partial(run, command=given.earlier)
            old = earlier_home(then, home, Path(folder, "earlier"))
            name = f"SQLite, the earlier release on its {megabytes_in(old)}"
            timed(f"backup, {name}", runs, lambda: then(old, "backup", saved), saved)
            timed(f"restore, {name}", runs, lambda: then(new, "restore", saved), new)
        timed("backup, SQLite", runs, lambda: run(home, "backup", saved), saved)
        timed("restore, SQLite", runs, lambda: run(new, "restore", saved), new)
        if given.postgresql:
            with closing(Postgres().start()) as server:
                urls = []

                def restore() -> Any:
                    urls.append(server.new_database())
                    return run(new, "restore", saved, database_url=urls[-1])

                timed("restore, PostgreSQL", runs, restore, new)
                back_up = partial(run, new, "backup", saved, database_url=urls[-1])
                timed("backup, PostgreSQL", runs, back_up, saved)


if __name__ == "__main__":
    main()
