"""A link on loopback that can go silent, as a cut cable does: nothing is refused or closed."""

import socket
import threading
from contextlib import suppress


class Relay:
    def __init__(self, port):
        self._listener, self._target = socket.create_server(("127.0.0.1", 0)), ("127.0.0.1", port)
        self.port, self.connected = self._listener.getsockname()[1], threading.Event()
        self.connected.set()
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self.connected.set()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                threading.Thread(target=self._join, args=(near,), daemon=True).start()

    def _join(self, near):
        with suppress(OSError), near, socket.create_connection(self._target) as far:
            threading.Thread(target=self._pass_on, args=(far, near), daemon=True).start()
            self._pass_on(near, far)

    def _pass_on(self, source, target):
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(2**16):
                self.connected.wait()
                target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)
