"""Who may use the panel: its own page, reached by a name of this device, with any password."""

import hmac
import ipaddress
import socket
import threading
import time
from collections import deque
from urllib.parse import urlsplit

from flask import request
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Forbidden, TooManyRequests, Unauthorized

from atline_device.serve.config import SHORTEST_PASSWORD, Outputs, read_password

GUESSES, GUESSES_S = 10, 60
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, config: Outputs) -> None:
        file, self._local = config.panel_password_file, config.panel_is_local
        self._password = read_password(file, SHORTEST_PASSWORD).encode() if file else None
        own = () if self._local else (socket.gethostname(), socket.gethostname() + ".local")
        self._hosts = {name.lower() for name in ("localhost", *own, *config.panel_hosts)}
        self._wrong: deque[tuple[float, str | None]] = deque(maxlen=100 * GUESSES)
        self._lock = threading.Lock()

    def admit(self) -> None:
        host = request.headers.get("Host", "").lower()
        if not self._is_ours(host):  # Another site can point its own name at this address.
            raise Forbidden("Use this device's address, or add the name to panel_hosts.")
        origin = request.headers.get("Origin")
        foreign = origin is not None and origin not in (f"http://{host}", f"https://{host}")
        site = request.headers.get("Sec-Fetch-Site", "none")
        # A link may lead to the page. Its opener can neither read it nor frame it.
        if foreign or (site not in ("none", "same-origin") and request.path != "/"):
            raise Forbidden("Another site may not use the panel.")
        if self._password:
            self._check_password(self._password)

    def _is_ours(self, host: str) -> bool:
        try:
            name = urlsplit("//" + host).hostname or ""
            return name in self._hosts or ipaddress.ip_address(name).is_loopback or not self._local
        except ValueError:
            return False

    def _check_password(self, password: bytes) -> None:
        given, now_s = request.authorization, time.monotonic()
        with self._lock:
            recent = [who for at_s, who in self._wrong if at_s > now_s - GUESSES_S]
            if recent.count(request.remote_addr) >= GUESSES:
                raise TooManyRequests("Too many wrong passwords. Wait a minute.")
            if given and hmac.compare_digest((given.password or "").encode(), password):
                return
            if given:
                self._wrong.append((now_s, request.remote_addr))
        challenge = WWWAuthenticate("basic", {"realm": "atline panel", "charset": "UTF-8"})
        raise Unauthorized("Give the panel's password.", www_authenticate=challenge)
