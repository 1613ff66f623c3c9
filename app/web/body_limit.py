"""Bounds every request's body, whether its length is declared or it comes in chunks."""

from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_SCOPE_KEY = "sinktrace.body_limit"


@dataclass
class _Limit:
    size: int = 2**20
    source: str = "this route"

    def check(self, size: int) -> None:
        if size > self.size:
            # FastAPI turns any other exception met while it reads a body into a 400.
            raise HTTPException(
                413, f"The body is over the {self.size:,} bytes that {self.source} allows."
            )


def allow_body(request: Request, size: int, setting: str) -> None:
    """Give this request another limit than the default, before its body is read."""
    limit: _Limit = request.scope[_SCOPE_KEY]
    limit.size, limit.source = size, setting


class BodyLimit:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        limit = scope[_SCOPE_KEY] = _Limit()
        declared = int(dict(scope.get("headers", ())).get(b"content-length", 0))
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            limit.check(declared)
            message = await receive()
            received += len(message.get("body", b""))
            limit.check(received)
            return message

        await self.app(scope, receive_within_limit, send)
