"""MQTT: each result at least once, a retained status that expires, and a last will."""

import json
import secrets
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, timedelta

from paho.mqtt.client import Client, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion

from atline_device.analyser.clock import timestamp
from atline_device.serve.config import Broker, Outputs, read_password
from atline_device.serve.following import Complaint
from atline_device.serve.mqtt_session import Lost, NoRetain, Session
from atline_device.serve.outbox import Outbox
from atline_device.serve.snapshot import Snapshot
from atline_device.serve.watching import Watcher
from atline_shared import AtlineError
from atline_shared.text import tell

# These times are judgements.
RETRY_S, LONGEST_WAIT_S = 0.5, 10.0
STATUS_S = 10.0
STATUS_LIFE_S = 30  # A broker that dies with us sends no will, and may keep the last status.
# At most 1,000 results a second: a broker drops what a subscriber is too slow to take.
BATCH, BATCH_S = 50, 0.05
OFFLINE = json.dumps({"online": False, "state": "offline", "valid": False, "go_on": False})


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


def _dated(status: dict[str, object]) -> str:
    now = timestamp()
    end = datetime.fromisoformat(now) + timedelta(seconds=STATUS_LIFE_S)
    expires = end.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    return json.dumps(status | {"time": now, "expires": expires})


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
    # From 3.13, Python also demands extensions that certificates lack if they are made as
    # Mosquitto's manual shows. The chain, the dates and the host's name are checked without that.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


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
        self._retain_will = True
        self.stop = threading.Event()

    def run(self) -> None:
        with closing(self._outbox):
            while not self.stop.is_set():
                try:
                    with closing(Session(self._client())) as session:
                        session.connect(self._broker)
                        self._publish(session)
                except (Lost, OSError) as error:
                    if isinstance(error, NoRetain) and self._retain_will:
                        self._retain_will = False
                        continue
                    self._retain_will = True  # The broker may come back with other settings.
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
        client.will_set(f"{self._topic}/status", OFFLINE, qos=1, retain=self._retain_will)
        client.username_pw_set(self._broker.user, self._password)
        if self._tls:
            client.tls_set_context(self._tls)
        return client

    def _publish(self, session: Session) -> None:
        # Subscribers that double their delay are back within the outage's own length. A broker
        # that has forgotten them would throw away whatever came sooner.
        due_s = time.monotonic() + self._outage_s()
        said, said_s = None, 0.0
        while not self.stop.is_set():
            status, now_s = _status(self._watcher.now()), time.monotonic()
            if status != said or now_s > said_s + STATUS_S:
                topic = f"{self._topic}/status"
                session.send(topic, [_dated(status)], retain=True, life_s=STATUS_LIFE_S)
                said, said_s = status, now_s
            if now_s >= due_s:
                due_s = now_s + (BATCH_S if self._send_results(session) else STATUS_S)
            session.turn(min(BATCH_S, max(0, due_s - time.monotonic())))
        if not self._lost_s:
            self._send_results(session)
        session.send(f"{self._topic}/status", [OFFLINE], retain=True)
        session.client.disconnect()

    def _send_results(self, session: Session) -> bool:
        """False if a result is too large. It and those behind it wait, and the status goes on."""
        topic, messages = f"{self._topic}/result", self._outbox.waiting(BATCH)
        payloads, objection = [], None
        for payload in map(json.dumps, messages):
            if objection := session.objection(topic, payload):
                break
            payloads.append(payload)
        session.send(topic, payloads)
        for message in messages[: len(payloads)]:
            self._outbox.taken(message["seq"])
        self._outbox.save()
        if objection:
            self._complaint.make(f"MQTT: {self._broker}: {objection}. Results wait in the journal.")
        elif self._lost_s:
            self._lost_s = self._complaint.text = None
            tell(f"MQTT: {self._broker} is taking results.")
        return not objection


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
