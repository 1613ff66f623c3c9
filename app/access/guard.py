"""A route states its permission as `caller: Annotated[Caller, requires(Permission.X)]`.

The caller shows an API key, or the cookie of a session. With a cookie, a request that changes
anything also needs the CSRF token, in the header X-CSRF-Token or a plain form's field `csrf`.
"""

import hmac
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from sinktrace.app.access.keys import authenticate
from sinktrace.app.access.sessions import csrf_token, signed_in
from sinktrace.app.kit.errors import ForbiddenError, UnauthenticatedError
from sinktrace.app.kit.roles import Caller, Permission, check_permission
from sinktrace.app.web.dependencies import AppContext

SESSION_COOKIE = "sinktrace_session"

_BEARER = HTTPBearer(
    scheme_name="ApiKey",
    description="Make one with `sinktrace keys create --role ROLE NAME`.",
    auto_error=False,
)


def identify(
    request: Request,
    context: AppContext,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)],
) -> Caller:
    token = request.cookies.get(SESSION_COOKIE)
    with context.database.read() as session:
        if bearer:
            caller = authenticate(session, bearer.credentials)
            request.app.state.key_uses.note(caller.id.removeprefix("key:"))
        elif token:
            caller = signed_in(session, token, context.settings.passwords)
            request.state.csrf_token = csrf_token(token)
        else:
            raise UnauthenticatedError("Send an API key in the header `Authorization: Bearer KEY`.")
    request.state.caller = caller
    return caller


async def has_csrf_token(request: Request) -> bool:
    given = request.headers.get("X-CSRF-Token", "")
    # Any other body may be an upload, which must not be read before the caller is let in.
    content_type = request.headers.get("Content-Type", "")
    if not given and content_type.startswith("application/x-www-form-urlencoded"):
        given = str((await request.form()).get("csrf", ""))
    return hmac.compare_digest(given.encode(), request.state.csrf_token.encode())


@dataclass(frozen=True)
class Guard:
    permission: Permission

    async def __call__(
        self, request: Request, caller: Annotated[Caller, Depends(identify)]
    ) -> Caller:
        check_permission(caller, self.permission)
        by_cookie, changes = caller.key_holder is None, request.method not in ("GET", "HEAD")
        if by_cookie and changes and not await has_csrf_token(request):
            raise ForbiddenError(
                "This form is from an earlier session or another site, so nothing was changed. "
                "Go back to the page, and send it again."
            )
        return caller


def requires(permission: Permission) -> Any:
    return Depends(Guard(permission))
