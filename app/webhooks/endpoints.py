from typing import Annotated

from fastapi import APIRouter, Path, Query
from sqlalchemy.orm import Session

from sinktrace.app.kit.context import Context
from sinktrace.app.web.dependencies import AppContext, PublicOrigin
from sinktrace.app.web.paging import Paging
from sinktrace.app.web.problems import problems
from sinktrace.app.webhooks import reading, schemas, service
from sinktrace.app.webhooks.dependencies import WebhookManager
from sinktrace.app.webhooks.schemas import NewWebhook, WebhookState, WebhookWithSecret
from sinktrace.app.webhooks.service import find_webhook
from sinktrace.app.webhooks.tables import DeliveryStatus, Webhook

router = APIRouter(prefix="/v1/webhooks", tags=["Events"], responses=problems(401, 403))

WebhookId = Annotated[str, Path(description="The webhook's id.")]
EventPath = Annotated[str, Path(description="The event's id, as in `webhook-id`.")]


@router.get("")
def list_webhooks(context: AppContext, _: WebhookManager) -> schemas.Webhooks:
    """Oldest first, without their secrets."""
    with context.database.read() as session:
        found = service.list_webhooks(session)
        items = [reading.describe_webhook(context.settings, session, each) for each in found]
    return schemas.Webhooks(items=items)


@router.post("", status_code=201, responses=problems(409))
def create_webhook(
    context: AppContext, caller: WebhookManager, origin: PublicOrigin, body: NewWebhook
) -> WebhookWithSecret:
    """Have the events from now on posted to a URL, each at least once, signed with the secret."""
    with context.database.write() as session:
        webhook = service.create_webhook(context.settings, session, caller.name, body, origin)
        return _with_secret(context, session, webhook)


@router.get("/{webhook_id}", responses=problems(404))
def get_webhook(context: AppContext, _: WebhookManager, webhook_id: WebhookId) -> WebhookState:
    """With how many events are waiting, and why if they are held."""
    with context.database.read() as session:
        webhook = find_webhook(session, webhook_id)
        return reading.describe_webhook(context.settings, session, webhook)


@router.put("/{webhook_id}", responses=problems(404))
def change_webhook(
    context: AppContext, caller: WebhookManager, webhook_id: WebhookId, body: NewWebhook
) -> WebhookState:
    """Set its URL and its events. It keeps its secret, and what is waiting goes to the new URL."""
    with context.database.write() as session:
        webhook = find_webhook(session, webhook_id, lock=True)
        service.change_webhook(context.settings, session, caller.name, webhook, body)
        return reading.describe_webhook(context.settings, session, webhook)


@router.delete("/{webhook_id}", status_code=204, responses=problems(404))
def delete_webhook(context: AppContext, caller: WebhookManager, webhook_id: WebhookId) -> None:
    """What is waiting is not sent. The events themselves stay."""
    with context.database.write() as session:
        service.delete_webhook(session, caller.name, find_webhook(session, webhook_id, lock=True))


@router.post("/{webhook_id}/rotate", responses=problems(404))
def rotate_secret(
    context: AppContext,
    caller: WebhookManager,
    webhook_id: WebhookId,
    body: schemas.Rotation | None = None,
) -> WebhookWithSecret:
    """Make a new secret. For a while, each call has a signature by the old one too."""
    hours = body.overlap_hours if body else schemas.OVERLAP_HOURS
    with context.database.write() as session:
        webhook = find_webhook(session, webhook_id, lock=True)
        service.rotate_secret(session, caller.name, webhook, hours)
        return _with_secret(context, session, webhook)


@router.post("/{webhook_id}/pause", responses=problems(404))
def pause_webhook(
    context: AppContext, caller: WebhookManager, webhook_id: WebhookId
) -> WebhookState:
    """Its events wait until it is resumed."""
    return _set_paused(context, caller.name, webhook_id, True)


@router.post("/{webhook_id}/resume", responses=problems(404))
def resume_webhook(
    context: AppContext, caller: WebhookManager, webhook_id: WebhookId
) -> WebhookState:
    """Send what has waited, and go on."""
    return _set_paused(context, caller.name, webhook_id, False)


@router.post("/{webhook_id}/test", status_code=204, responses=problems(404, 409))
def test_webhook(context: AppContext, caller: WebhookManager, webhook_id: WebhookId) -> None:
    """Send a `webhook.test` event, to this webhook alone."""
    with context.database.write() as session:
        webhook = find_webhook(session, webhook_id, lock=True)
        service.send_test(context.settings, session, caller.name, webhook)


@router.get("/{webhook_id}/deliveries", responses=problems(404))
def list_deliveries(
    context: AppContext,
    _: WebhookManager,
    webhook_id: WebhookId,
    page: Paging,
    status: Annotated[DeliveryStatus | None, Query(description="Only these.")] = None,
) -> schemas.DeliveryPage:
    """The events that have been tried, newest first. One that has ended is kept for 30 days."""
    with context.database.read() as session:
        webhook = find_webhook(session, webhook_id)
        total, items = reading.list_deliveries(
            context.settings, session, webhook, status, page.offset, page.limit
        )
    return schemas.DeliveryPage(total=total, items=items, next=page.next_url(total))


@router.post(
    "/{webhook_id}/deliveries/{event_id}/resend", status_code=202, responses=problems(404, 409)
)
def resend_delivery(
    context: AppContext, caller: WebhookManager, webhook_id: WebhookId, event_id: EventPath
) -> schemas.DeliveryState:
    """Send it again now, under the same id."""
    with context.database.write() as session:
        webhook = find_webhook(session, webhook_id, lock=True)
        delivery = service.resend(context.settings, session, caller.name, webhook, event_id)
        return reading.describe_delivery(context.settings, session, webhook, delivery)


def _set_paused(context: Context, actor: str, webhook_id: str, paused: bool) -> WebhookState:
    with context.database.write() as session:
        webhook = find_webhook(session, webhook_id, lock=True)
        service.set_paused(session, actor, webhook, paused)
        return reading.describe_webhook(context.settings, session, webhook)


def _with_secret(context: Context, session: Session, webhook: Webhook) -> WebhookWithSecret:
    state = reading.describe_webhook(context.settings, session, webhook)
    return WebhookWithSecret(**dict(state), secret=webhook.secret)
