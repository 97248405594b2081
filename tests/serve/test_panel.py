"""The panel's server, as other sites and careless programs meet it, and the options of `serve`."""

import base64
import json
import socket
import subprocess
import sys
from contextlib import closing

import pytest

from atline_device import journal
from atline_device.config.source import Source
from atline_device.serve.config import Outputs
from atline_shared import AtlineError
from tests.device.rig import refusal
from tests.serve.plant import HOST, analyser, fetch, free_port, never_reads, serving, until
from tests.support import run

MEASURE = {"command": "measure", "sample": "lot 7"}


def configured(folder, flags=None, **table):
    source = Source(flags or {}, folder / "line.toml", {"serve": table}, "line.toml:")
    return Outputs(folder, source.section("serve"))


def test_only_the_panels_own_page_reads_it_or_presses_its_buttons(tmp_path):
    port, data = free_port(), tmp_path / "line"
    with serving(data, "--panel", port) as server:
        assert json.loads(fetch(port).text)["card"]["title"] == "Offline"
        assert fetch(port, "/command", MEASURE).status == 409
        with analyser(data, "--trigger", "command"):
            for foreign in [
                {"Origin": "http://other.example"},
                {"Origin": "null"},
                {"Origin": f"http://{HOST}:{port + 1}"},
                {"Host": "other.example"},
                {"Host": f"localhost.other.example:{port}"},
                {"Host": f"other.example:{port}", "Origin": f"http://other.example:{port}"},
                {"Sec_Fetch_Site": "cross-site"},
                {"Sec_Fetch_Site": "same-site"},
            ]:
                assert fetch(port, **foreign).status == 403, foreign
                assert fetch(port, "/command", MEASURE, **foreign).status == 403, foreign
            assert fetch(port, "/command", MEASURE, Content_Type="text/plain").status == 415
            assert fetch(port, "/command?command=measure").status == 405
            assert fetch(port, "/command", MEASURE | {"sample": "x" * 5000}).status == 413
            assert fetch(port, "/page/../panel.py").status == 404
            for order in ("{", "[" * 4000, [], {"command": "rollback"}, MEASURE | {"path": "x"}):
                assert fetch(port, "/command", order).status == 400, order
            assert fetch(port, "/command", MEASURE | {"sample": "a\nb"}).status == 409

            with closing(never_reads(port, b"GET /state HTTP/1.1\r\nHost: localhost\r\n\r\n")):
                done = fetch(port, "/command", MEASURE, Origin=f"http://{HOST}:{port}")
                assert json.loads(done.text)["result"]["seq"] == 1  # None of the others measured.
                assert json.loads(fetch(port).text)["result"]["sample"] == "lot 7"
        page = fetch(port, "/")
        assert "frame-ancestors 'none'" in page.getheader("Content-Security-Policy")
        assert page.getheader("Access-Control-Allow-Origin") is None
        server.terminate()
        assert (server.wait(), "Traceback" in server.stderr.read()) == (0, False)


def test_a_password_guards_everything_and_cannot_be_guessed_at_speed(finished):
    def basic(password):
        return {"Authorization": "Basic " + base64.b64encode(f"any:{password}".encode()).decode()}

    port, config = free_port(), finished / "line.toml"
    (finished / "secret").write_text("grüne Wiese\r\n", encoding="utf-8")
    config.write_text('[serve]\npanel_password_file = "secret"\npanel_hosts = ["NIR.example"]\n')
    with serving(finished, "--panel", port, "--config", config):
        for path, body in [("/", None), ("/state", None), ("/command", MEASURE)]:
            refused = fetch(port, path, body)
            assert (refused.status, refused.getheader("WWW-Authenticate")[:5]) == (401, "Basic")
        state = json.loads(fetch(port, Host="nir.example", **basic("grüne Wiese")).text)
        assert (state["card"]["title"], state["result"]["seq"]) == ("Stale", 5)
        assert [fetch(port, **basic(n)).status for n in range(11)] == [401] * 10 + [429]


def test_a_result_grows_stale_and_a_new_run_does_not_revive_it(tmp_path):
    def title():
        return json.loads(fetch(port).text)["card"]["title"]

    port = free_port()
    with serving(tmp_path, "--panel", port, "--stale-after", 1):
        with analyser(tmp_path, "--trigger", "command"):
            fetch(port, "/command", MEASURE)
            assert title() == "Stored"
            until(lambda: title() == "Stale")
        with analyser(tmp_path, "--trigger", "command"):
            until(lambda: title() == "Ready")
            assert not json.loads(fetch(port).text)["trusted"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({}, "nothing to serve"),
        ({"panle": 80}, "Did you mean panel"),
        ({"panel": 70000}, "from 1 to 65535"),
        ({"panel": 80, "Panel": 81}, "twice"),
        ({"panel": 80, "panel_bind": "0.0.0.0"}, "needs a password"),
        ({"panel": 80, "panel_bind": "::"}, "needs a password"),
        ({"panel": 80, "panel_bind": ""}, "IP addresses"),
        ({"panel": 80, "panel_hosts": "nir.example"}, "needs a password"),
        ({"panel": 80, "modbus_word_order": "low-first"}, "does nothing without --modbus"),
        ({"mqtt": "http://me:hunter2@localhost"}, "no broker's URL"),
        ({"mqtt": "mqtt://localhost", "mqtt_topic": "plant/#"}, "no wildcard"),
        ({"mqtt": "mqtt://localhost", "mqtt_ca_file": "ca.pem"}, "mqtts://"),
        ({"mqtt": "mqtt://localhost", "mqtt_password_file": "secret"}, "needs a user"),
    ],
)
def test_options_that_are_wrong_or_unsafe_are_refused(tmp_path, table, message):
    with pytest.raises(AtlineError, match=message) as refused:
        configured(tmp_path, **table)
    assert "hunter2" not in str(refused.value)


def test_servers_keep_to_loopback_and_flags_override_the_file(tmp_path):
    config = configured(tmp_path, {"panel": "81"}, panel=80, modbus=502)
    assert (config.panel, config.panel_bind, config.modbus_bind) == (81, HOST, HOST)


@pytest.mark.parametrize("output", ["--panel", "--modbus"])
def test_a_port_in_use_is_one_message(finished, output):
    with socket.create_server((HOST, 0)) as taken:
        done = run("atline-device", "serve", "--data", finished, output, taken.getsockname()[1])
    assert "in use" in refusal(done)


def test_data_that_is_no_folder_is_one_message(finished):
    done = run("atline-device", "serve", "--data", finished / journal.FILE_NAME, "--panel", 1)
    assert "not a folder" in refusal(done)


def test_a_missing_library_is_named(finished):
    slim = "import sys; sys.modules['flask'] = None; import atline_device.cli as c; exit(c.main())"
    command = [sys.executable, "-c", slim, "serve", "--data", finished, "--panel", "1"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert "pip install './device[serve]'" in refusal(done)
