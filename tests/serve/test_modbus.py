"""The register block, read by mbpoll. Addresses and codes are those of docs/plant.md."""

import math
import re
import shutil
import signal
import socket
import struct
import subprocess
from contextlib import closing

import pytest

from atline_device import journal
from tests.serve.plant import HOST, READ_BLOCK, analyser, free_port, never_reads, serving, until
from tests.support import tool

HEARTBEAT, COUNTER, AGE, VALID, VERDICT, HEALTH, GO_ON, FLAGS = 1, 3, 5, 6, 7, 8, 9, 10


def mbpoll(port, *options, write=()):
    command = [tool("mbpoll"), "-0", "-1", "-p", port, *options, HOST, *write]
    return subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8")


def read(port, *options):
    done = mbpoll(port, *options)
    assert done.returncode == 0, done.stderr
    return [float(text) for text in re.findall(r"^\[\d+\]:\s+(\S+)", done.stdout, re.M)]


def block(port):
    return [int(word) for word in read(port, "-t", 3, "-r", 0, "-c", 125)]


def floats(port, address, count, order=("-B",)):
    return read(port, "-t", "3:float", *order, "-r", address, "-c", count)


def test_the_block_follows_the_run(meat, tmp_path):
    def after(command="measure", **fields):
        result = line.ask(command, **fields)["result"]
        until(lambda: block(port)[COUNTER] == result["seq"])
        return result, block(port)

    port = free_port()
    with serving(tmp_path, "--modbus", port):
        assert block(port)[:11] == [1, 0, 0, 0, 0xFFFF, 0xFFFF, 0, 0, 1, 0, 0b11]
        with analyser(
            tmp_path, "--model", meat.model, "--trigger", "command", sim=meat.sim
        ) as line:
            for verdict, expected in [
                ("outlier", [0, 4, 3, 0]),
                ("fail", [1, 3, 0, 0]),
                ("warn", [1, 2, 0, 1]),
                ("pass", [1, 1, 0, 1]),
            ]:
                line.tell(f"present {meat.giving[verdict]}")
                result, words = after(sample="a" + "é" * 40)
                assert words[VALID:FLAGS] == expected
            for address, key in [(20, "values"), (52, "intervals")]:
                numbers = [*result[key].values(), math.nan]
                assert floats(port, address, 4) == pytest.approx(numbers, 1e-5, nan_ok=True)
            assert (words[11], words[12:14]) == (3, [0x4148, 0])
            assert struct.pack(">2H", *words[14:16]).hex() == result["model"][:8]
            assert struct.pack(">32H", *words[84:116]).decode() == "a" + "é" * 31 + "\0"
            until(lambda: block(port)[HEARTBEAT] != words[HEARTBEAT])

            line.process.send_signal(signal.SIGSTOP)
            until(lambda: block(port)[VALID:FLAGS] == [0, 1, 1, 0], 3)
            held = block(port)
            until(lambda: block(port)[AGE] > held[AGE])
            assert block(port)[HEARTBEAT] == held[HEARTBEAT]
            line.process.send_signal(signal.SIGCONT)
            until(lambda: block(port)[GO_ON])

            line.ask("define", sample="cup", values={"fat": result["values"]["fat"]})
            assert after("check")[1][VALID : FLAGS + 1] == [0, 1, 2, 0, 1 << 6]
            line.tell("fault saturated")
            assert after()[1][VALID:FLAGS] == [0, 5, 1, 0]
            assert all(map(math.isnan, floats(port, 20, 16)))


def test_a_write_changes_nothing(finished):
    def steady():
        words = block(port)
        return words[:4] + words[VALID:]

    port = free_port()
    with serving(finished, "--modbus", port):
        before = steady()
        for table, values in [(4, [1]), (4, [1, 1]), (0, [1]), (0, [1, 1])]:
            assert mbpoll(port, "-t", table, "-r", VALID, write=values).returncode == 1
        with closing(never_reads(port, READ_BLOCK)):
            until(lambda: mbpoll(port, "-t", 3).returncode == 0)
            assert steady() == before
        assert read(port, "-t", 4, "-a", 17, "-r", VALID, "-c", 119) == before[4:]


def test_every_function_but_the_two_reads_is_illegal(finished):
    # Well-formed requests for the functions of the Modbus application protocol, and some of none.
    bodies = ["", "00", "0000", "00060001", "0006ff00", "0000a537", "0e0100", "000600010101"]
    bodies += ["00060001020001", "0706000400010002", "0906000400070001beef", "0006ffff0001"]
    bodies += ["0000000100060001020001", "ff" * 40]
    port = free_port()
    with serving(finished, "--modbus", port), socket.create_connection((HOST, port), 5) as client:
        for function in sorted(set(range(1, 128)) - {3, 4}):
            for number, body in enumerate(map(bytes.fromhex, bodies)):
                client.sendall(struct.pack(">3H2B", number, 0, len(body) + 2, 17, function) + body)
                refusal = struct.pack(">3H3B", number, 0, 3, 17, function | 0x80, 1)
                assert client.recv(300) == refusal, (function, body)
        client.sendall(READ_BLOCK)
        assert client.recv(300)[7:11] == bytes([4, 250, 0, 1])


def test_word_order_and_slots_can_be_chosen(finished):
    with journal.following(finished) as reader:
        values = reader.latest(1)[0].record()["values"]
    port, options = free_port(), ("--modbus-word-order", "low-first")
    with serving(finished, "--modbus", port, *options, "--modbus-values", "protein,ash,fat"):
        assert floats(port, 12, 1, order=()) == [12.5]
        assert read(port, "-t", "3:int", "-r", 2) == [5]
        expected = [values["protein"], math.nan, values["fat"]]
        assert floats(port, 20, 3, order=()) == pytest.approx(expected, 1e-5, nan_ok=True)
        assert block(port)[VALID] == 0  # The run has ended.


def test_a_class_is_a_number_and_a_counter_leads_with_its_rate(grades, meat, tmp_path):
    port, data = free_port(), tmp_path / "line"
    with serving(data, "--modbus", port):
        with analyser(data, "--model", grades, "--trigger", "command", sim=meat.sim) as line:
            line.tell(f"present {meat.giving['fail']}")
            values = line.ask("measure")["result"]["values"]
            until(lambda: block(port)[VALID])
            assert values["grade"] == "rich"
            assert floats(port, 20, 2) == pytest.approx([2, values["probability"]], 1e-5)
        shutil.rmtree(data)  # The journal that takes its place is followed too.
        options = ("--alarm-rate", 1, "--interval", 4)
        with analyser(data, *options, sim=("--rate", 50), instrument="mightyohm"):
            until(lambda: block(port)[VALID : FLAGS + 1] == [1, 3, 0, 0, 0b110000000])
            rate, counts, seconds = floats(port, 20, 3)
            assert (rate, seconds) == (counts / 4, 4)


def test_go_on_ends_when_the_next_sample_begins(meat, tmp_path):
    port, options = free_port(), ["--model", meat.model, "--trigger", "command", "--repacks", 2]
    with serving(tmp_path, "--modbus", port), analyser(tmp_path, *options, sim=meat.sim) as line:
        line.tell(f"present {meat.giving['pass']}")
        for _ in range(2):
            line.ask("measure", sample="first")
        until(lambda: block(port)[GO_ON])
        line.ask("measure", sample="second")
        until(lambda: not block(port)[GO_ON], 3)
