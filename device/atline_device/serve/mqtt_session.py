"""One connection to an MQTT broker, within the limits that the broker states."""

import time
from collections.abc import Callable

from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from atline_device.serve.config import Broker

# These times are judgements. A broker notices a lost device after one and a half keep-alives.
KEEPALIVE_S = 10  # paho takes the broker's instead, if it names one.
PATIENCE_S = 20
TURN_S = 0.05
IN_FLIGHT = 10  # For a broker that states no Receive Maximum, as none can under MQTT 3.1.1.
HEADER_BYTES = 15  # The most that a PUBLISH of ours adds to its topic and payload.


class Lost(Exception):
    """The broker has gone, or has refused us."""


class NoRetain(Lost):
    """The broker retains nothing, and so refuses a will that is to be retained."""


class Session:
    """The client is not reused, so that only the outbox decides what goes again."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self._accepted: ReasonCode | None = None
        self._limits: Properties | None = None
        self._answers: dict[int, ReasonCode] = {}
        client.on_connect = lambda _c, _u, _f, code, limits: self._greeted(code, limits)
        client.on_publish = lambda _c, _u, mid, code, _p: self._answers.update({mid: code})

    def connect(self, broker: Broker) -> None:
        self.client.connect(broker.host, broker.port, KEEPALIVE_S)
        self._until(lambda: self._accepted is not None)
        if getattr(self._limits, "MaximumQoS", 1) < 1:
            raise Lost("it takes only QoS 0, which can lose results. Allow QoS 1")

    def objection(self, topic: str, payload: str) -> str | None:
        """Why the broker would not take this message, if it has said so."""
        size = HEADER_BYTES + len(topic.encode()) + len(payload.encode())
        most = getattr(self._limits, "MaximumPacketSize", size)
        if size <= most:
            return None
        return f"it takes packets of up to {most} bytes, and {topic} needs {size}. Raise its limit"

    def send(self, topic: str, payloads: list[str], retain: bool = False, life_s: int = 0) -> None:
        """Return once the broker has taken them all. MQTT 5 drops them after any `life_s`."""
        window = getattr(self._limits, "ReceiveMaximum", IN_FLIGHT)
        retain = retain and bool(getattr(self._limits, "RetainAvailable", True))
        properties = None
        if life_s and self.client.protocol == MQTTv5:
            properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
            properties.MessageExpiryInterval = life_s
        sent: list[int] = []
        for payload in payloads:
            if objection := self.objection(topic, payload):
                raise Lost(objection)
            self._until(lambda: len(sent) - len(self._answers) < window)
            sent.append(self.client.publish(topic, payload, 1, retain, properties).mid)
        self._until(lambda: len(self._answers) >= len(sent))
        for code in [self._answers.pop(mid) for mid in sent]:
            if code.is_failure:
                raise Lost(f"it refuses the topic {topic}: {code}")

    def turn(self, timeout_s: float) -> None:
        failed = self.client.loop(timeout_s)
        if self._accepted is not None and self._accepted.is_failure:
            kind = NoRetain if self._accepted == "Retain not supported" else Lost
            raise kind(f"it refuses the connection: {self._accepted}")
        if failed:
            raise Lost("the connection was lost")

    def close(self) -> None:
        """With no farewell, so that the broker publishes the will."""
        if connection := self.client.socket():
            connection.close()

    def _greeted(self, code: ReasonCode, limits: Properties | None) -> None:
        self._accepted, self._limits = code, limits

    def _until(self, done: Callable[[], bool]) -> None:
        deadline_s = time.monotonic() + PATIENCE_S
        while not done():
            if time.monotonic() > deadline_s:
                raise Lost("it does not answer")
            self.turn(TURN_S)
