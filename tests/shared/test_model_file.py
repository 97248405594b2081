import json
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from atline.modelfile.export import encode
from atline_shared import ChannelError, ModelError, load_model
from atline_shared.loading import read_model
from atline_shared.modelfile import VERSION
from atline_shared.ops_loops import LoopOps
from atline_shared.ops_numpy import NumpyOps
from tests.support import FIXTURES

PATH = FIXTURES / "tecator.atl"
CONTENT = PATH.read_bytes()


@pytest.mark.parametrize("ops", [NumpyOps(), LoopOps()])
def test_the_stored_model_gives_the_stored_results(ops):
    model = load_model(PATH, ops)
    stored = json.loads((FIXTURES / "tecator_results.json").read_text())
    assert {case["verdict"] for case in stored} == {"pass", "outlier"}
    for case in stored:
        result = model.score(case["reading"])
        assert result.verdict == case["verdict"]
        assert result.values == pytest.approx(case["values"], abs=1e-9)


@given(st.integers(0, len(CONTENT) - 1), st.integers(1, 255))
def test_any_changed_byte_is_refused(place, change):
    damaged = bytearray(CONTENT)
    damaged[place] ^= change
    with pytest.raises(ModelError):
        read_model(bytes(damaged))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not an atline model"),
        (b"sample,fat\n1,2\n" * 9, "not an atline model"),
        (CONTENT[:10], "cut short"),
        (CONTENT[:-1], "cut short"),
        (CONTENT + b"\n", "damaged"),
        (CONTENT[:8] + struct.pack("<I", VERSION + 1) + CONTENT[12:], "newer .* upgrade"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, content, cause):
    path = tmp_path / "bad.atl"
    path.write_bytes(content)
    with pytest.raises(ModelError, match=f"bad.atl: .*{cause}"):
        load_model(path)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ModelError, match=r"gone\.atl: cannot open"):
        load_model(tmp_path / "gone.atl")


def test_a_model_that_fails_its_self_test_is_refused():
    header = load_model(PATH).header
    header["constituents"][0]["intercept"] += 0.5
    with pytest.raises(ModelError, match="self-test"):
        read_model(encode(header))


def test_a_part_from_a_later_release_is_refused():
    header = load_model(PATH).header
    header["constituents"][0]["heads"][0]["kind"] = "unheard_of"
    with pytest.raises(ModelError, match=r"unheard_of.*upgrade"):
        read_model(encode(header))


def test_channels_are_found_by_wavelength_in_any_order():
    model = load_model(PATH)
    offered = [2000.0, *(channel + 0.2 for channel in reversed(model.channels))]
    assert model.match(offered) == list(range(9, 0, -1))


def test_another_axis_is_refused_by_naming_what_is_missing():
    model = load_model(PATH)
    with pytest.raises(ChannelError, match=r"2 of .* 9 channels are missing.*870, 890\."):
        model.match([channel + 40 for channel in model.channels])


@pytest.mark.parametrize("shape", [(8,), (10,), (9, 9)])
def test_a_reading_of_the_wrong_shape_is_refused(shape):
    with pytest.raises(ChannelError, match="9 values"):
        load_model(PATH).score(np.ones(shape))
