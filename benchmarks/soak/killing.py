"""Killing workers, or only their scorers, while they hold a job."""

import itertools
import random
import re
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from statistics import median

from sqlalchemy import bindparam, case, literal, select, union_all

from sinktrace.app.batches.tables import Batch
from sinktrace.app.kit.jobs.tables import Status
from sinktrace.app.worker.jobs import JOBS
from tests.app.harness import Service, Worker, eventually

_LOOK_SECONDS = 0.03
# How long a stage is taken to last until it has been timed.
_UNTIMED_SECONDS = 0.5
_LONGEST_RECOVERY = 60
# For each such wait, a stage may have one kill more than its even share.
_PATIENCE_SECONDS = 2


class Way(StrEnum):
    NEW_HOME = "worker, replaced on a new home"
    SAME_HOME = "worker, replaced on its home"
    SCORER = "scorer alone"


@dataclass(frozen=True)
class Held:
    """One try of a running job."""

    table: str
    id: str
    worker: str
    attempts: int
    kind: str = field(compare=False)
    stage: str | None = field(compare=False)

    @property
    def place(self) -> tuple[str, str]:
        return self.kind, re.sub(r":.*", "", self.stage or "no stage shown")


@dataclass
class Kill:
    job: Held
    way: Way
    at: float
    recovered_in: float | None = None


def _running(name: str):
    table = JOBS[name].table
    kind = literal(name)
    if table is Batch:
        kind = case((Batch.ledger_id.is_(None), "one-off batches"), else_="ledger batches")
    columns = literal(name), table.id, table.worker, table.attempts, kind, table.stage
    return select(*columns).filter_by(status=Status.RUNNING, worker=bindparam("worker"))


_HELD = union_all(*map(_running, JOBS))


class Killer:
    def __init__(self, service: Service, wanted: int, victims: int) -> None:
        self._service, self._wanted, self._numbers = service, wanted, itertools.count(1)
        self.over = threading.Event()
        self.kills: list[Kill] = []
        self._missed, self._ways = 0, itertools.cycle(Way)
        self._ready: set[int] = set()
        self._lasted: dict[tuple[str, str], list[float]] = {}
        self.homes = [self._new_home() for _ in range(victims)]
        self._victims = [Worker(service, home) for home in self.homes]

    def wait_for_a_victim(self) -> bool:
        """False once the kills are over. Work that no victim could take would only slow the run."""
        while not self._ready and not self.over.wait(0.1):
            pass
        return not self.over.is_set()

    def keep_killing(self, place: int, chance: random.Random) -> None:
        while True:
            victim, way = self._victims[place], next(self._ways)
            worker_id = victim.id
            if self.over.is_set():
                return
            self._ready.add(place)
            while self._aim(worker_id, chance):
                if kill := self._strike(victim, way):
                    self._ready.discard(place)
                    self._follow_up(place, kill)
                    break

    def _aim(self, worker_id: str, chance: random.Random) -> bool:
        """Returns at a random moment of a stage that has not had its share of the kills."""
        began = since = time.monotonic()
        current, due = None, None
        while not self.over.wait(_LOOK_SECONDS):
            job, now = self._held_by(worker_id), time.monotonic()
            if (seen := job and (job, job.place)) != current:
                if current:
                    self._lasted[current[1]].append(now - since)
                current, since, due = seen, now, None
                if job:
                    lasted = self._lasted.setdefault(job.place, [])
                    had = sum(kill.job.place == job.place for kill in self.kills)
                    share = len(self.kills) / len(self._lasted)
                    if had <= share + (now - began) // _PATIENCE_SECONDS:
                        due = now + chance.uniform(0, median(lasted or [_UNTIMED_SECONDS]))
            if due and now >= due:
                return True
        return False

    def _strike(self, victim: Worker, way: Way) -> Kill | None:
        worker_id = victim.id
        target = victim.scorer() if way == Way.SCORER else victim.process
        # Stopped for one look, so that it cannot go on to a job that is on its last try.
        victim.process.suspend()
        try:
            job = self._held_by(worker_id)
            if job is None or job.attempts >= self._service.context.settings.max_attempts:
                return None
            target.kill()
            return Kill(job, way, time.monotonic())
        finally:
            victim.process.resume()

    def _follow_up(self, place: int, kill: Kill) -> None:
        """Counts it if the database shows that it cut the job short, and replaces a worker."""
        job = kill.job
        if kill.way == Way.SCORER:
            # The scorer may have answered already. If not, its worker begins another try.
            eventually(lambda: self._held_by(job.worker) != job)
            again = self._held_by(job.worker)
            self._count(kill, bool(again and again.id == job.id and again.attempts > job.attempts))
            # Until then the new scorer is mostly starting, and a kill would cut nothing short.
            eventually(lambda: not again or self._held_by(job.worker) != again)
            return
        self._victims[place].process.wait()
        with self._service.context.database.write() as session:
            # The lock waits for a commit that the worker had sent.
            row = session.get(JOBS[job.table].table, job.id, with_for_update=True)
            still = row and (row.status, row.worker) == (Status.RUNNING, job.worker)
        self._count(kill, bool(still))
        if kill.way == Way.NEW_HOME:
            self.homes[place] = self._new_home()
        self._victims[place] = Worker(self._service, self.homes[place])

    def _count(self, kill: Kill, landed: bool) -> None:
        if not landed:
            self._missed += 1
            return
        self.kills.append(kill)
        print(f"Kill {len(self.kills)}: {', '.join(kill.job.place)} ({kill.way})", flush=True)
        if len(self.kills) >= self._wanted:
            self.over.set()

    def _held_by(self, worker_id: str) -> Held | None:
        with self._service.context.database.read() as session:
            row = session.execute(_HELD, {"worker": worker_id}).first()
        return row and Held(*row)

    def _new_home(self):
        return self._service.home.with_name(f"machine-{next(self._numbers)}")

    def time_recoveries(self) -> None:
        while not self.over.wait(0.2):
            self._note_recoveries()
        eventually(self._note_recoveries)

    def _note_recoveries(self) -> bool:
        """Says whether each job that was cut short has begun again."""
        for kill in list(self.kills):
            if kill.recovered_in is None and self._held_by(kill.job.worker) != kill.job:
                kill.recovered_in = time.monotonic() - kill.at
        return all(kill.recovered_in for kill in self.kills)

    def check_recoveries(self) -> str:
        assert self._note_recoveries()
        lines = ["Seconds from a kill until its job began again, median and longest:"]
        for way in Way:
            if took := [kill.recovered_in for kill in self.kills if kill.way == way]:
                lines.append(f"{len(took):11}  {way}: {median(took):.0f} and {max(took):.0f}")
        said = "\n".join(lines)
        assert max(kill.recovered_in for kill in self.kills) <= _LONGEST_RECOVERY, said
        return said

    def report(self, seconds: float) -> None:
        count, jobs = len(self.kills), len({(kill.job.table, kill.job.id) for kill in self.kills})
        print(f"\n{count} kills landed, on {jobs} jobs, and {self._missed} more came too late.")
        print(f"With all the work that took {seconds:.0f} s, or {seconds / count:.1f} s a kill.")
        places = Counter(kill.job.place for kill in self.kills)
        for kind, total in Counter(kill.job.kind for kill in self.kills).most_common():
            stages = (f"{stage} {n}" for (of, stage), n in places.most_common() if of == kind)
            print(f"{total:11}  {kind}: {', '.join(stages)}")

    def close(self) -> None:
        for victim in self._victims:
            victim.close()
