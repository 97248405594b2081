"""An analyser with its outputs, and what a plant points at them. All of it is on loopback."""

import getpass
import http.client
import json
import socket
import struct
import subprocess
import time
from contextlib import closing, contextmanager, suppress
from types import SimpleNamespace

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from atline_device import control
from atline_shared import AtlineError
from tests.device.rig import run_arguments, simulator, started, tell
from tests.support import script, tool

HOST = "127.0.0.1"
READ_BLOCK = struct.pack(">3H2B2H", 1, 0, 6, 1, 4, 0, 125)


def free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


def until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not come to pass"
        time.sleep(0.02)
    return found


@contextmanager
def serving(data, *arguments):
    with started("atline-device", "serve", "--data", data, *arguments) as process:
        assert process.stdout.readline(), process.stderr.read()
        yield process


@contextmanager
def analyser(data, *options, sim=(), instrument="filterwheel"):
    """A run on a simulator. `.ask` commands the one, and `.tell` the other."""

    def ask(command, **fields):
        return control.ask(data, {"command": command, **fields}, 20)

    def ready():
        assert process.poll() is None, "the run stopped"
        with suppress(AtlineError):
            return ask("status")["status"]["instrument"]

    with simulator(*sim, instrument=instrument, stdin=subprocess.PIPE) as head:
        arguments = map(str, run_arguments(head.port, data, *options, instrument=instrument))
        command = [script("atline-device"), *arguments]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            try:
                until(ready)
                yield SimpleNamespace(process=process, ask=ask, tell=lambda line: tell(head, line))
            finally:
                process.kill()


def fetch(port, path="/state", body=None, **headers):
    """The response, with `.text`. A body makes it a POST."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    with closing(http.client.HTTPConnection(HOST, port, timeout=20)) as connection:
        if body is None:
            connection.request("GET", path, headers=headers)
        else:
            text = body if isinstance(body, str) else json.dumps(body)
            connection.request("POST", path, text, {"Content-Type": "application/json"} | headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        return response


def never_reads(port, request):
    """A connection that has asked for all that it could."""
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    connection.connect((HOST, port))
    connection.setblocking(False)
    connection.send(request * 5000)
    return connection


class Mosquitto:
    """It keeps nothing on disk, so a kill loses every session and queue."""

    def __init__(self, folder, *settings):
        self.port, self.config = free_port(), folder / "mosquitto.conf"
        self.url = f"mqtt://{HOST}:{self.port}"
        lines = [f"user {getpass.getuser()}", f"listener {self.port} {HOST}"]
        self.config.write_text("\n".join([*lines, *(settings or ["allow_anonymous true"]), ""]))
        self.start()

    def start(self):
        command = [tool("mosquitto"), "-c", self.config]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        until(self._listens)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0

    def close(self):
        self.process.kill()
        self.process.wait()


@contextmanager
def subscriber(broker, prepare=lambda client: None):
    """What arrives, as `.results`, `.statuses` and `.topics`. It subscribes again by itself."""
    heard = SimpleNamespace(results=[], statuses=[], topics=set(), subscribed=False)

    def hear(_client, _data, message):
        heard.topics.add((message.topic, message.qos))
        kind = heard.results if message.topic.endswith("/result") else heard.statuses
        kind.append(json.loads(message.payload))

    client = Client(CallbackAPIVersion.VERSION2)
    client.on_connect = lambda *_: client.subscribe("#", qos=1)
    client.on_subscribe = lambda *_: setattr(heard, "subscribed", True)
    client.on_message = hear
    prepare(client)
    client.connect(HOST, broker.port)
    client.loop_start()
    try:
        until(lambda: heard.subscribed)
        yield heard
    finally:
        client.disconnect()
        client.loop_stop()
