"""How webhooks and their deliveries stand."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from sinktrace.app.event_log.reading import StoredEvent, find_event
from sinktrace.app.event_log.tables import EventRun
from sinktrace.app.kit.settings import Settings
from sinktrace.app.webhooks.schemas import DeliveryState, WebhookState
from sinktrace.app.webhooks.service import why_held
from sinktrace.app.webhooks.tables import Delivery, DeliveryStatus, Webhook


def describe_webhook(settings: Settings, session: Session, webhook: Webhook) -> WebhookState:
    later = select(EventRun.last, EventRun.count).where(EventRun.last > webhook.taken)
    runs = session.execute(later.where(webhook.wanted))
    untaken = sum(min(count, last - webhook.taken) for last, count in runs)
    return WebhookState(
        id=webhook.id,
        url=webhook.url,
        events=webhook.events,
        created_by=webhook.created_by,
        created_at=webhook.created_at,
        paused=bool(webhook.paused_by),
        held=why_held(settings, webhook),
        old_secret_until=webhook.old_secret_until if len(webhook.secrets) > 1 else None,
        waiting=untaken + _count(session, webhook, DeliveryStatus.PENDING),
        failed=_count(session, webhook, DeliveryStatus.FAILED),
    )


def list_deliveries(
    settings: Settings,
    session: Session,
    webhook: Webhook,
    status: DeliveryStatus | None,
    offset: int,
    limit: int,
) -> tuple[int, list[DeliveryState]]:
    """The newest event first."""
    own = select(Delivery).filter_by(**_narrowed(webhook, status)).order_by(Delivery.number.desc())
    found = session.scalars(own.offset(offset).limit(limit)).all()
    items = [describe_delivery(settings, session, webhook, each) for each in found]
    return _count(session, webhook, status), items


def describe_delivery(
    settings: Settings, session: Session, webhook: Webhook, delivery: Delivery
) -> DeliveryState:
    event, due_at = event_of(session, delivery), delivery.due_at
    is_due = delivery.status == DeliveryStatus.PENDING and not why_held(settings, webhook)
    return DeliveryState(
        event=event.listed(origin_of(settings, webhook)),
        status=delivery.status,
        attempts=delivery.attempts,
        tried_at=delivery.tried_at,
        result=delivery.result,
        next_try_at=max(due_at, webhook.resting_until or due_at) if is_due else None,
    )


def event_of(session: Session, delivery: Delivery) -> StoredEvent:
    event = find_event(session, delivery.number)
    assert event, "events are never removed"
    return event


def origin_of(settings: Settings, webhook: Webhook) -> str:
    return settings.public_url or webhook.origin


def _count(session: Session, webhook: Webhook, status: DeliveryStatus | None) -> int:
    counting = select(func.count()).select_from(Delivery).filter_by(**_narrowed(webhook, status))
    return session.execute(counting).scalar_one()


def _narrowed(webhook: Webhook, status: DeliveryStatus | None) -> dict[str, str]:
    return {"webhook_id": webhook.id} | ({"status": status} if status else {})
