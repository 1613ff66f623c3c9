"""Makes the calls, in a thread of the web process, so that no job is ever in their way.

Each webhook has a task and connections of its own, so that a slow receiver delays only itself.
"""

import asyncio
import logging
import ssl
import threading
import time
from asyncio import FIRST_COMPLETED
from collections.abc import Iterator
from contextlib import contextmanager

import httpx2
from anyio.to_thread import run_sync

from sinktrace.app.kit.context import Context
from sinktrace.app.kit.errors import SetupError
from sinktrace.app.kit.outages import log_failure
from sinktrace.app.webhooks.calling import Reply, make_call
from sinktrace.app.webhooks.queue import MOST_CALLS, exchange, prune, webhooks_with_work

_log = logging.getLogger(__name__)
_POLL_SECONDS, _OUTAGE_SECONDS, _PRUNE_SECONDS, _STOP_SECONDS = 0.2, 2, 3600, 2
# Beside calls that take longer, more are started.
_SLOW_SECONDS = 0.5
# Replies that come this close together share a transaction.
_GATHER_SECONDS = 0.02


@contextmanager
def sending_webhooks(context: Context) -> Iterator[None]:
    """With no host to call, nothing is started."""
    if not context.settings.webhook_hosts:
        yield
        return
    try:
        tls = httpx2.create_ssl_context()
    except OSError as error:
        raise SetupError(f"The certificates in SSL_CERT_FILE cannot be read: {error}") from None
    stopping = threading.Event()
    thread = threading.Thread(target=asyncio.run, args=[_run(context, tls, stopping)], daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        # A call that has not ended by then is made again.
        thread.join(_STOP_SECONDS)


async def _run(context: Context, tls: ssl.SSLContext, stopping: threading.Event) -> None:
    tasks: dict[str, asyncio.Task[None]] = {}
    prune_at = 0.0
    while not stopping.is_set():
        tasks = {webhook_id: task for webhook_id, task in tasks.items() if not task.done()}
        try:
            for webhook_id in set(await run_sync(webhooks_with_work, context)) - tasks.keys():
                tasks[webhook_id] = asyncio.create_task(
                    _deliver(context, tls, webhook_id, stopping)
                )
            if time.monotonic() > prune_at and not await run_sync(prune, context):
                prune_at = time.monotonic() + _PRUNE_SECONDS
        except Exception as error:
            await _wait_out(error)
        await asyncio.sleep(_POLL_SECONDS)
    await asyncio.gather(*tasks.values())


async def _deliver(
    context: Context, tls: ssl.SSLContext, webhook_id: str, stopping: threading.Event
) -> None:
    """Ends when nothing is due or under way. Replies are kept until they have been recorded."""
    calls: set[asyncio.Task[Reply]] = set()
    replies: list[Reply] = []
    async with httpx2.AsyncHTTPTransport(verify=tls) as transport:
        while True:
            try:
                busy = MOST_CALLS if stopping.is_set() else len(calls)
                claimed = await run_sync(exchange, context, webhook_id, replies, busy)
                replies = []
                calls |= {asyncio.create_task(make_call(transport, each)) for each in claimed}
                if not calls:
                    return
                await asyncio.wait(calls, timeout=_SLOW_SECONDS, return_when=FIRST_COMPLETED)
                ended, calls = await asyncio.wait(calls, timeout=_GATHER_SECONDS)
                replies = [call.result() for call in ended]
            except Exception as error:
                await _wait_out(error)


async def _wait_out(error: Exception) -> None:
    log_failure(_log, "Webhooks are waiting", error)
    await asyncio.sleep(_OUTAGE_SECONDS)
