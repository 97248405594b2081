"""The command socket in the data folder: one line of JSON in, one line out.

Only the folder's owner can open it. The server never waits, so no client can stall measuring.
"""

import json
import os
import socket
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from atline_device.control.replies import Reply
from atline_shared import AtlineError

FILE_NAME = "control.sock"
MAX_CLIENTS = 64  # Further ones wait, so that they cannot use up our file descriptors.
MAX_REQUEST = 4096  # bytes
PATIENCE_S = 5  # For a client to finish its request, or to take its reply.
_LONGEST_ADDRESS = 100  # Linux allows 108 bytes, and macOS 104.


class NotRunning(AtlineError):
    """No run is listening in that data folder."""


class Client:
    """A connection, from its request to its reply."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        self._connection = connection
        self._received = self._unsent = b""
        self._deadline: float | None = time.monotonic() + PATIENCE_S
        self.closed = False

    def reply(self, message: Reply) -> None:
        self._unsent = json.dumps(message).encode() + b"\n"
        self._deadline = time.monotonic() + PATIENCE_S
        self.poll()

    def poll(self) -> dict[str, object] | None:
        """Move what can be moved at once, and return the request when it is complete."""
        if self._deadline is None or self.closed:
            return None
        try:
            if time.monotonic() > self._deadline:
                self.close()
            elif not self._unsent:
                return self._read()
            else:
                self._unsent = self._unsent[self._connection.send(self._unsent) :]
                if not self._unsent:
                    self.close()
        except BlockingIOError:
            pass
        except OSError:
            self.close()
        return None

    def close(self) -> None:
        self._connection.close()
        self.closed = True

    def _read(self) -> dict[str, object] | None:
        received = self._connection.recv(MAX_REQUEST)
        self._received += received
        if received and b"\n" not in received and len(self._received) < MAX_REQUEST:
            return None
        with suppress(ValueError, RecursionError):
            if isinstance(request := json.loads(self._received), dict):
                self._deadline = None
                return request
        self.reply({"error": f"send one line of JSON, of under {MAX_REQUEST} bytes."})
        return None


class Server:
    """A server without a listener serves nobody, and `problem` says why."""

    def __init__(self, listener: socket.socket | None, problem: str = "") -> None:
        self._listener = listener
        self._clients: list[Client] = []
        self.problem = problem

    def requests(self) -> list[tuple[Client, dict[str, object]]]:
        with suppress(OSError):  # Mostly, nobody is waiting.
            while self._listener and len(self._clients) < MAX_CLIENTS:
                self._clients.append(Client(self._listener.accept()[0]))
        polled = [(client, client.poll()) for client in self._clients]
        self._clients = [client for client in self._clients if not client.closed]
        return [(client, request) for client, request in polled if request is not None]

    def close(self) -> None:
        for client in self._clients:
            client.close()


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Keep every other process from writing in a data folder, which is made if need be."""
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if sys.platform != "win32":  # There, the journal notices a second writer.
                import fcntl

                descriptor = os.open(folder, os.O_RDONLY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise AtlineError(
                f"{folder}: another run is using this data folder. Stop it, or choose another."
            ) from None
        except OSError as error:
            raise AtlineError(
                f"{folder}: cannot make the data folder ({error.strerror}). "
                "Choose another with --data."
            ) from None
        yield


@contextmanager
def serving(folder: Path) -> Iterator[Server]:
    """Listen in a data folder that this process has claimed."""
    if sys.platform == "win32":
        yield Server(None, "Windows has no command socket")
        return
    with ExitStack() as stack:
        listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        try:
            _listen(listener, folder)
        except OSError as error:
            server = Server(None, f"{folder} cannot hold the command socket ({error})")
        else:
            server = Server(listener)
            stack.callback((folder / FILE_NAME).unlink, missing_ok=True)
        yield stack.enter_context(closing(server))


def _listen(listener: socket.socket, folder: Path) -> None:
    path = folder / FILE_NAME
    if path.is_socket():  # Left by a run that was killed.
        path.unlink()
    with _address(folder) as address:
        listener.bind(address)
    path.chmod(0o600)  # Nobody can connect before listen().
    listener.listen(MAX_CLIENTS)
    listener.setblocking(False)


@contextmanager
def _address(folder: Path) -> Iterator[str]:
    """A socket's address is short, so a deep folder is reached through its descriptor."""
    if len(os.fsencode(folder / FILE_NAME)) <= _LONGEST_ADDRESS:
        yield str(folder / FILE_NAME)
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{descriptor}/{FILE_NAME}"
    finally:
        os.close(descriptor)


def ask(folder: Path, request: Mapping[str, object], timeout_s: float | None = None) -> Reply:
    """Send a request to the run in a data folder, and wait for its reply."""
    if sys.platform == "win32":
        raise NotRunning("Windows has no command socket, so a run there takes no commands.")
    try:
        with socket.socket(socket.AF_UNIX) as connection, _address(folder) as address:
            connection.settimeout(timeout_s)
            connection.connect(address)
            connection.sendall(json.dumps(request).encode() + b"\n")
            with connection.makefile("rb") as lines:
                reply: Reply = json.loads(lines.readline())
    except (FileNotFoundError, ConnectionRefusedError):
        raise NotRunning(
            f"{folder}: no run is using this data folder. Start `atline-device run` first."
        ) from None
    except PermissionError:
        raise AtlineError(f"{folder}: only the user who started the run may command it.") from None
    except (OSError, ValueError):
        raise AtlineError(
            f"{folder}: the run did not answer. See whether it has stopped."
        ) from None
    if "error" in reply:
        raise AtlineError(reply["error"])
    return reply
