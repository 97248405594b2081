"""MQTT: each result at least once, a retained status, and a last will."""

import json
import secrets
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from paho.mqtt.client import Client, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from atline_device.analyser.clock import timestamp
from atline_device.serve.config import Broker, Outputs, read_password
from atline_device.serve.following import Complaint
from atline_device.serve.outbox import Outbox
from atline_device.serve.snapshot import Snapshot
from atline_device.serve.watching import Watcher
from atline_shared import AtlineError
from atline_shared.text import tell

# These times are judgements. A broker notices a lost device after one and a half keep-alives.
KEEPALIVE_S = 10
PATIENCE_S = 20
RETRY_S, LONGEST_WAIT_S = 0.5, 10.0
STATUS_S = 10.0
# At most 1,000 results a second: a broker drops what a subscriber is too slow to take.
BATCH, BATCH_S = 50, 0.05
OFFLINE = json.dumps({"online": False, "state": "offline", "valid": False})


class _Lost(Exception):
    """The broker has gone, or has refused us."""


def _status(snapshot: Snapshot) -> dict[str, object]:
    status = snapshot.status
    return {
        "online": True,
        "state": status["state"] if status else "stopped",
        "health": snapshot.health,
        "valid": snapshot.valid,
        "go_on": snapshot.go_on,
        "obstacle": (status and status["obstacle"]) or snapshot.trouble,
        "obstacle_code": (status and status["obstacle_code"])
        or (snapshot.trouble and "cannot_store"),
        "product": status and status["product"] and status["product"]["name"],
        "check": status and status["check"] and status["check"]["state"],
        "alarm": status and status["alarm"],
    }


def _tls(config: Outputs) -> ssl.SSLContext:
    path = config.mqtt_ca_file
    try:
        context = ssl.create_default_context(cafile=path)
        if path := config.mqtt_certificate_file:
            context.load_cert_chain(path, password="")
    except OSError as error:
        raise AtlineError(
            f"{path}: cannot load it ({error.strerror}). Give a PEM file, with any key unencrypted."
        ) from None
    return context


class _Session:
    """One connection. The client is not reused, so that only the outbox decides what goes again."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self._accepted: ReasonCode | None = None
        self._answers: dict[int, ReasonCode] = {}
        client.on_connect = lambda _c, _u, _f, code, _p: setattr(self, "_accepted", code)
        client.on_publish = lambda _c, _u, mid, code, _p: self._answers.update({mid: code})

    def connect(self, broker: Broker) -> None:
        self.client.connect(broker.host, broker.port, KEEPALIVE_S)
        self._until(lambda: self._accepted is not None)

    def send(self, topic: str, payloads: list[str], retain: bool = False) -> None:
        """Return once the broker has taken them all."""
        sent = [self.client.publish(topic, each, qos=1, retain=retain).mid for each in payloads]
        self._until(lambda: len(self._answers) >= len(sent))
        for code in [self._answers.pop(mid) for mid in sent]:
            if code.is_failure:
                raise _Lost(f"it refuses the topic {topic}: {code}")

    def turn(self, timeout_s: float) -> None:
        failed = self.client.loop(timeout_s)
        if self._accepted is not None and self._accepted.is_failure:
            raise _Lost(f"it refuses the connection: {self._accepted}")
        if failed:
            raise _Lost("the connection was lost")

    def close(self) -> None:
        """With no farewell, so that the broker publishes the will."""
        if connection := self.client.socket():
            connection.close()

    def _until(self, done: Callable[[], bool]) -> None:
        deadline_s = time.monotonic() + PATIENCE_S
        while not done():
            if time.monotonic() > deadline_s:
                raise _Lost("it does not answer")
            self.turn(BATCH_S)


class Publisher:
    def __init__(self, config: Outputs, broker: Broker, watcher: Watcher) -> None:
        self._config, self._broker, self._watcher = config, broker, watcher
        self._topic, self._client_id = config.topic, "atline" + secrets.token_hex(8)
        file = config.mqtt_password_file
        self._password = read_password(file) if file else broker.password
        self._tls = _tls(config) if broker.tls else None
        self._outbox = Outbox(config.data, f"{broker}/{self._topic}")
        self._complaint = Complaint()
        self._lost_s: float | None = None
        self.stop = threading.Event()

    def run(self) -> None:
        with closing(self._outbox):
            while not self.stop.is_set():
                try:
                    with closing(_Session(self._client())) as session:
                        session.connect(self._broker)
                        self._publish(session)
                except (_Lost, OSError) as error:
                    cause = getattr(error, "strerror", None) or error
                    self._complaint.make(
                        f"MQTT: {self._broker}: {cause}. Results wait in the journal; trying again."
                    )
                    self._outbox.doubt()
                    self._lost_s = self._lost_s or time.monotonic()
                    self.stop.wait(max(RETRY_S, self._outage_s() / 4))

    def _outage_s(self) -> float:
        return min(time.monotonic() - self._lost_s + 1, LONGEST_WAIT_S) if self._lost_s else 0

    def _client(self) -> Client:
        version = MQTTv5 if self._config.mqtt_version == "5" else MQTTv311
        client = Client(CallbackAPIVersion.VERSION2, self._client_id, protocol=version)
        client.will_set(f"{self._topic}/status", OFFLINE, qos=1, retain=True)
        client.username_pw_set(self._broker.user, self._password)
        if self._tls:
            client.tls_set_context(self._tls)
        return client

    def _publish(self, session: _Session) -> None:
        # Subscribers that double their delay are back within the outage's own length. A broker
        # that has forgotten them would throw away whatever came sooner.
        due_s = time.monotonic() + self._outage_s()
        said, said_s = None, 0.0
        while not self.stop.is_set():
            status, now_s = _status(self._watcher.now()), time.monotonic()
            if status != said or now_s > said_s + STATUS_S:
                payload = json.dumps(status | {"time": timestamp()})
                session.send(f"{self._topic}/status", [payload], retain=True)
                said, said_s = status, now_s
            if now_s >= due_s:
                due_s = now_s + BATCH_S
                self._send_results(session)
            session.turn(min(BATCH_S, max(0, due_s - time.monotonic())))
        if not self._lost_s:
            self._send_results(session)
        session.send(f"{self._topic}/status", [OFFLINE], retain=True)
        session.client.disconnect()

    def _send_results(self, session: _Session) -> None:
        messages = self._outbox.waiting(BATCH)
        session.send(f"{self._topic}/result", [json.dumps(message) for message in messages])
        for message in messages:
            self._outbox.taken(message["seq"])
        self._outbox.save()
        if self._lost_s:
            self._lost_s = self._complaint.text = None
            tell(f"MQTT: {self._broker} is taking results.")


@contextmanager
def serving(config: Outputs, watcher: Watcher) -> Iterator[tuple[str, threading.Thread]]:
    assert config.mqtt
    publisher = Publisher(config, config.mqtt, watcher)
    thread = threading.Thread(target=publisher.run, daemon=True)
    thread.start()
    try:
        yield f"MQTT: {config.mqtt}, topics {config.topic}/result and /status", thread
    finally:
        publisher.stop.set()
        thread.join(2)  # A broker that hangs must not hold up the exit.
