"""The options of `serve`: its flags, and the keys of `[serve]` in the TOML file."""

import ipaddress
import re
import socket
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from atline_device.config.source import Source, flag, path
from atline_device.core.options import Options, choice, declared, number, option, words
from atline_device.core.settings import WEEK_S
from atline_shared import AtlineError

LOOPBACK = "127.0.0.1"
SHORTEST_PASSWORD = 8  # With ten guesses a minute, that is out of reach.
MOST_VALUES = 16  # The Modbus block has so many slots.
_BROKER_PORTS = {"mqtt": 1883, "mqtts": 8883}


class Broker(NamedTuple):
    host: str
    port: int
    tls: bool
    user: str | None
    password: str | None

    def __str__(self) -> str:
        return f"mqtt{'s' * self.tls}://{endpoint(self.host, self.port)}"


def endpoint(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _broker(value: object) -> Broker:
    try:
        url = urlsplit(str(value).strip())
        if url.scheme not in _BROKER_PORTS or not url.hostname or url.port == 0:
            raise ValueError
        if url.path.strip("/") or url.query or url.fragment:
            raise ValueError
        url.hostname.encode("idna")
    except ValueError:  # The usual message would repeat the value, which may hold a password.
        advice = "give mqtt://[USER@]HOST[:PORT], or mqtts://... for TLS"
        raise AtlineError(f"mqtt is no broker's URL: {advice}.") from None
    user, password = (unquote(part) if part else None for part in (url.username, url.password))
    port = url.port or _BROKER_PORTS[url.scheme]
    return Broker(url.hostname, port, url.scheme == "mqtts", user, password)


def _address(value: object) -> str:
    try:
        return LOOPBACK if value == "localhost" else str(ipaddress.ip_address(str(value)))
    except ValueError:
        raise ValueError("give one of this device's IP addresses, or 0.0.0.0 for all") from None


def _names(value: object) -> list[str]:
    if len(names := words(value)) > MOST_VALUES:
        raise ValueError(f"give a list of 1 to {MOST_VALUES} names")
    return names


def _topic(value: object) -> str:
    if not re.fullmatch(r"[\w .-]+(/[\w .-]+)*", str(value)) or len(str(value)) > 200:
        raise ValueError("give words joined by /, with no wildcard, such as plant/line1/nir")
    return str(value)


_PORT = number(1, 65535, whole=True)
OUTPUTS = ("panel", "modbus", "mqtt")


class Outputs(Options):
    panel = option(0, _PORT, "TCP_PORT", "serve the operator's screen")
    panel_bind = option(LOOPBACK, _address, "ADDRESS", "any other needs a password")
    panel_password_file: Path | None = option(None, path, "FILE", "a file with the password")
    panel_hosts: list[str] = option([], _names, "A,B", "other names by which browsers reach it")
    modbus = option(0, _PORT, "TCP_PORT", "serve read-only registers")
    modbus_bind = option(LOOPBACK, _address, "ADDRESS", "the address to listen on")
    modbus_word_order = option(
        "high-first", choice("high-first", "low-first"), "ORDER", "high-first or low-first"
    )
    modbus_values: list[str] = option([], _names, "A,B", "the value in each slot, for any product")
    mqtt: Broker | None = option(None, _broker, "URL", "mqtt://[USER@]HOST[:PORT], or mqtts://...")
    mqtt_topic = option("", _topic, "TOPIC", "default atline/HOSTNAME/FOLDER")
    mqtt_password_file: Path | None = option(None, path, "FILE", "a file with the user's password")
    mqtt_ca_file: Path | None = option(None, path, "FILE", "certificates to trust")
    mqtt_certificate_file: Path | None = option(None, path, "FILE", "our own, with its key, in PEM")
    mqtt_version = option("5", choice("5", "3.1.1"), "VERSION", "5 or 3.1.1")
    stale_after = option(0.0, number(1, WEEK_S), "SECONDS", "default 600 more than the interval")

    def __init__(self, data: Path, source: Source) -> None:
        given = source.given(declared(Outputs))
        if not given.keys() & set(OUTPUTS):
            raise AtlineError("there is nothing to serve. Give --panel, --modbus or --mqtt.")
        for name in given:
            if (output := name.partition("_")[0]) in OUTPUTS and output not in given:
                raise AtlineError(
                    f"{name} does nothing without {flag(output)}. Give both, or neither."
                )
        super().__init__(**given)
        self.data = data
        _check_secrets(self)

    @property
    def panel_is_local(self) -> bool:
        return ipaddress.ip_address(self.panel_bind).is_loopback

    @property
    def topic(self) -> str:
        levels = (socket.gethostname(), self.data.resolve().name)
        own = "/".join(re.sub(r"[^\w.-]", "_", level) for level in levels)
        return self.mqtt_topic or f"atline/{own}"


def _check_secrets(config: Outputs) -> None:
    if (config.panel_hosts or not config.panel_is_local) and not config.panel_password_file:
        raise AtlineError(
            "a panel that other computers can reach needs a password. "
            "Put one in a file, and give --panel-password-file."
        )
    broker = config.mqtt
    if broker and not broker.tls and (config.mqtt_ca_file or config.mqtt_certificate_file):
        raise AtlineError("certificates do nothing without TLS. Start the URL with mqtts://.")
    if broker and not broker.user and (config.mqtt_password_file or broker.password):
        raise AtlineError("the broker's password needs a user. Give mqtt://USER@HOST.")


def read_password(path: Path, shortest: int = 1) -> str:
    try:
        password = path.read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        raise AtlineError(f"{path}: cannot read the password ({error.strerror}).") from None
    except ValueError:
        raise AtlineError(f"{path}: cannot read the password. Save it as UTF-8.") from None
    if len(password) < shortest or not password.isprintable():
        raise AtlineError(f"{path}: give the password as one line, {shortest} or more characters.")
    return password
