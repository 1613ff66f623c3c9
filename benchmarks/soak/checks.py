"""What must hold once all work has ended. Each check raises, or says what it found."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import pandas as pd
from sqlalchemy import func, select

from benchmarks.soak.clients import COMPARED, Clients, Day
from benchmarks.soak.uploads import OneOff, date_of
from sinktrace.app.alerts.tables import Alert, Decision, Flag, Hit, HitKind, Origin
from sinktrace.app.batches.files.folders import current_folder, kept_folder
from sinktrace.app.batches.tables import Batch
from sinktrace.app.cases.tables import Case
from sinktrace.app.feeds.tables import Load
from sinktrace.app.kit.audit.tables import AuditEntry
from sinktrace.app.kit.files.tables import LooseFolder
from sinktrace.app.kit.jobs.tables import Status
from sinktrace.app.ledgers.files import LedgerFiles
from sinktrace.app.ledgers.reading import read_history
from sinktrace.app.ledgers.service import find_ledger
from sinktrace.app.ledgers.tables import LedgerUpload
from sinktrace.app.registry.tables import StoredBundle
from sinktrace.app.tracing.tables import Screening
from sinktrace.app.watchlists.tables import ListVersion
from sinktrace.app.worker.jobs import JOBS
from sinktrace.models.bundle import Bundle
from sinktrace.training.pipeline import score_files
from tests.app.harness import Service, eventually
from tests.app.ledgers.feed import scores_of
from tests.faults.checks import assert_nothing_lost_or_doubled, assert_same

# Workers ask for thinnings and screenings once a second.
_QUIET_SECONDS = 5
_FINGERPRINT_BYTES = 16


def all_of(service: Service, query) -> list:
    with service.context.database.read() as session:
        return session.scalars(query).all()


def wait_until_settled(service: Service) -> None:
    busy_at = time.monotonic()

    def is_quiet() -> bool:
        nonlocal busy_at
        if not service.is_idle():
            busy_at = time.monotonic()
        return time.monotonic() - busy_at > _QUIET_SECONDS

    eventually(is_quiet, seconds=300)


def jobs_ended_once(service: Service, clients: Clients) -> str:
    assert_nothing_lost_or_doubled(service)
    for name, job in JOBS.items():
        errors = all_of(service, select(job.table.error).where(job.table.status != Status.DONE))
        assert not errors, (name, errors)
    # A screening's job is deleted once the next is asked for.
    assert not all_of(service, select(AuditEntry.action).where(AuditEntry.action.like("%.fail")))
    batches = all_of(service, select(Batch))
    assert_same((batch.id for batch in batches), clients.batches.keys())
    assert_same(all_of(service, select(Load.id)), clients.loads)
    never_thinned = [b for b in batches if b.ledger_id and not (b.thinned_at or b.restored_at)]
    whole = Counter(batch.ledger_id for batch in never_thinned)
    assert max(whole.values(), default=0) <= service.context.settings.whole_batches, whole
    daily = sum(batch.ledger_id is not None for batch in batches)
    return (
        f"Done once: {len(batches)} batches, {daily} of them a ledger's, "
        f"{sum(batch.summary['shards'] > 1 for batch in batches)} in shards and "
        f"{daily - len(never_thinned)} thinned, and {len(clients.loads)} loads. "
        "No job failed, and the audit log verifies"
    )


def scores_are_as_offline(service: Service, clients: Clients, bundle: Bundle) -> str:
    @cache
    def offline(sent: OneOff | Day) -> pd.DataFrame:
        if isinstance(sent, OneOff):
            _, scores = score_files(bundle, sent.file)
        else:
            _, scores = score_files(bundle, sent.feed.days(1, sent.day), after=date_of(sent.after))
        return scores.table.select(COMPARED).to_pandas()

    thinned = set(all_of(service, select(Batch.id).where(Batch.thinned_at.is_not(None))))
    for batch, served in clients.batches.items():
        expected = offline(served.sent)
        left = expected[expected["eligible"]] if batch in thinned else expected
        at_the_end = scores_of(service.admin, f"/v1/batches/{batch}")[COMPARED]
        for found, wanted in ((served.scores, expected), (at_the_end, left)):
            pd.testing.assert_frame_equal(found, wanted, rtol=0, atol=1e-6, obj=f"Batch {batch}")
    return "Each batch had its offline scores, ranks, queue and groups, when done and at the end"


def ledgers_hold_what_was_fed(service: Service, clients: Clients) -> str:
    for feed in clients.feeds:
        with service.context.database.read() as session:
            ledger = find_ledger(session, feed.name)
        graph, sent = read_history(service.context, ledger), feed.sent
        ends = (graph.ids.take(end).to_pylist() for end in (graph.source, graph.target))
        seconds = (sent["time"] - pd.Timestamp(0)).dt.total_seconds()
        assert_same(
            zip(*ends, graph.edge_amounts.tolist(), graph.edge_times.tolist(), strict=True),
            zip(sent["source"], sent["target"], sent["amount"], seconds, strict=True),
        )
    count = sum(len(feed.sent) for feed in clients.feeds)
    return f"{len(clients.feeds)} ledgers hold the {count:,} distinct transfers that were fed"


def alerts_are_whole(service: Service, clients: Clients) -> str:
    queued = [
        (batch, node)
        for batch, served in clients.batches.items()
        for node in served.scores["id"][served.scores["in_queue"]]
    ]
    with service.context.database.read() as session:
        flags = select(Flag.batch_id, Alert.node_id).join(Alert, Alert.id == Flag.alert_id)
        assert_same(session.execute(flags.where(Flag.origin == Origin.QUEUE)).tuples(), queued)
        decisions = session.execute(select(Decision.alert_id, Decision.action)).tuples()
        assert_same(decisions, clients.decisions)
        alerts, cases = (session.scalar(select(func.count(each.id))) for each in (Alert, Case))
    return (
        f"{alerts} alerts in {cases} cases: each of {len(queued)} queued accounts is on one, "
        f"and each of {len(clients.decisions)} decisions is stored once"
    )


def hits_alerted_once(service: Service, clients: Clients) -> str:
    """A direct hit holds all of an account's transfers with a party so far. So each has more than
    the one before, and the last has all that were fed. A listed account is its own party."""
    expected = Counter()
    for feed in clients.feeds:
        state = service.admin.get(f"/v1/ledgers/{feed.name}/screening").raise_for_status().json()
        assert state["status"] == "current", (feed.name, state)
        for ends in zip(feed.sent["source"], feed.sent["target"], strict=True):
            for party, other in (ends, ends[::-1]):
                if party in feed.listed:
                    expected.update((node, party) for node in {party} | ({other} - feed.listed))
    with service.context.database.read() as session:
        hits = session.execute(select(Alert.node_id, Hit).join(Hit).order_by(Hit.id)).all()
    sizes, traced = defaultdict(list), []
    for node, hit in hits:
        if hit.kind == HitKind.TRACED:
            traced.append((node, hit.urgency, *hit.parties, hit.fingerprints))
        else:
            sizes[node, *hit.parties].append(len(hit.fingerprints) // _FINGERPRINT_BYTES)
    assert_same(traced, set(traced))
    assert not (twice := {key: own for key, own in sizes.items() if own != sorted({*own})}), twice
    assert_same(((key, own[-1]) for key, own in sizes.items()), expected.items())
    return f"{len(hits)} hits, {len(traced)} traced: each dealing with a listed party, once"


def no_stray_files(service: Service, homes: Iterable[Path]) -> str:
    batches, screenings = (all_of(service, select(table)) for table in (Batch, Screening))
    needed = {folder for batch in batches for folder in (batch.input_folder, current_folder(batch))}
    needed |= {kept_folder(batch.id) for batch in batches if batch.restored_at}
    needed |= {screening.exposure_key for screening in screenings if screening.has_exposure}
    needed |= {version.folder for version in all_of(service, select(ListVersion))}
    needed |= {f"bundles/{version}" for version in all_of(service, select(StoredBundle.version))}
    for upload in all_of(service, select(LedgerUpload)):
        files = LedgerFiles(service.context, upload.ledger_id)
        needed |= {files.key(name) for name in (upload.part, upload.repeats) if name}
        needed.add(files.totals(upload.part).key)
    # What a killed process was filling is on record, and goes within six hours.
    noted = set(all_of(service, select(LooseFolder.key).where(LooseFolder.process.is_not(None))))
    stored = service.context.storage.list_keys()
    places = {key: {key, *map(str, Path(key).parents)} for key in stored}
    assert not (strays := [key for key in stored if not places[key] & (needed | noted)]), strays
    assert not (missing := needed.difference(*places.values())), missing
    for home in homes:
        # A worker has one folder in each, and its scorer one more.
        left = [path for name in ("scratch", "workers") for path in (home / name).glob("*/")]
        assert len(left) == 3, left
    return (
        f"{len(stored):,} stored files: none missing or stray, and {len(noted)} half-filled "
        "folders noted for removal. No killed process has left a folder in a home that is in use"
    )
