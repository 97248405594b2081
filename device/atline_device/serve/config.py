"""The options of `serve`: its flags, and the keys of `[serve]` in the TOML file."""

import argparse
import difflib
import ipaddress
import re
import socket
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from atline_device.options import WEEK_S, Option, number_from
from atline_shared import AtlineError

LOOPBACK = "127.0.0.1"
SHORTEST_PASSWORD = 8
MOST_VALUES = 16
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


def _broker(value: Any) -> Broker:
    try:
        url = urlsplit(str(value).strip())
        if url.scheme not in _BROKER_PORTS or not url.hostname or url.port == 0:
            raise ValueError
        if url.path.strip("/") or url.query or url.fragment:
            raise ValueError
        url.hostname.encode("idna")
    except ValueError:
        raise ValueError("give mqtt://[USER@]HOST[:PORT], or mqtts://... for TLS") from None
    user, password = (unquote(part) if part else None for part in (url.username, url.password))
    port = url.port or _BROKER_PORTS[url.scheme]
    return Broker(url.hostname, port, url.scheme == "mqtts", user, password)


def _address(value: Any) -> str:
    try:
        return LOOPBACK if value == "localhost" else str(ipaddress.ip_address(str(value)))
    except ValueError:
        raise ValueError("give one of this device's IP addresses, or 0.0.0.0 for all") from None


def _file(value: Any) -> Path:
    if not isinstance(value, str) or not value or "\0" in value:
        raise ValueError("give the name of a file")
    return Path(value).expanduser()


def _names(value: Any) -> tuple[str, ...]:
    items = value if isinstance(value, list) else str(value).split(",")
    names = tuple(str(item).strip() for item in items)
    if not (all(names) and 0 < len(names) <= MOST_VALUES):
        raise ValueError(f"give a list of 1 to {MOST_VALUES} names")
    return names


def _topic(value: Any) -> str:
    if not re.fullmatch(r"[\w .-]+(/[\w .-]+)*", str(value)) or len(str(value)) > 200:
        raise ValueError("give words joined by /, with no wildcard, such as plant/line1/nir")
    return str(value)


def _choice(metavar: str, *choices: str) -> Option:
    def parse(value: Any) -> str:
        if str(value).lower() not in choices:
            raise ValueError(f"choose from {', '.join(choices)}")
        return str(value).lower()

    return Option(parse, metavar, f"{choices[0]} (the default) or {choices[1]}")


_PORT = number_from(1, 65535, whole=True)
OUTPUTS = ("panel", "modbus", "mqtt")
OPTIONS = {
    "panel": Option(_PORT, "TCP_PORT", "serve the operator's screen"),
    "panel_bind": Option(_address, "ADDRESS", "default 127.0.0.1; any other needs a password"),
    "panel_password_file": Option(_file, "FILE", "a file that holds the password"),
    "panel_hosts": Option(_names, "A,B", "other host names by which browsers reach it"),
    "modbus": Option(_PORT, "TCP_PORT", "serve read-only registers"),
    "modbus_bind": Option(_address, "ADDRESS", "default 127.0.0.1"),
    "modbus_word_order": _choice("ORDER", "high-first", "low-first"),
    "modbus_values": Option(_names, "A,B", "the value in each slot, whatever the product"),
    "mqtt": Option(_broker, "URL", "publish to mqtt://[USER@]HOST[:PORT], or mqtts://..."),
    "mqtt_topic": Option(_topic, "TOPIC", "default atline/HOSTNAME/FOLDER"),
    "mqtt_password_file": Option(_file, "FILE", "a file that holds the user's password"),
    "mqtt_ca_file": Option(_file, "FILE", "certificates to trust, if not the system's"),
    "mqtt_certificate_file": Option(_file, "FILE", "this device's certificate and key, in PEM"),
    "mqtt_version": _choice("VERSION", "5", "3.1.1"),
    "stale_after": Option(
        number_from(1, WEEK_S), "SECONDS", "a result's life (default 600 more than the interval)"
    ),
}


@dataclass(frozen=True)
class Config:
    data: Path
    panel: int | None = None
    panel_bind: str = LOOPBACK
    panel_password_file: Path | None = None
    panel_hosts: tuple[str, ...] = ()
    modbus: int | None = None
    modbus_bind: str = LOOPBACK
    modbus_word_order: str = "high-first"
    modbus_values: tuple[str, ...] = ()
    mqtt: Broker | None = field(default=None, repr=False)
    mqtt_topic: str | None = None
    mqtt_password_file: Path | None = None
    mqtt_ca_file: Path | None = None
    mqtt_certificate_file: Path | None = None
    mqtt_version: str = "5"
    stale_after: float | None = None

    @property
    def panel_is_local(self) -> bool:
        return ipaddress.ip_address(self.panel_bind).is_loopback

    @property
    def topic(self) -> str:
        levels = (socket.gethostname(), self.data.resolve().name)
        own = "/".join(re.sub(r"[^\w.-]", "_", level) for level in levels)
        return self.mqtt_topic or f"atline/{own}"


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def configure(arguments: argparse.Namespace, table: dict[str, Any]) -> Config:
    """The TOML table, overridden by the flags."""
    given: dict[str, Any] = {}
    for key, value in table.items():
        name, place = key.lower().replace("-", "_"), f"{arguments.config}: [serve]"
        if name not in OPTIONS:
            near = difflib.get_close_matches(name, OPTIONS, 1)
            advice = f"Did you mean {near[0]}?" if near else "`serve --help` lists them."
            raise AtlineError(f"{place} has no option {key!r}. {advice}")
        if name in given:
            raise AtlineError(f"{place} sets {name} twice. Keep one.")
        given[name] = _parsed(name, value, f"{place} {key}")
        if isinstance(given[name], Path):
            given[name] = arguments.config.parent / given[name]
    for name in OPTIONS:
        if (value := getattr(arguments, name)) is not None:
            given[name] = _parsed(name, value, flag(name))
    if not given.keys() & set(OUTPUTS):
        raise AtlineError("there is nothing to serve. Give --panel, --modbus or --mqtt.")
    for name in given:
        if (output := name.partition("_")[0]) in OUTPUTS and output not in given:
            raise AtlineError(f"{name} does nothing without {flag(output)}. Give both, or neither.")
    config = Config(arguments.data, **given)
    _check_secrets(config)
    return config


def _parsed(name: str, value: Any, place: str) -> Any:
    try:
        return OPTIONS[name].parse(value)
    except ValueError as error:
        shown = "no broker's URL" if name == "mqtt" else repr(str(value)[:60])  # It may be secret.
        raise AtlineError(f"{place} is {shown}: {error}.") from None


def _check_secrets(config: Config) -> None:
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
