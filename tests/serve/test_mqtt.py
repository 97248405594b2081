"""Results and status through a real Mosquitto."""

import shutil
import subprocess
import time
from contextlib import closing

import pytest

from atline_device import journal
from tests.serve.plant import HOST, Mosquitto, analyser, serving, subscriber, until
from tests.support import FIXTURES, tool


def numbers(heard):
    return [result["seq"] for result in heard.results]


def test_a_first_start_sends_the_journal_and_a_restart_goes_on(finished, tmp_path):
    name = "#/+ <b>=1+1</b> é"
    with closing(Mosquitto(tmp_path)) as broker, subscriber(broker) as heard:
        options = ("--mqtt", broker.url, "--mqtt-topic", "plant/nir")
        with serving(finished, *options) as server:
            until(lambda: len(heard.results) == 5)
            server.terminate()
            assert server.wait() == 0
        with analyser(finished, "--trigger", "command") as line, serving(finished, *options):
            line.ask("measure", sample=name)
            until(lambda: len(heard.results) == 6 and heard.statuses[-1]["valid"])
            with subscriber(broker) as late:
                assert until(lambda: late.statuses)[-1]["health"] == "normal"
            until(lambda: '"seq": 6' in next(finished.glob("mqtt-*.json")).read_text())
        until(lambda: not heard.statuses[-1]["online"])  # It was killed, so this is the will.
        assert heard.statuses[-1]["go_on"] is False
        with journal.following(finished) as reader:
            for result, entry in zip(heard.results, reader.after(0), strict=True):
                assert result.items() >= entry.record().items()
        assert heard.results[-1]["sample"] == name
        assert heard.topics == {("plant/nir/result", 1), ("plant/nir/status", 1)}

        # A restored backup gives the number 6 to another result.
        for path in finished.glob("journal.*"):
            path.unlink()
        shutil.copy(FIXTURES / journal.FILE_NAME, finished)
        with analyser(finished, "--trigger", "command") as line:
            line.ask("measure")
        with serving(finished, *options, "--mqtt-version", "3.1.1"):
            until(lambda: numbers(heard).count(6) == 2)
        assert len({result["id"] for result in heard.results}) == 7


@pytest.mark.parametrize("count", [600, pytest.param(10_000, marks=pytest.mark.soak)])
def test_every_id_arrives_though_the_broker_is_killed(tmp_path, count):
    with (
        closing(Mosquitto(tmp_path)) as broker,
        subscriber(broker) as heard,
        serving(tmp_path, "--mqtt", broker.url),
        analyser(tmp_path, "--count", count, "--interval", 0.003),
    ):
        until(lambda: len(heard.results) > count // 4, 100)
        broker.close()
        assert max(numbers(heard)) < count
        time.sleep(1.2)  # The subscriber misses its first try, and comes back after the device.
        broker.start()
        until(lambda: count in numbers(heard), 200)
    assert set(numbers(heard)) == set(range(1, count + 1))
    assert len({result["id"] for result in heard.results}) == count


def test_tls_credentials_and_refusals(finished, tmp_path):
    def complaint(*options):
        with serving(finished, *options) as server:
            return server.stderr.readline()

    def log_in(client):
        client.tls_set(str(certificate), str(both))
        client.username_pw_set("nir", "open sesame")

    key, certificate, users, rules = (tmp_path / name for name in ("key", "ca", "users", "rules"))
    request = f"req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:{HOST}"
    for command in (
        [tool("openssl"), *request.split(), "-keyout", key, "-out", certificate],
        [tool("mosquitto_passwd"), "-b", "-c", users, "nir", "open sesame"],
    ):
        subprocess.run(command, check=True, capture_output=True)
    (both := tmp_path / "both").write_text(certificate.read_text() + key.read_text())
    rules.write_text("user nir\ntopic readwrite atline/#\n")
    (secret := tmp_path / "secret").write_text("open sesame\n")
    settings = [f"certfile {certificate}", f"keyfile {key}", f"cafile {certificate}"]
    settings += [f"password_file {users}", f"acl_file {rules}", "require_certificate true"]
    with closing(Mosquitto(tmp_path, *settings)) as broker, subscriber(broker, log_in) as heard:
        where = f"{HOST}:{broker.port}"
        trust = ("--mqtt-ca-file", certificate, "--mqtt-certificate-file", both)
        user = ("--mqtt", f"mqtts://nir@{where}", "--mqtt-password-file", secret)
        assert "certificate verify failed" in complaint(*user)
        refused = complaint("--mqtt", f"mqtts://nir:hunter2@{where}", *trust)
        assert "refuses the connection" in refused
        assert "hunter2" not in refused
        assert "Not authorized" in complaint(*user, *trust, "--mqtt-topic", "forbidden")
        with serving(finished, *user, *trust):
            until(lambda: numbers(heard) == [1, 2, 3, 4, 5])
