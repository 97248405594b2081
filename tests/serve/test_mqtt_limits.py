"""Brokers' limits, the status's expiry, and a private CA."""

import json
import select
import signal
import socket
import ssl
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from types import SimpleNamespace

import pytest

from atline_device.serve import mqtt
from tests.device.rig import results, simulator
from tests.serve.plant import HOST, Mosquitto, serving, subscriber, until
from tests.support import tool

CONNECT, PUBLISH, PINGREQ = 1, 3, 12
# CONNACK's properties, from MQTT 5.0, section 3.2.2.3.
RECEIVE_MAXIMUM, MAXIMUM_QOS, RETAIN_AVAILABLE, SERVER_KEEP_ALIVE = (
    b"\x21",
    b"\x24",
    b"\x25",
    b"\x13",
)


def packet(client):
    first, length, shift = client.recv(1)[0], 0, 0
    while True:
        byte = client.recv(1)[0]
        length, shift = length | (byte & 127) << shift, shift + 7
        if byte < 128:
            return first, client.recv(length, socket.MSG_WAITALL) if length else b""


@contextmanager
def strict_broker(properties, window=10):
    """It hangs up on a client that overruns its window, as HiveMQ does and Mosquitto does not.

    It acknowledges only once the client has paused. With no `properties` it speaks MQTT 3.1.1.
    """
    seen = SimpleNamespace(results=set(), retained=set(), pings=0, connections=0)

    def talk(client):
        owed = []
        while len(owed) <= window:
            if owed and not select.select([client], [], [], 0.02)[0]:
                client.sendall(b"".join(b"\x40\x02" + each for each in owed))
                owed = []
            first, body = packet(client)
            if first >> 4 == CONNECT:
                rest = b"" if properties is None else bytes([len(properties)]) + properties
                client.sendall(bytes([0x20, 2 + len(rest), 0, 0]) + rest)
            elif first >> 4 == PINGREQ:
                seen.pings += 1
                client.sendall(b"\xd0\x00")
            elif first >> 4 == PUBLISH:
                at = 2 + int.from_bytes(body[:2])
                owed.append(body[at : at + 2])
                seen.retained.add(first & 1)
                if body[:at].endswith(b"/result") and len(owed) <= window:
                    seen.results.add(json.loads(body[body.index(b'{"', at + 2) :])["seq"])

    def accept():
        with suppress(OSError):
            while client := listener.accept()[0]:
                seen.connections += 1
                with client, suppress(IndexError, ConnectionError):
                    talk(client)

    with socket.create_server((HOST, 0)) as listener:
        seen.url = f"mqtt://{HOST}:{listener.getsockname()[1]}"
        threading.Thread(target=accept, daemon=True).start()
        yield seen
        listener.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize(("version", "window"), [("5", 10), ("5", 1), ("3.1.1", 10)])
def test_a_backlog_gets_through_a_small_receive_maximum(tmp_path, version, window):
    with simulator() as sim:
        results(sim.port, tmp_path, 60)
    properties = RECEIVE_MAXIMUM + window.to_bytes(2) if version == "5" else None
    with (
        strict_broker(properties, window) as broker,
        serving(tmp_path, "--mqtt", broker.url, "--mqtt-version", version),
    ):
        until(lambda: broker.results == set(range(1, 61)), 10)
        assert broker.connections == 1


def test_the_brokers_keep_alive_is_kept_and_nothing_is_retained_if_it_says_so(finished):
    with (
        strict_broker(SERVER_KEEP_ALIVE + b"\0\1" + RETAIN_AVAILABLE + b"\0") as broker,
        serving(finished, "--mqtt", broker.url),
    ):
        until(lambda: broker.pings >= 2, 8)
        assert (len(broker.results), broker.retained) == (5, {0})


def test_results_wait_for_a_broker_that_can_acknowledge_them(finished):
    with (
        strict_broker(MAXIMUM_QOS + b"\0") as broker,
        serving(finished, "--mqtt", broker.url) as server,
    ):
        assert "only QoS 0" in server.stderr.readline()
        assert not broker.results


