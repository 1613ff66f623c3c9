"""A route states its permission as `caller: Annotated[Caller, requires(Permission.X)]`."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from sinktrace.app.access.keys import authenticate
from sinktrace.app.access.roles import Caller, Permission
from sinktrace.app.errors import ForbiddenError, UnauthenticatedError
from sinktrace.app.web.dependencies import AppContext

_BEARER = HTTPBearer(
    scheme_name="ApiKey",
    description="Make one with `sinktrace keys create --role ROLE NAME`.",
    auto_error=False,
)


def identify(
    context: AppContext, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]
) -> Caller:
    if bearer is None:
        raise UnauthenticatedError("Send an API key in the header `Authorization: Bearer KEY`.")
    with context.database.read() as session:
        return authenticate(session, bearer.credentials)


@dataclass(frozen=True)
class Guard:
    permission: Permission

    async def __call__(self, caller: Annotated[Caller, Depends(identify)]) -> Caller:
        if not caller.may(self.permission):
            raise ForbiddenError(f"The role {caller.role} may not {self.permission}.")
        return caller


def requires(permission: Permission) -> Any:
    return Depends(Guard(permission))
