"""The way to the provider, and the way back."""

import logging
from typing import Annotated

from anyio.to_thread import run_sync
from fastapi import Depends, Query, Request, Response

from sinktrace.app.access import sign_in_forms as forms
from sinktrace.app.access.sign_on.arrival import sign_on
from sinktrace.app.access.sign_on.attempts import AttemptSecrets, begin_attempt, end_attempt
from sinktrace.app.access.sign_on.claims import visitor_of
from sinktrace.app.access.sign_on.provider import Provider, SignOnError
from sinktrace.app.access.sign_on.settings import CALLBACK
from sinktrace.app.kit.errors import ForbiddenError, NotFoundError
from sinktrace.app.web.dependencies import AppContext
from sinktrace.app.web.rendering import own_path, page_router, redirect

router = page_router()

_log = logging.getLogger(__name__)


async def _provider(request: Request) -> Provider:
    provider: Provider | None = request.app.state.provider
    if provider is None:
        raise NotFoundError("Single sign-on is not set up here.")
    return provider


SetProvider = Annotated[Provider, Depends(_provider)]


@router.get("/sign-on")
async def go_to_provider(
    request: Request,
    context: AppContext,
    provider: SetProvider,
    target: Annotated[str, Query(alias="next")] = "/",
) -> Response:
    """A link leads here, as the pages' policy lets no form end at another host."""
    attempt, target = AttemptSecrets(forms.browser_token(request)), own_path(target)
    try:
        address = await provider.authorization_url(attempt, forms.ASK_AGAIN in request.cookies)
    except SignOnError as error:
        return _failed(request, target, error)
    await run_sync(begin_attempt, context.database, attempt, target)
    response = redirect(address)
    forms.set_cookie(request, response, forms.BROWSER_COOKIE, attempt.cookie)
    return response


@router.get(CALLBACK)
async def come_back(
    request: Request, context: AppContext, provider: SetProvider, state: str = ""
) -> Response:
    attempt = AttemptSecrets(forms.browser_token(request), state)
    target = await run_sync(end_attempt, context.database, attempt)
    if target is None:
        cause = "This sign-in was not begun in this browser, took too long, or has been used."
        # The back button leads here, after a sign-on that went well.
        viewer = await run_sync(forms.signed_in_name, request, context)
        return _failed(request, "/", SignOnError(cause), still=viewer)
    try:
        claims = await provider.claims(attempt, request.query_params)
        visitor = visitor_of(provider.settings, claims)
        token = await run_sync(sign_on, context, visitor, forms.address(request), request.cookies)
    except SignOnError as error:
        return _failed(request, target, error)
    except ForbiddenError as error:
        response = forms.sign_in_form(request, target, 403, cause=str(error))
        # Or the provider's own session would bring the same identity back each time.
        forms.ask_again(request, response)
        return response
    return forms.enter(request, target, token)


def _failed(request: Request, target: str, error: SignOnError, **notices: str | None) -> Response:
    _log.warning("A sign-on failed", extra={"cause": str(error)})
    cause = f"Single sign-on failed. {error}"
    return forms.sign_in_form(request, target, error.status, "", cause, **notices)