def test_a_mosquitto_that_retains_nothing_gets_results_status_and_will(finished, tmp_path):
    settings = ("allow_anonymous true", "retain_available false")
    with closing(Mosquitto(tmp_path, *settings)) as broker, subscriber(broker) as heard:
        with serving(finished, "--mqtt", broker.url):
            until(lambda: len(heard.results) == 5 and heard.statuses[-1]["online"], 10)
        until(lambda: not heard.statuses[-1]["online"])


def test_a_result_that_is_too_large_waits_and_is_not_lost(finished, tmp_path):
    settings = ("allow_anonymous true", "max_packet_size 450")
    with closing(Mosquitto(tmp_path, *settings)) as broker:
        with subscriber(broker) as heard, serving(finished, "--mqtt", broker.url) as server:
            assert "packets of up to 450 bytes" in server.stderr.readline()
            assert until(lambda: heard.statuses)[-1]["online"]
        broker.close()
        broker.config.write_text(broker.config.read_text().replace("size 450", "size 9000"))
        broker.start()
        with subscriber(broker) as heard, serving(finished, "--mqtt", broker.url):
            until(lambda: {result["seq"] for result in heard.results} == {1, 2, 3, 4, 5})


@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_the_status_expires_though_no_will_is_sent(finished, tmp_path, version):
    hasty = "from atline_device import cli; from atline_device.serve import mqtt; "
    hasty += "mqtt.STATUS_LIFE_S, mqtt.STATUS_S = 3, 1; cli.main()"
    settings = ("allow_anonymous true", "persistence true", f"persistence_location {tmp_path}/")
    with closing(Mosquitto(tmp_path, *settings)) as broker:
        options = ["--data", finished, "--mqtt", broker.url, "--mqtt-version", version]
        with subprocess.Popen([sys.executable, "-c", hasty, "serve", *options]) as server:
            try:
                with subscriber(broker) as heard:
                    until(lambda: len(heard.statuses) >= 2)
                broker.process.send_signal(signal.SIGUSR1)  # It saves what it has retained.
                until((tmp_path / "mosquitto.db").exists)
                broker.close()
            finally:
                server.kill()
        time.sleep(4.1)
        broker.start()
        with subscriber(broker) as late:
            time.sleep(0.5)
    if version == "5":
        assert late.statuses == []
    else:
        (status,) = late.statuses
        sent, end = (datetime.fromisoformat(status[key]).timestamp() for key in ("time", "expires"))
        assert (status["online"], round(end - sent), end < time.time()) == (True, 3, True)


def test_a_ca_made_as_mosquittos_manual_shows_is_trusted_and_no_other(tmp_path, monkeypatch):
    """The commands are those of mosquitto-tls(7)."""

    def as_in_python_3_13(**options):
        context = usual(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
        return context

    def shake_hands(context, name="localhost"):
        plain = socket.create_connection((HOST, broker.port))
        with plain, context.wrap_socket(plain, server_hostname=name) as secured:
            return secured.getpeercert()["subject"]

    def ours(ca):
        return mqtt._tls(SimpleNamespace(mqtt_ca_file=tmp_path / ca, mqtt_certificate_file=None))

    usual = ssl.create_default_context
    monkeypatch.setattr(ssl, "create_default_context", as_in_python_3_13)
    authority = "req -new -x509 -days 2 -extensions v3_ca -nodes -subj /CN=plant"
    for command in (
        f"{authority} -keyout ca.key -out ca.crt",
        f"{authority} -keyout other.key -out other.crt",
        "genrsa -out server.key 2048",
        "req -out server.csr -key server.key -new -subj /CN=localhost",
        "x509 -req -in server.csr -CA ca.crt -CAkey ca.key -CAcreateserial -out server.crt -days 2",
    ):
        command = [tool("openssl"), *command.split()]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    settings = (f"certfile {tmp_path}/server.crt", f"keyfile {tmp_path}/server.key")
    with closing(Mosquitto(tmp_path, *settings)) as broker:
        assert shake_hands(ours("ca.crt")) == ((("commonName", "localhost"),),)
        for context, name, complaint in (
            (
                as_in_python_3_13(cafile=tmp_path / "ca.crt"),
                "localhost",
                "key usage|Key Identifier",
            ),
            (ours("other.crt"), "localhost", "verify failed"),
            (ours("ca.crt"), "elsewhere", "Hostname mismatch"),
        ):
            with pytest.raises(ssl.SSLCertVerificationError, match=complaint):
                shake_hands(context, name)
