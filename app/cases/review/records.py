"""All that is on record about a case."""

from collections import defaultdict

from sqlalchemy import select
from sqlalchemy.orm import Session

from sinktrace.app.alerts.sight import alert_in_sight
from sinktrace.app.alerts.tables import Alert
from sinktrace.app.audit.events import WhichCasesHasAccount
from sinktrace.app.cases.filing.state import filing_of
from sinktrace.app.cases.finding import FoundCase, find_successor
from sinktrace.app.cases.lists.states import alert_states, states_of
from sinktrace.app.cases.review.history import history_of
from sinktrace.app.cases.schemas import CaseDetail, CaseWithLinks, LinkedCase
from sinktrace.app.cases.scheme.reading import scheme_of
from sinktrace.app.cases.scheme.schemas import CaseHeadline, Scheme
from sinktrace.app.cases.tables import Case
from sinktrace.app.kit.audit.views import ShownData
from sinktrace.app.kit.bulk import among
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.database import node_key
from sinktrace.app.kit.settings import Settings

MOST_LINKED = 20
_IDS_NAMED = 5
_ALL = slice(None)


def read_case(
    session: Session, settings: Settings, found: FoundCase, alerts: slice = _ALL
) -> CaseDetail:
    return CaseDetail(
        **dict(states_of(session, settings, [found.row.id])[found.row.id]),
        revision=found.revision,
        alerts=alert_states(session, found.alerts[alerts]),
        history=history_of(session, found),
        filing=filing_of(session, found),
    )


def read_with_links(
    session: Session, settings: Settings, found: FoundCase, scheme: Scheme, alerts: slice = _ALL
) -> CaseWithLinks:
    linking = [node_key(party.id) for party in scheme.parties if not party.joins_nothing]
    keys = among(session, Alert.node_key, linking)
    others = select(Alert.case_id, Alert.node_id).where(keys, alert_in_sight())
    shared: dict[int, set[str]] = defaultdict(set)
    for case, node_id in session.execute(others.where(Alert.case_id != found.row.id)):
        shared[case or 0].add(node_id)
    first = sorted(shared, key=lambda case: (-len(shared[case]), -case))[:MOST_LINKED]
    states = states_of(session, settings, first)
    return CaseWithLinks(
        **dict(read_case(session, settings, found, alerts)),
        headline=CaseHeadline(**dict(scheme)),
        linked=[
            LinkedCase(
                number=case,
                status=states[case].status,
                shared=len(shared[case]),
                ids=sorted(shared[case])[:_IDS_NAMED],
            )
            for case in first
        ],
        linked_total=len(shared),
    )


def read_whole(context: Context, shown: ShownData, number: int) -> CaseWithLinks:
    """Outside a change's transaction, which would hold the lock for as long."""
    with context.database.read() as session:
        found = find_successor(session, number).note_in(shown)
        return read_with_links(session, context.settings, found, scheme_of(session, found))


def case_numbers(session: Session, asked: WhichCasesHasAccount) -> list[int]:
    own = select(Alert.case_id).filter_by(node_key=node_key(asked.node_id))
    return list(
        session.scalars(select(Case.id).where(Case.id.in_(own) | Case.merged_into.in_(own)))
    )
