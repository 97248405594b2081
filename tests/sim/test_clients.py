"""Other people's clients, which share no misunderstanding with our drivers."""

from contextlib import closing

import pygmc
import pytest
import serial
from adafruit_as726x import AS726x_UART

from tests.device.rig import simulator


@pytest.mark.parametrize("version", ["GMC-320Re 4.26", "GMC-500+Re 2.22"])
def test_pygmc(tmp_path, version):
    (tmp_path / "log.csv").write_text(
        "time,counts\n" + "".join(f"{t},{300 + t}\n" for t in range(9))
    )
    arguments = ["--replay", tmp_path / "log.csv", "--version", version, "--speed", 10]
    with simulator(*arguments, instrument="gmc") as sim:
        counter = pygmc.connect(port=sim.port, baudrate=115200, timeout=1)
        with closing(counter.connection._con):
            assert (counter.get_version(), counter.get_cpm()) == (version, 0)
            assert list(counter.heartbeat_live(3)) == [300, 301, 302]


def test_adafruit_as726x(tmp_path):
    (tmp_path / "one.csv").write_text("sample,450,500,550,570,600,650\na,2,2,2,2,2,1\n")
    with (
        simulator("--replay", tmp_path / "one.csv", instrument="as726x") as sim,
        serial.Serial(sim.port) as port,
    ):
        sensor = AS726x_UART(port)
        unlit = sensor.raw_violet
        sensor.driver_led = True
        # It sets gain 64 and 17 steps, which is 3.4 times the exposure that gives 18000 of white.
        assert sensor.raw_violet - unlit == round(3.4 * 18_000 * (0.01 + 4e-4))
        assert sensor.red == pytest.approx(3.4 * 1260 * 0.1004, abs=1)
        assert sensor.temperature == 28
