"""The service's state for Prometheus. It is read from the database, so workers need no port."""

import shutil
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import timedelta

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from sinktrace.app.batches.tables import Batch
from sinktrace.app.kit.audit.view_log import ViewLog
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.database import now
from sinktrace.app.kit.jobs.tables import Heartbeat, Status
from sinktrace.app.kit.settings import Settings
from sinktrace.app.ledgers.tables import Ledger, LedgerUpload, UploadStatus
from sinktrace.app.migrations.schema import JOB_TABLES
from sinktrace.app.monitoring.tables import HealthCheck
from sinktrace.app.registry.service import live_version
from sinktrace.app.webhooks.reading import describe_webhook
from sinktrace.app.webhooks.service import list_webhooks

_RECENT = timedelta(hours=1)
_TIMED_BATCHES = 100


class ServiceMetrics(Collector):
    def __init__(self, context: Context, views: ViewLog) -> None:
        self._context, self._views = context, views

    def collect(self) -> Iterator[Metric]:
        settings = self._context.settings
        with self._context.database.read() as session:
            yield from _jobs(session)
            yield _stages(session)
            yield _drift(session)
            yield from _ledgers(session)
            yield from _webhooks(settings, session)
            live = live_version(session)
            silence = now() - timedelta(seconds=settings.worker_timeout_seconds)
            workers = session.scalar(select(func.count()).where(Heartbeat.seen_at > silence))
        yield GaugeMetricFamily("sinktrace_workers", "Workers with a heartbeat.", workers)
        yield _gauge("live_model", "1 for the live model.", "version", {live: 1} if live else {})
        disks = {"home": settings.home, "storage": self._context.storage.folder}
        free = {name: shutil.disk_usage(path).free for name, path in disks.items() if path}
        yield _gauge("disk_free_bytes", "Room on the web process's disks.", "disk", free)
        meaning = "Views that this web process has yet to write to the audit log."
        yield GaugeMetricFamily("sinktrace_views_waiting", meaning, self._views.waiting)
        meaning = "Views that this web process only counted, as too many were waiting."
        yield CounterMetricFamily("sinktrace_views_lost", meaning, self._views.lost)


def _jobs(session: Session) -> Iterator[Metric]:
    jobs = GaugeMetricFamily("sinktrace_jobs", "Stored jobs.", labels=["kind", "status"])
    ages, failures = {}, {}
    for table in JOB_TABLES:
        kind = table.__tablename__
        by_status = select(table.status, func.count(), func.min(table.created_at))
        rows = {row[0]: row for row in session.execute(by_status.group_by(table.status))}
        for status in Status:
            jobs.add_metric([kind, status], rows[status][1] if status in rows else 0)
        queued = rows.get(Status.QUEUED)
        ages[kind] = max((now() - queued[2]).total_seconds(), 0) if queued else 0
        failed = table.status == Status.FAILED, table.finished_at > now() - _RECENT
        failures[kind] = session.execute(select(func.count()).where(*failed)).scalar_one()
    yield jobs
    yield _gauge("queue_age_seconds", "How long the oldest queued job has waited.", "kind", ages)
    yield _gauge("recent_failures", "Jobs that failed in the last hour.", "kind", failures)


def _stages(session: Session) -> Metric:
    done = select(Batch.created_at, Batch.started_at, Batch.finished_at, Batch.summary)
    newest = done.filter_by(status=Status.DONE).order_by(Batch.created_at.desc())
    rows = session.execute(newest.limit(_TIMED_BATCHES)).all()
    seconds: Counter[str] = Counter()
    for created, started, finished, summary in rows:
        seconds.update((summary or {}).get("seconds", {}))
        if started and finished:
            waiting, total = started - created, finished - created
            seconds.update({"waiting": waiting.total_seconds(), "total": total.total_seconds()})
    means = {stage: total / len(rows) for stage, total in seconds.items()}
    meaning = f"Mean time by stage, over the newest {_TIMED_BATCHES} batches that are done."
    return _gauge("batch_stage_seconds", meaning, "stage", means)


def _drift(session: Session) -> Metric:
    measures = (HealthCheck.feature_psi, HealthCheck.cluster_psi, HealthCheck.score_psi)
    measured = select(*measures).where(HealthCheck.score_psi.is_not(None))
    newest = session.execute(measured.order_by(HealthCheck.created_at.desc()).limit(1)).first()
    named = zip(("features", "clusters", "scores"), newest or (), strict=False)
    meaning = "Population stability index of the newest batch that was measured."
    return _gauge("drift_psi", meaning, "of", {of: psi for of, psi in named if psi is not None})


def _ledgers(session: Session) -> Iterator[Metric]:
    """A feed can stall in two ways: no file comes, or the same old one keeps coming."""
    latest = func.max(LedgerUpload.accepted_at), func.max(LedgerUpload.last_time)
    added = (LedgerUpload.ledger_id == Ledger.id) & (LedgerUpload.status == UploadStatus.ADDED)
    query = select(Ledger, *latest).outerjoin(LedgerUpload, added).group_by(Ledger.id)
    uploads, transfers = {}, {}
    for ledger, accepted, last in session.execute(query):
        uploads[ledger.name] = (accepted or ledger.created_at).timestamp()
        if last is not None and ledger.time_unit == "seconds":
            transfers[ledger.name] = last
    meaning = "When its latest added upload was accepted, or else when it was made."
    yield _gauge("ledger_last_upload_timestamp_seconds", meaning, "ledger", uploads)
    meaning = "The time of its latest transfer, if its times are dates."
    yield _gauge("ledger_last_transfer_timestamp_seconds", meaning, "ledger", transfers)


def _webhooks(settings: Settings, session: Session) -> Iterator[Metric]:
    found = [describe_webhook(settings, session, each) for each in list_webhooks(session)]
    waiting = {each.id: each.waiting for each in found}
    failed = {each.id: each.failed for each in found}
    yield _gauge("webhook_waiting", "Events that are yet to be delivered.", "webhook", waiting)
    yield _gauge("webhook_failed", "Deliveries that were given up.", "webhook", failed)


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    gauge = GaugeMetricFamily(f"sinktrace_{name}", meaning, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge
