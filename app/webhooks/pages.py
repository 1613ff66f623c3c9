"""The pages of webhooks. A secret is shown in a form's answer, as it must never be in a URL."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from fastapi import Depends, Form, Query, Request, Response
from sqlalchemy.orm import Session

from sinktrace.app.kit.context import Context
from sinktrace.app.kit.database import new_id
from sinktrace.app.kit.errors import ConflictError
from sinktrace.app.web.dependencies import AppContext, PublicOrigin
from sinktrace.app.web.paging import Paging
from sinktrace.app.web.rendering import REFUSALS, page_router, redirect, refused_status, render
from sinktrace.app.webhooks import reading, schemas, service
from sinktrace.app.webhooks.addresses import allowed_hosts
from sinktrace.app.webhooks.dependencies import WebhookManager
from sinktrace.app.webhooks.queue import KEPT_FOR
from sinktrace.app.webhooks.tables import DeliveryStatus, Webhook
from sinktrace.models.errors import InputError

router = page_router()


@dataclass(frozen=True)
class WebhookFields:
    url: Annotated[str, Form(max_length=schemas.LONGEST_URL)] = ""
    events: Annotated[list[schemas.Choice] | None, Form()] = None

    def checked(self) -> schemas.NewWebhook:
        if not self.events:
            raise InputError("Tick at least one event.")
        return schemas.NewWebhook(url=self.url, events=self.events)


@dataclass(frozen=True)
class WebhookPage:
    caller: WebhookManager
    request: Request
    context: AppContext
    page: Paging
    webhook_id: str
    status: Annotated[DeliveryStatus | None, Query()] = None

    def show(self, status_code: int = 200, **values: Any) -> Response:
        settings, page = self.context.settings, self.page
        with self.context.database.read() as session:
            webhook = service.find_webhook(session, self.webhook_id)
            total, deliveries = reading.list_deliveries(
                settings, session, webhook, self.status, page.offset, page.limit
            )
            shown = {
                "webhook": reading.describe_webhook(settings, session, webhook),
                "revision": webhook.revision,
                "deliveries": deliveries,
                "total": total,
                "page": page,
                "status": self.status,
                "kept_days": KEPT_FOR.days,
                "overlap": (schemas.OVERLAP_HOURS, schemas.LONGEST_OVERLAP_HOURS),
                "secret": None,
                "typed": None,
            }
        return _render(self.request, self.context, "webhook.html", status_code, shown | values)

    def change(
        self,
        change: Callable[[Session, str, Webhook], object],
        revision: int | None = None,
        **typed: Any,
    ) -> Response:
        """With a `revision`, a form that is stale or is sent again changes nothing."""
        try:
            with self.context.database.write() as session:
                webhook = service.find_webhook(session, self.webhook_id, lock=True)
                if revision not in (None, webhook.revision):
                    raise ConflictError(
                        "Nothing was changed: that form was sent before, or the webhook changed "
                        "after its page was loaded. This is how it now stands."
                    )
                before = webhook.secret
                change(session, self.caller.name, webhook)
        except REFUSALS as error:
            kept = typed if isinstance(error, InputError) else {}
            return self.show(refused_status(error), cause=str(error), **kept)
        if webhook.secret != before:
            return self.show(secret=webhook.secret)
        return redirect(f"/webhooks/{webhook.id}?{self.request.url.query}".removesuffix("?"))


Fields = Annotated[WebhookFields, Depends()]
One = Annotated[WebhookPage, Depends()]
Revision = Annotated[int, Form()]


@router.get("/webhooks")
def webhooks_page(request: Request, context: AppContext, _: WebhookManager) -> Response:
    return _list_page(request, context)


@router.post("/webhooks")
def create_form(
    request: Request,
    context: AppContext,
    caller: WebhookManager,
    origin: PublicOrigin,
    page: Paging,
    fields: Fields,
    webhook_id: Annotated[str, Form(pattern="^[0-9a-f]{24}$")],
) -> Response:
    try:
        with context.database.write() as session:
            made = service.create_webhook(
                context.settings, session, caller.name, fields.checked(), origin, webhook_id
            )
    except REFUSALS as error:
        typed = fields if isinstance(error, InputError) else None
        return _list_page(request, context, refused_status(error), cause=str(error), typed=typed)
    return WebhookPage(caller, request, context, page, made.id).show(secret=made.secret)


@router.get("/webhooks/{webhook_id}")
def webhook_page(one: One) -> Response:
    return one.show()


@router.post("/webhooks/{webhook_id}")
def change_form(one: One, fields: Fields, revision: Revision) -> Response:
    def change(session: Session, actor: str, webhook: Webhook) -> None:
        service.change_webhook(one.context.settings, session, actor, webhook, fields.checked())

    return one.change(change, revision, typed=fields)


@router.post("/webhooks/{webhook_id}/rotate")
def rotate_form(
    one: One,
    revision: Revision,
    overlap_hours: Annotated[int, Form(ge=0, le=schemas.LONGEST_OVERLAP_HOURS)],
) -> Response:
    return one.change(partial(service.rotate_secret, overlap_hours=overlap_hours), revision)


@router.post("/webhooks/{webhook_id}/pause")
def pause_form(one: One) -> Response:
    return one.change(partial(service.set_paused, paused=True))


@router.post("/webhooks/{webhook_id}/resume")
def resume_form(one: One) -> Response:
    return one.change(partial(service.set_paused, paused=False))


@router.post("/webhooks/{webhook_id}/test")
def test_form(one: One) -> Response:
    return one.change(partial(service.send_test, one.context.settings))


@router.post("/webhooks/{webhook_id}/resend")
def resend_form(one: One, event_id: Annotated[str, Form()]) -> Response:
    return one.change(partial(service.resend, one.context.settings, event_id=event_id))


@router.post("/webhooks/{webhook_id}/delete")
def delete_form(context: AppContext, caller: WebhookManager, webhook_id: str) -> Response:
    with context.database.write() as session:
        webhook = service.find_webhook(session, webhook_id, lock=True)
        service.delete_webhook(session, caller.name, webhook)
    return redirect("/webhooks")


def _list_page(
    request: Request, context: Context, status_code: int = 200, **values: Any
) -> Response:
    with context.database.read() as session:
        found = service.list_webhooks(session)
        webhooks = [reading.describe_webhook(context.settings, session, each) for each in found]
    shown = {"webhooks": webhooks, "next_id": new_id(), "typed": None}
    return _render(request, context, "webhooks.html", status_code, shown | values)


def _render(
    request: Request, context: Context, template: str, status_code: int, values: dict[str, Any]
) -> Response:
    shared = {"hosts": allowed_hosts(context.settings), "choices": schemas.CHOICES, "cause": None}
    return render(request, template, status_code, **shared | values)
