"""Runs the application on uvicorn, with a worker beside it."""

import logging
import math
import os
import resource
import socket
import sys
import threading
import time
from multiprocessing.connection import wait

import uvicorn

from sinktrace.app.api import create_app
from sinktrace.app.home import open_context
from sinktrace.app.kit.errors import SetupError
from sinktrace.app.kit.settings import Settings
from sinktrace.app.web.connections import protocol_with_timeout
from sinktrace.app.webhooks.sender import sending_webhooks
from sinktrace.app.worker.processes import REFUSED, on_stop_signal, start_child, stop_child
from sinktrace.app.worker.run import run_worker

_log = logging.getLogger(__name__)
_GRACE_SECONDS = 10
_RESTART_SECONDS = 1
# The most that macOS grants.
_OPEN_FILES = 10_240


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        code = error.errno or 0
        cause = os.strerror(code) if code > 0 else "the host is unknown"
        raise SetupError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another with --port or --host."
        ) from None
    # asyncio sets this only on sockets that it made. Without it, each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve(settings: Settings, listener: socket.socket, with_worker: bool = True) -> None:
    """Serve until SIGINT or SIGTERM."""
    _allow_more_open_files()
    with listener, open_context(settings) as context, sending_webhooks(context):
        app = create_app(context)
        config = uvicorn.Config(
            app,
            http=protocol_with_timeout(settings.request_timeout_seconds),
            # Clients reuse an idle connection for 5 s, which is also when uvicorn would close it.
            timeout_keep_alive=math.ceil(settings.request_timeout_seconds),
            # It has nothing to do, and a second Ctrl-C would cut it off with a traceback.
            lifespan="off",
            log_config=None,
            # A query string can hold an account's id.
            access_log=False,
            forwarded_allow_ips=settings.trusted_proxies,
            server_header=False,
            # Room for the longest search text that the API takes, percent-encoded.
            h11_max_incomplete_event_size=2**18,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        server = uvicorn.Server(config)
        # uvicorn raises the signal again once it has stopped, which must not end this process.
        on_stop_signal(lambda: setattr(server, "should_exit", True))
        keeper = _WorkerKeeper(settings, server)
        if with_worker:
            keeper.start()
        try:
            _log.info("Serving on %s", address(listener), extra={"address": address(listener)})
            server.run([listener])
        finally:
            server.should_exit = True
            app.state.views.close()
            if with_worker:
                keeper.join()
    if keeper.refused:
        sys.exit(1)


def _allow_more_open_files() -> None:
    """Each connection is one, and the usual 1,024 would leave none for the database."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _OPEN_FILES:
        most = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))


class _WorkerKeeper(threading.Thread):
    """Keeps one worker running for as long as the server does."""

    def __init__(self, settings: Settings, server: uvicorn.Server) -> None:
        super().__init__()
        self._settings, self._server = settings, server
        self.refused = False

    def run(self) -> None:
        first = True
        while not self._server.should_exit:
            worker = start_child(run_worker, self._settings)
            while worker.is_alive() and not self._server.should_exit:
                wait([worker.sentinel], 0.1)
            stop_child(worker)
            if first and worker.exitcode == REFUSED:
                self.refused = self._server.should_exit = True
            elif not self._server.should_exit:
                _log.warning("The worker ended with status %s. Starting another", worker.exitcode)
                time.sleep(_RESTART_SECONDS)
            first = False
