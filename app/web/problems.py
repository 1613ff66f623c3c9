"""The one place where a failure becomes a response: RFC 9457 problem details."""

import json
import logging
from collections.abc import Sequence
from http import HTTPMethod, HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from sqlalchemy.exc import SQLAlchemyError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Match

from sinktrace.app.kit import errors
from sinktrace.app.kit.logs import log_fields
from sinktrace.app.kit.outages import log_failure, outage_behind
from sinktrace.models.errors import BundleError, InputError, SinktraceError

MEDIA_TYPE = "application/problem+json"

_log = logging.getLogger(__name__)
_STATUS: dict[type[Exception], int] = {
    errors.UnauthenticatedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    BundleError: 409,
    errors.UnsupportedMediaError: 415,
    InputError: 422,
    errors.TooManyError: 429,
    SinktraceError: 500,
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "5"},
}
_MEANING = {
    401: "The API key is missing, unknown, expired or revoked.",
    403: "The key's role does not allow this.",
    404: "There is no such thing, or the key may not read it.",
    408: "The request stalled. Nothing was stored.",
    409: "Not possible now, as with no live model or a batch that is not done.",
    413: "The body is too large.",
    415: "The body is neither a multipart form nor JSON.",
    422: "A parameter or the body cannot be used.",
    429: "The key has too much work waiting, or too many uploads are in progress.",
    503: "The database or the storage is not answering. Try again shortly.",
    507: "The service's disk is full. Nothing was stored.",
}


class Problem(BaseModel):
    """An RFC 9457 problem."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="The cause, and where there is one, the remedy.")


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """The OpenAPI responses for these statuses."""
    return {
        status: {
            "description": _MEANING[status],
            "content": {
                MEDIA_TYPE: {
                    "schema": {"$ref": "#/components/schemas/Problem"},
                    "example": _problem(status, _MEANING[status]),
                }
            },
        }
        for status in statuses
    }


def problem_json(status: int, detail: str) -> str:
    return json.dumps(_problem(status, detail))


def handle_errors(app: FastAPI) -> None:
    expected = (SinktraceError, HTTPException, RequestValidationError, ClientDisconnect)
    for kind in (*expected, SQLAlchemyError, OSError, Exception):
        app.add_exception_handler(kind, _respond)


async def _respond(request: Request, error: Exception) -> Response:
    status, detail = _explain(request, error)
    if status >= 500:
        # An unforeseen error is handled outside every middleware.
        with log_fields(request_id=request.scope.get("request_id")):
            log_failure(_log, "A request failed", error)
    headers = {"Allow": _allowed_methods(request)} if status == 405 else _HEADERS.get(status)
    return Response(problem_json(status, detail), status, headers, MEDIA_TYPE)


def _explain(request: Request, error: Exception) -> tuple[int, str]:
    match error:
        case RequestValidationError() | InputError() if not _takes_method(request):
            return _wrong_method(request)
        case SinktraceError():
            return next(_STATUS[kind] for kind in type(error).mro() if kind in _STATUS), str(error)
        case HTTPException(status_code=404):
            return 404, f"There is nothing at {request.url.path}. /docs lists the routes."
        case HTTPException(status_code=405):
            return _wrong_method(request)
        case HTTPException(status_code=400):
            return 422, "The body cannot be read. JSON must be UTF-8, and a form well formed."
        case HTTPException():
            return error.status_code, str(error.detail)
        case RequestValidationError():
            return 422, " ".join(
                f"{_field(each['loc'])}: {each['msg']}." for each in error.errors()
            )
        case ClientDisconnect():
            return 400, "The upload was cut off."
    if outage := outage_behind(error):
        if outage.disk_is_full:
            return 507, f"{outage.summary} Nothing was stored."
        return 503, f"{outage.summary} Try again shortly."
    return 500, "The service failed. Its log has the details."


def _field(place: Sequence[str | int]) -> str:
    """Of an item in a list, the list's name."""
    return next(part for part in reversed(place) if isinstance(part, str))


def _wrong_method(request: Request) -> tuple[int, str]:
    return 405, f"{request.url.path} does not take {request.method}."


def _takes_method(request: Request) -> bool:
    return request.method in _own_methods(request, request.method)


def _own_methods(request: Request, *otherwise: str) -> list[str]:
    """/v1/alerts/next also fits the pattern /v1/alerts/{number}, but is a path of its own."""
    described = request.app.openapi()["paths"].get(request.scope["path"], otherwise)
    return sorted(method.upper() for method in described)


def _allowed_methods(request: Request) -> str:
    """The router names only the first route on a path."""
    if request.scope.get("app_root_path") is not None:
        return "GET, HEAD"  # Only static files are mounted.
    if own := _own_methods(request):
        return ", ".join(own)

    def allows(method: str) -> bool:
        scope = {**request.scope, "method": method}
        return any(route.matches(scope)[0] == Match.FULL for route in request.app.routes)

    return ", ".join(filter(allows, HTTPMethod))


def _problem(status: int, detail: str) -> dict[str, Any]:
    return Problem(title=HTTPStatus(status).phrase, status=status, detail=detail).model_dump()
