"""What must hold after every fault."""

import json
from collections import Counter

from sqlalchemy import select

from sinktrace.app.alerts.tables import UNRESOLVED, Action, Alert, Decision, Flag, Hit, Origin
from sinktrace.app.audit.verify import verify
from sinktrace.app.batches.tables import Batch
from sinktrace.app.cases.tables import Case
from sinktrace.app.kit.audit.tables import AuditEntry
from sinktrace.app.kit.database import new_id
from sinktrace.app.ledgers.tables import LedgerUpload, UploadStatus
from tests.app.harness import CHAIN, eventually, refusal


def hold_a_batch(service, *scorers):
    """A batch that stays `running`, as these scorers are suspended."""
    eventually(service.is_idle)
    for scorer in scorers:
        scorer.suspend()
    batch = service.admin.submit()
    service.admin.reach(batch, "running")
    assert "running" in refusal(service.admin.get(f"{batch}/scores"), 409)
    return batch


def scores(service, batch):
    state = service.admin.finish(batch)
    assert state["status"] == "done", state["error"]
    return service.admin.get(f"{batch}/scores").raise_for_status().text


def new_alerts(service, count):
    """Open alerts on ids that no other batch has."""
    prefix = new_id()
    edges = [{end: prefix + node for end, node in edge.items()} for edge in CHAIN]
    batch = service.admin.score(json={"edges": edges, "queue_share": 1})
    return service.admin.alerts(batch)[:count]


def assert_same(found, expected):
    """The same things as often, in any order."""
    found, expected = Counter(found), Counter(expected)
    extra, lost = list(found - expected), list(expected - found)
    assert found == expected, f"{len(extra)} extra: {extra[:5]}, {len(lost)} lost: {lost[:5]}"


def assert_nothing_lost_or_doubled(service):
    eventually(service.is_idle)
    with service.context.database.read() as session:

        def counted(column, *conditions):
            return Counter(map(str, session.scalars(select(column).where(*conditions))))

        def logged(*actions):
            return counted(AuditEntry.subject, AuditEntry.action.in_(actions))

        assert verify(session).intact
        batches = session.scalars(select(Batch)).all()
        assert_same(counted(Batch.id), logged("batch.upload") - logged("batch.delete"))
        done = [batch for batch in batches if batch.status == "done"]
        queues = Counter({batch.id: batch.summary["queue_size"] for batch in done})
        queued = Flag.batch_id.in_(counted(Batch.id)), Flag.origin == Origin.QUEUE
        assert_same(counted(Flag.batch_id, *queued), queues)
        for action in Action:
            decided = counted(Decision.alert_id, Decision.action == action)
            assert_same(decided, logged(f"alert.{action}"))
            assert_same(decided, set(decided))

        unresolved = counted(Alert.node_key, Alert.status.in_(UNRESOLVED))
        assert_same(unresolved, set(unresolved))
        assert_same(counted(Alert.id), {*counted(Flag.alert_id), *counted(Hit.alert_id)})
        assert_same(counted(Case.id, Case.merged_into.is_(None)), set(counted(Alert.case_id)))

        added = counted(LedgerUpload.id, LedgerUpload.status != UploadStatus.WAITING)
        additions = session.scalars(select(AuditEntry.details).filter_by(action="ledger.add"))
        assert_same((json.loads(details)["id"] for details in additions), added)
        for action in ("batch.thin", "screening.done"):
            assert_same(logged(action), set(logged(action)))

    def stored():
        return {key.split("/")[1] for key in service.context.storage.list_keys("batches")}

    eventually(lambda: stored() == {batch.id for batch in batches})
