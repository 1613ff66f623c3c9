"""One attempt: a signed call, and what came of it."""

import asyncio
import logging
import ssl
from collections.abc import Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime

import httpx2
import standardwebhooks

from sinktrace.app.kit.database import now
from sinktrace.app.kit.errors import error_behind

_log = logging.getLogger(__name__)
TIMEOUT_SECONDS = 15
_OVERLOADED = (429, 502, 503, 504)
_REST_SECONDS, _LONGEST_REST_SECONDS = 1, 3600
_MOST_BYTES_READ = 65_536


@dataclass(frozen=True)
class Call:
    number: int
    attempt: int
    url: str = field(repr=False)
    secrets: Sequence[str] = field(repr=False)
    event_id: str
    body: bytes


@dataclass(frozen=True)
class Reply:
    """`result` is in our own words: nothing that a receiver says is kept. `rest_seconds` is how
    long to leave it in peace."""

    call: Call
    result: str
    status: int = 0
    rest_seconds: float = _REST_SECONDS

    @property
    def accepted(self) -> bool:
        return 200 <= self.status < 300


async def make_call(transport: httpx2.AsyncHTTPTransport, call: Call) -> Reply:
    """A bare transport follows no redirect, keeps no cookie and uses no proxy."""
    moment, reply = now(), None
    signers = map(standardwebhooks.Webhook, call.secrets)
    headers = {
        "content-type": "application/json",
        "user-agent": "sinktrace",
        "webhook-id": call.event_id,
        "webhook-timestamp": str(int(moment.timestamp())),
        "webhook-signature": " ".join(s.sign(call.event_id, moment, call.body) for s in signers),
    }
    request = httpx2.Request("POST", call.url, headers=headers, content=call.body)
    try:
        # For the whole call. A limit on each read would let a trickle go on for ever.
        async with (
            asyncio.timeout(TIMEOUT_SECONDS),
            aclosing(await transport.handle_async_request(request)) as response,
        ):
            reply = _reply_to(call, response)
            await _drain(response)
    except TimeoutError:
        return reply or Reply(call, f"No answer within {TIMEOUT_SECONDS} s")
    except Exception as error:
        # Whatever it was, the attempt has failed, and the next must back off.
        if not isinstance(error, httpx2.HTTPError | OSError):
            _log.exception("A webhook's call failed")
        return reply or Reply(call, _failure(error))
    return reply


def _reply_to(call: Call, response: httpx2.Response) -> Reply:
    status = response.status_code
    result = f"HTTP {status}" + (", a redirect, which is not followed" * (status // 100 == 3))
    rest = _rest_asked(response.headers.get("retry-after", "")) if status in _OVERLOADED else 0
    return Reply(call, result, status, rest)


def _rest_asked(retry_after: str) -> float:
    seconds = 0.0
    with suppress(ValueError, TypeError, OverflowError):
        if retry_after.isdecimal():
            seconds = float(retry_after)
        else:
            seconds = (parsedate_to_datetime(retry_after) - now()).total_seconds()
    return min(max(seconds, _REST_SECONDS), _LONGEST_REST_SECONDS)


async def _drain(response: httpx2.Response) -> None:
    """So that the connection can be used again."""
    async for _ in response.aiter_raw():
        if response.num_bytes_downloaded > _MOST_BYTES_READ:
            return


def _failure(error: Exception) -> str:
    if cause := error_behind(error, ssl.SSLError):
        if isinstance(cause, ssl.SSLCertVerificationError):
            return f"Its certificate is not trusted: {cause.verify_message}"
        return "No TLS connection could be made"
    connecting = isinstance(error, httpx2.ConnectError)
    return "No connection could be made" if connecting else "The connection broke"
