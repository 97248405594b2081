"""The instrument's end of the cable: a pseudo-terminal, or a TCP socket on loopback.

Both outlive any number of clients, know whether one is `connected`, and never block on one.
"""

import os
import select
import socket
import time
from pathlib import Path

from atline_shared import AtlineError

_CHUNK = 65536
_VACANT_S = 0.005
_BACKLOG_BYTES = 4 * 2**20  # Beyond this, bytes that nobody reads are lost, as on a real wire.


class PseudoTerminal:
    def __init__(self, link: Path | None) -> None:
        import tty  # POSIX only

        self._near, far = os.openpty()
        tty.setraw(far)
        os.set_blocking(self._near, False)
        self._device = Path(os.ttyname(far))
        os.close(far)  # Reading our end now fails whenever no client has the other open.
        self.connected = False
        self._link = link
        self._backlog = b""
        self.name = str(link or self._device)
        if link:
            self._make_link(link)

    def exchange(self, to_send: bytes, wait_s: float) -> bytes:
        """Send what the line will take, and return what arrives within `wait_s`."""
        self._backlog = (self._backlog + to_send)[-_BACKLOG_BYTES:]
        near = [self._near]
        writing = near if self._backlog else []
        readable, writable, _ = select.select(near, writing, [], wait_s if self.connected else 0)
        received = b""
        try:
            if readable:
                received = os.read(self._near, _CHUNK)
            if writable:
                self._backlog = self._backlog[os.write(self._near, self._backlog) :]
        except BlockingIOError:  # The client flushed the line since select() looked.
            pass
        except OSError:
            self.connected, self._backlog = False, b""
            time.sleep(_VACANT_S)
            return b""
        self.connected = True
        return received

    def close(self) -> None:
        if self._link and self._link.is_symlink() and self._link.readlink() == self._device:
            self._link.unlink()
        os.close(self._near)

    def _make_link(self, link: Path) -> None:
        try:
            # A simulator that was killed leaves its link behind. Anything else is not ours.
            terminals = str(self._device).rstrip("0123456789")
            if link.is_symlink() and str(link.readlink()).rstrip("0123456789") == terminals:
                link.unlink()
            link.symlink_to(self._device)
        except OSError as error:
            raise AtlineError(
                f"{link}: cannot make the link ({error.strerror}). Choose another --link."
            ) from error


class Loopback:
    """Serves one client at a time, as a serial server does, and hangs up on any other."""

    def __init__(self, port: int) -> None:
        try:
            self._listener = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise AtlineError(
                f"cannot listen on TCP port {port}: it is in use or reserved. "
                "Give --tcp no number, to take a free one."
            ) from error
        self._client: socket.socket | None = None
        self._backlog = b""
        self.number: int = self._listener.getsockname()[1]
        self.name = f"socket://127.0.0.1:{self.number}"

    @property
    def connected(self) -> bool:
        return self._client is not None

    def exchange(self, to_send: bytes, wait_s: float) -> bytes:
        """Send what the line will take, and return what arrives within `wait_s`."""
        clients = [self._client] if self._client else []
        self._backlog = (self._backlog + to_send)[-_BACKLOG_BYTES:] if clients else b""
        readable, writable, _ = select.select(
            [self._listener, *clients], clients if self._backlog else [], [], wait_s
        )
        # The client comes first: if it has just left, the next one must not be turned away.
        if self._client and (writable or self._client in readable):
            return self._talk(self._client, self._client in readable, bool(writable))
        if readable:
            self._accept()
        return b""

    def close(self) -> None:
        if self._client:
            self._client.close()
        self._listener.close()

    def _talk(self, client: socket.socket, readable: bool, writable: bool) -> bytes:
        try:
            if writable:
                self._backlog = self._backlog[client.send(self._backlog) :]
            if not readable:
                return b""
            if received := client.recv(_CHUNK):
                return received
        except ConnectionError:
            pass
        client.close()
        self._client = None
        return b""

    def _accept(self) -> None:
        client, _ = self._listener.accept()
        if self._client:
            client.close()
            return
        client.setblocking(False)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._client = client
