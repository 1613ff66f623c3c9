"""Making and changing webhooks. The audit log names only a URL's host: the rest may be a secret."""

import base64
import secrets
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from sinktrace.app.event_log.appending import Events, append
from sinktrace.app.event_log.reading import event_with_id, last_number
from sinktrace.app.event_log.tables import EventType
from sinktrace.app.kit.audit.log import record
from sinktrace.app.kit.database import new_id, now, take_turns
from sinktrace.app.kit.errors import ConflictError, NotFoundError
from sinktrace.app.kit.settings import Settings
from sinktrace.app.webhooks.addresses import host_of, why_not_callable
from sinktrace.app.webhooks.schemas import NewWebhook
from sinktrace.app.webhooks.tables import Delivery, DeliveryStatus, Webhook
from sinktrace.models.errors import InputError

MOST_WEBHOOKS = 20


def create_webhook(
    settings: Settings,
    session: Session,
    actor: str,
    new: NewWebhook,
    origin: str,
    webhook_id: str | None = None,
) -> Webhook:
    """It gets the events from now on. A form names `webhook_id` beforehand, so that it makes one
    however often it is sent."""
    said = _checked(settings, new)
    take_turns(session.connection(), "webhooks")
    if webhook_id and session.get(Webhook, webhook_id):
        raise ConflictError(
            "This form has already made its webhook, so no other was made. If you did not copy "
            "the secret, rotate it."
        )
    if session.execute(select(func.count(Webhook.id))).scalar_one() >= MOST_WEBHOOKS:
        raise ConflictError(f"There can be {MOST_WEBHOOKS} webhooks. Delete one first.")
    webhook = Webhook(
        id=webhook_id or new_id(),
        url=new.url,
        events=new.events,
        origin=origin,
        secret=_new_secret(),
        created_by=actor,
        taken=last_number(session),
    )
    session.add(webhook)
    session.flush()
    record(session, actor, "webhook.create", webhook.id, said)
    return webhook


def list_webhooks(session: Session) -> Sequence[Webhook]:
    return session.scalars(select(Webhook).order_by(Webhook.created_at)).all()


def find_webhook(session: Session, webhook_id: str, *, lock: bool = False) -> Webhook:
    """Whatever changes a webhook or its deliveries locks it first."""
    webhook = session.get(Webhook, webhook_id, with_for_update=lock or None)
    if webhook is None:
        raise NotFoundError(f"There is no webhook {webhook_id!r}.")
    return webhook


def change_webhook(
    settings: Settings, session: Session, actor: str, webhook: Webhook, new: NewWebhook
) -> None:
    """What is waiting goes to the new URL."""
    said = _checked(settings, new)
    if (webhook.url, webhook.events) != (new.url, new.events):
        webhook.url, webhook.events, webhook.resting_until = new.url, new.events, None
        webhook.revision += 1
        record(session, actor, "webhook.change", webhook.id, said)


def rotate_secret(session: Session, actor: str, webhook: Webhook, overlap_hours: int) -> None:
    """Calls are signed with both for a while, so the receiver can change over at any moment."""
    until = now() + timedelta(hours=overlap_hours)
    overlap = (webhook.secret, until) if overlap_hours else (None, None)
    webhook.old_secret, webhook.old_secret_until = overlap
    webhook.secret = _new_secret()
    webhook.revision += 1
    record(session, actor, "webhook.rotate", webhook.id, {"overlap_hours": overlap_hours})


def set_paused(session: Session, actor: str, webhook: Webhook, paused: bool) -> None:
    if paused != bool(webhook.paused_by):
        webhook.paused_by, webhook.resting_until = actor if paused else None, None
        record(session, actor, "webhook.pause" if paused else "webhook.resume", webhook.id)


def delete_webhook(session: Session, actor: str, webhook: Webhook) -> None:
    session.delete(webhook)
    record(session, actor, "webhook.delete", webhook.id, {"host": host_of(webhook.url)})


def send_test(settings: Settings, session: Session, actor: str, webhook: Webhook) -> None:
    _wake(settings, webhook)
    append(session, Events(EventType.WEBHOOK_TEST, {"webhook_id": webhook.id}))
    record(session, actor, "webhook.test", webhook.id)


def resend(
    settings: Settings, session: Session, actor: str, webhook: Webhook, event_id: str
) -> Delivery:
    """Now, under the same id, and with all its retries again."""
    event = event_with_id(session, event_id)
    delivery = session.get(Delivery, (webhook.id, event.number)) if event else None
    if delivery is None:
        raise NotFoundError(f"This webhook has no delivery of {event_id!r}.")
    _wake(settings, webhook)
    delivery.status, delivery.failures, delivery.due_at = DeliveryStatus.PENDING, 0, now()
    record(session, actor, "webhook.resend", webhook.id, {"event": event_id})
    return delivery


def why_held(settings: Settings, webhook: Webhook) -> str | None:
    """Its events then wait, for however long."""
    if webhook.paused_by:
        return f"It was paused by {webhook.paused_by}."
    return why_not_callable(settings, webhook.url)


def _wake(settings: Settings, webhook: Webhook) -> None:
    if cause := why_held(settings, webhook):
        raise ConflictError(f"Nothing can be sent. {cause}")
    webhook.resting_until = None


def _checked(settings: Settings, new: NewWebhook) -> dict[str, object]:
    """Gives what the audit log says of it."""
    if cause := why_not_callable(settings, new.url):
        raise InputError(cause)
    return {"host": host_of(new.url), "events": new.events}


def _new_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
