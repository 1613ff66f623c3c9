"""What every way of signing in shares: the page, its token and the cookies."""

import re
import secrets
from contextlib import suppress

from fastapi import Request, Response

from sinktrace.app.access.guard import SESSION_COOKIE, has_csrf_token
from sinktrace.app.access.sessions import csrf_token, signed_in
from sinktrace.app.kit.context import Context
from sinktrace.app.kit.errors import UnauthenticatedError
from sinktrace.app.kit.settings import LOOPBACK
from sinktrace.app.web.rendering import redirect, render

BROWSER_COOKIE = "sinktrace_sign_in"
ASK_AGAIN = "sinktrace_signed_out"
EXPIRED_FORM = (
    "The form had expired, or the browser kept no cookie. Try again. From another machine, the "
    "workbench must be reached over HTTPS."
)
_ASK_AGAIN_SECONDS = 30 * 24 * 3600


def sign_in_form(
    request: Request,
    target: str,
    status: int = 200,
    name: str = "",
    cause: str | None = None,
    **notices: object,
) -> Response:
    settings = request.app.state.context.settings
    # The provider returns to the public address, so the browser's cookie must be set there.
    sign_on = request.app.state.provider and f"{settings.public_url}/sign-on"
    ways = {"passwords": settings.passwords, "sign_on": sign_on}
    values = {"target": target, "name": name, "cause": cause, "notices": notices}
    return render_form(request, "sign_in.html", status, **ways, **values)


def render_form(request: Request, template: str, status: int, **values: object) -> Response:
    """For somebody who has no session that its CSRF token could come from."""
    token = browser_token(request)
    request.state.csrf_token = csrf_token(token)
    response = render(request, template, status, **values)
    set_cookie(request, response, BROWSER_COOKIE, token)
    return response


async def is_own_form(request: Request) -> bool:
    request.state.csrf_token = csrf_token(browser_token(request))
    return await has_csrf_token(request)


def browser_token(request: Request) -> str:
    """The one that all of a browser's tabs share, or else a new one."""
    token = request.cookies.get(BROWSER_COOKIE, "")
    return token if re.fullmatch(r"[\w-]{43}", token, re.ASCII) else secrets.token_urlsafe(32)


def signed_in_name(request: Request, context: Context) -> str | None:
    token = request.cookies.get(SESSION_COOKIE, "")
    with context.database.read() as session, suppress(UnauthenticatedError):
        return signed_in(session, token, context.settings.passwords).name
    return None


def address(request: Request) -> str:
    return request.client.host if request.client else ""


def enter(request: Request, target: str, token: str) -> Response:
    response = redirect(target)
    set_cookie(request, response, SESSION_COOKIE, token)
    if ASK_AGAIN in request.cookies:
        set_cookie(request, response, ASK_AGAIN, "", 0)
    return response


def ask_again(request: Request, response: Response) -> None:
    """The provider is to ask who is at this browser, though its own session may go on."""
    if request.app.state.provider:
        set_cookie(request, response, ASK_AGAIN, "1", _ASK_AGAIN_SECONDS)


def set_cookie(
    request: Request, response: Response, name: str, value: str, seconds: int | None = None
) -> None:
    secure = request.url.scheme == "https" or request.url.hostname not in LOOPBACK
    response.set_cookie(name, value, seconds, secure=secure, httponly=True, samesite="lax")
