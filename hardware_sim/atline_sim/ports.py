"""The instrument's end of the cable: a pseudo-terminal, or a TCP socket on loopback.

Both outlive any number of clients, and neither blocks on a client that does not read.
"""

import os
import select
import socket
from pathlib import Path

from atline_shared import AtlineError

_CHUNK = 65536
_BACKLOG_BYTES = 4 * 2**20  # Beyond this, bytes that nobody reads are lost, as on a real wire.


class PseudoTerminal:
    def __init__(self, link: Path | None) -> None:
        import tty  # POSIX only

        # Holding the client's end open too keeps the terminal alive between clients.
        self._near, self._far = os.openpty()
        tty.setraw(self._far)
        os.set_blocking(self._near, False)
        self._device = Path(os.ttyname(self._far))
        self._link = link
        self._backlog = b""
        self.name = str(link or self._device)
        if link:
            self._make_link(link)

    def exchange(self, to_send: bytes, wait_s: float) -> bytes:
        """Send what the line will take, and return what arrives within `wait_s`."""
        self._backlog = (self._backlog + to_send)[-_BACKLOG_BYTES:]
        near = [self._near]
        readable, writable, _ = select.select(near, near if self._backlog else [], [], wait_s)
        try:
            if writable:
                self._backlog = self._backlog[os.write(self._near, self._backlog) :]
            return os.read(self._near, _CHUNK) if readable else b""
        except BlockingIOError:  # The client flushed the line since select() looked.
            return b""

    def close(self) -> None:
        if self._link and self._link.is_symlink() and self._link.readlink() == self._device:
            self._link.unlink()
        os.close(self._near)
        os.close(self._far)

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
        self.name = f"socket://127.0.0.1:{self._listener.getsockname()[1]}"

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
