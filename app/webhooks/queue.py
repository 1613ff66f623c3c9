"""Which calls to make, and when to make them again. Any number of processes can share it."""

import random
from collections.abc import Sequence
from datetime import timedelta
from itertools import islice

from sqlalchemy import Select, delete, select, tuple_
from sqlalchemy.orm import Session

from sinktrace.app.event_log.reading import StoredEvent, events_after, last_number
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.database import now
from sinktrace.app.kit.settings import Settings
from sinktrace.app.webhooks.calling import TIMEOUT_SECONDS, Call, Reply
from sinktrace.app.webhooks.reading import event_of, origin_of
from sinktrace.app.webhooks.service import list_webhooks, set_paused, why_held
from sinktrace.app.webhooks.tables import Delivery, DeliveryStatus, Webhook

_HOUR = 3600
RETRY_SECONDS = (3, 10, 60, 300, 1800, *(hours * _HOUR for hours in (2, 5, 10, 14, 20, 24)))
KEPT_FOR = timedelta(days=30)
# Calls under way to one webhook. Half are kept for first retries, so that those are on time.
MOST_CALLS, _MOST_UNHURRIED = 16, 8
_LOST_AFTER = timedelta(seconds=TIMEOUT_SECONDS + 5)
_GONE, _RECEIVER = 410, "its receiver, which answered 410 Gone"
_PRUNED_AT_ONCE = 2000


def webhooks_with_work(context: Context) -> list[str]:
    with context.database.read() as session:
        last = last_number(session)
        return [
            each.id
            for each in list_webhooks(session)
            if _may_call(context.settings, each)
            and (each.taken < last or session.scalar(_due(each).limit(1)))
        ]


def exchange(context: Context, webhook_id: str, replies: Sequence[Reply], busy: int) -> list[Call]:
    """Record how calls went, and claim as many more as fit beside the `busy` ones. A call whose
    reply is never recorded is made again."""
    with context.database.write() as session:
        if (webhook := session.get(Webhook, webhook_id, with_for_update=True)) is None:
            return []
        _record(session, webhook, replies)
        if not _may_call(context.settings, webhook):
            return []
        due = _take_due(session, webhook, busy)
        claimed = [(delivery, event_of(session, delivery)) for delivery in due]
        claimed += _take_new(session, webhook, _MOST_UNHURRIED - busy - len(due))
        origin = origin_of(context.settings, webhook)
        return [_begin(webhook, delivery, event, origin) for delivery, event in claimed]


def prune(context: Context) -> bool:
    """Remove some of the deliveries that ended long ago, and say whether there were any."""
    ended = Delivery.status.in_((DeliveryStatus.DELIVERED, DeliveryStatus.FAILED))
    old = (ended, Delivery.due_at < now() - KEPT_FOR, Delivery.webhook_id.in_(select(Webhook.id)))
    some = select(Delivery.webhook_id, Delivery.number).where(*old).limit(_PRUNED_AT_ONCE)
    with context.database.read() as session:
        if session.execute(some.limit(1)).first() is None:
            return False
    with context.database.write() as session:
        these = tuple_(Delivery.webhook_id, Delivery.number).in_(some)
        session.connection().execute(delete(Delivery).where(these, ended))
    return True


def _may_call(settings: Settings, webhook: Webhook) -> bool:
    resting = webhook.resting_until and webhook.resting_until > now()
    return not (resting or why_held(settings, webhook))


def _due(webhook: Webhook) -> Select[Delivery]:
    pending = select(Delivery).filter_by(webhook_id=webhook.id, status=DeliveryStatus.PENDING)
    return pending.where(Delivery.due_at <= now()).order_by(Delivery.due_at)


def _take_due(session: Session, webhook: Webhook, busy: int) -> list[Delivery]:
    # One that is long overdue is in no hurry, and so no backlog is searched.
    hurried = (Delivery.failures <= 1) & (Delivery.due_at > now() - _LOST_AFTER)
    due: list[Delivery] = []
    for which, most in ((hurried, MOST_CALLS), (~hurried, _MOST_UNHURRIED)):
        due += session.scalars(_due(webhook).where(which).limit(max(most - busy - len(due), 0)))
    return due


def _take_new(session: Session, webhook: Webhook, room: int) -> list[tuple[Delivery, StoredEvent]]:
    if room <= 0:
        return []
    # Read first, as more can be committed while the events are being read.
    last = last_number(session)
    events = list(islice(events_after(session, webhook.taken, webhook.wanted), room))
    passed = [each.number for each in events] + ([last] if len(events) < room else [])
    webhook.taken = max(passed)
    new = [Delivery(webhook_id=webhook.id, number=each.number, attempts=0) for each in events]
    session.add_all(new)
    return list(zip(new, events, strict=True))


def _begin(webhook: Webhook, delivery: Delivery, event: StoredEvent, origin: str) -> Call:
    delivery.attempts += 1
    delivery.tried_at, delivery.due_at, delivery.result = now(), now() + _LOST_AFTER, None
    body = event.body(origin).model_dump_json().encode()
    return Call(delivery.number, delivery.attempts, webhook.url, webhook.secrets, event.id, body)


def _record(session: Session, webhook: Webhook, replies: Sequence[Reply]) -> None:
    own = select(Delivery).filter_by(webhook_id=webhook.id)
    own = own.where(Delivery.number.in_([reply.call.number for reply in replies]))
    deliveries = {each.number: each for each in session.scalars(own)} if replies else {}
    for reply in replies:
        delivery = deliveries.get(reply.call.number)
        if delivery and delivery.attempts == reply.call.attempt:
            _settle(delivery, reply)
        if reply.call.url != webhook.url:
            continue
        if reply.status == _GONE:
            set_paused(session, _RECEIVER, webhook, True)
        elif reply.rest_seconds:
            until = now() + timedelta(seconds=reply.rest_seconds)
            webhook.resting_until = max(until, webhook.resting_until or until)


def _settle(delivery: Delivery, reply: Reply) -> None:
    delivery.result, delivery.due_at = reply.result, now()
    if reply.accepted:
        delivery.status = DeliveryStatus.DELIVERED
    elif delivery.failures >= len(RETRY_SECONDS):
        delivery.status = DeliveryStatus.FAILED
    else:
        # Spread out, or calls that failed together would overload the receiver together again.
        wait = RETRY_SECONDS[delivery.failures] * random.uniform(1, 1.2)
        delivery.due_at += timedelta(seconds=wait)
        delivery.failures += 1
