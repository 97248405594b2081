"""A header with a good checksum is either refused when it is loaded, or safe to use."""

import hashlib
import json
import random
import struct
from functools import cache, reduce

import numpy as np
import pytest

import atline
from atline.report.model import describe_model, summarise
from atline_shared import ModelError, judge
from atline_shared.loading import read_model
from atline_shared.modelfile import MAGIC, PREAMBLE, PREAMBLE_BYTES
from tests.host.tables import tecator
from tests.support import FIXTURES, run

RELEASED = FIXTURES / "released" / "0.1.0"
ABSENT = object()
WRONG = [None, True, -1, 0, 1, 0.5, 10**9, 1e308, float("nan"), "", "pass", [], [1], [2, 1], {}]
STEPS = "absorbance:10,despike,baseline:1,msc,d1,detrend,snv"


def lean_and_fat():
    table = atline.through_filters(tecator("val"), range(860, 1031, 10))
    table.columns["class"] = np.where(table.reference("fat").values < 15, "lean", "fat").tolist()
    return table


# With the released models, these hold every view, head, distance and rule.
FITS = {
    "kernel": lambda t: atline.calibrate(t, "fat", "kernel", pretreat=STEPS, gate="abd"),
    "knn": lambda t: atline.classify(t, "class", "knn", gate="infimal", permutations=19),
    "votes": lambda t: atline.classify(t, "class", "kernel", gate="simca", permutations=19),
    "committee": lambda t: atline.calibrate(tecator("val"), "fat", gate="simca"),
    "curves": lambda t: atline.conform(tecator("val"), others=[tecator("test")]),
}
NAMES = [*(path.stem for path in sorted(RELEASED.glob("*.atl"))), *FITS]


@cache
def opened(name):
    """A model file's header as JSON text, and its arrays as bytes."""
    made = FITS[name](lean_and_fat()).file if name in FITS else None
    content = made.content if made else (RELEASED / f"{name}.atl").read_bytes()
    end = PREAMBLE_BYTES + struct.unpack_from(PREAMBLE, content)[2]
    return content[PREAMBLE_BYTES:end], content[end:-32]


def sealed(text, arrays):
    body = struct.pack(PREAMBLE, MAGIC, 1, len(text), len(arrays)) + text + arrays
    return body + hashlib.sha256(body).digest()


def changed(name, path, value):
    text, arrays = opened(name)
    header = json.loads(text)
    parent = reduce(lambda node, key: node[key], path[:-1], header)
    if value is ABSENT:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return sealed(json.dumps(header).encode(), arrays)


def fields(node, path=()):
    """The path of every field. Of a list, the first and last items stand for the rest."""
    if isinstance(node, dict) and "$array" not in node:
        keys = list(node)
    else:
        keys = sorted({0, len(node) - 1}) if isinstance(node, list) and node else []
    for key in keys:
        yield (*path, key)
        yield from fields(node[key], (*path, key))


def use(model):
    """What the device and `show` do with a model."""
    describe_model(model)
    json.dumps(summarise(model), allow_nan=False)
    if model.kind == "counts":
        monitor = model.monitor()
        for counts in [20] * 40 + [0, 900]:
            assert judge(monitor.update(counts, model.interval_s)).verdict
        return
    usual = np.array([example["reading"] for example in model.header["examples"]])
    readings = np.vstack([usual, usual[0] * np.linspace(1, 2, usual.shape[1])])
    results = [model.score(reading) for reading in readings]
    assert [result.verdict for result in results] == model.score_many(readings).verdicts.tolist()
    json.dumps([(result.values, result.shown, result.intervals) for result in results])
    assert model.match(model.channels) == list(range(len(model.channels)))


@pytest.mark.parametrize("name", NAMES)
def test_a_changed_field_is_refused_or_harmless(name):
    header, choose, refused = json.loads(opened(name)[0]), random.Random(0), []
    for path in fields(header):
        array = {"$array": choose.randrange(len(header["arrays"]))}
        for value in [ABSENT, array, *choose.sample(WRONG, 4)]:
            try:
                model = read_model(changed(name, path, value))
            except ModelError:
                refused.append(True)
                continue
            refused.append(False)
            try:
                use(model)
            except Exception as error:
                raise AssertionError(f"{path} = {value!r}") from error
    assert 0.5 < np.mean(refused) < 1


@pytest.mark.parametrize("name", NAMES)
def test_every_field_that_is_written_is_declared(name):
    written, read = json.loads(opened(name)[0]), read_model(sealed(*opened(name))).header
    del written["arrays"]
    for path in fields(written):
        parent = reduce(lambda node, key: node[key], path[:-1], read)
        assert isinstance(path[-1], int) or path[-1] in parent, path


@pytest.mark.parametrize(
    ("name", "path", "value", "message"),
    [
        ("pls", ("constituents", 0, "spec"), ["a", 3], r"constituents\[0\].spec\[0\] must be a n"),
        ("pls", ("constituents", 0, "spec"), [30, 10], "the lower first"),
        ("pls", ("constituents", 0, "spec"), [None, float("nan")], "must be a number"),
        ("pls", ("constituents", 1, "name"), "Fat", "its own name"),
        ("pls", ("constituents", 0, "half_width"), -1, "above 0"),
        ("pls", ("constituents", 0, "spread"), None, "must have a spread"),
        ("pls", ("constituents", 1), ABSENT, "a number for each"),
        ("pls", ("gate", "verdict"), "pass", "'fail' or 'outlier', not 'pass'"),
        ("pls", ("gate", "verdict"), "fail", "verdict must be outlier"),
        ("pls", ("gate",), None, "must have its gate"),
        ("pls", ("examples",), [], "must have examples"),
        ("pls", ("channels", 0), 2000, "must rise"),
        ("pls", ("channels", 0), ABSENT, "span the channels"),
        ("pls", ("arrays", 0, 1), [10**9, 10**9], "must fill"),
        ("conformity", ("gate",), None, "must have gate"),
        ("classifier", ("classifier", "accept"), ["Lean"], "accept must name classes"),
        ("classifier", ("classifier", "accept"), [], "accept must name classes"),
        ("classifier", ("classifier", "classes", 0), "lean", "distinct classes"),
        ("knn", ("classifier", "likeness", "depths", 0, "counts", 0), 1, "must have its class"),
        ("counts", ("counts", "length"), 10**9, "from 20 to 20000"),
    ],
)
def test_nonsense_is_refused_by_name(name, path, value, message):
    with pytest.raises(ModelError, match=message):
        read_model(changed(name, path, value))


@pytest.mark.parametrize("depth", [60, 400, 100_000])
def test_deep_nesting_is_refused(depth):
    text, arrays = opened("constants")
    deep = b'{"op":"snv","of":[' * depth + b"null" + b"]}" * depth
    with pytest.raises(ModelError, match="malformed"):
        read_model(sealed(text.replace(b'"view":null', b'"view":' + deep), arrays))


def test_a_header_past_its_limit_is_refused_before_it_is_parsed():
    with pytest.raises(ModelError, match="past the limit"):
        read_model(sealed(b"?" * 33 * 2**20, b""))


@pytest.mark.parametrize("command", [["install", "--data"], ["bundle", "--model"]])
def test_a_malformed_model_is_neither_installed_nor_bundled(tmp_path, command):
    path = tmp_path / "m.atl"
    path.write_bytes(changed("pls", ("constituents", 0, "range"), ["low", "high"]))
    (tmp_path / "journal.sqlite").write_bytes((FIXTURES / "journal.sqlite").read_bytes())
    bundle = [path, "--instrument", "filterwheel", "-o", tmp_path / "pico"]
    done = run("atline-device", *command, *([tmp_path, path] if "install" in command else bundle))
    assert (done.returncode, "range[0] must be a number" in done.stderr) == (2, True)


def test_a_board_is_not_given_the_check(tmp_path):
    model = ["--model", RELEASED / "classifier.atl"]
    run("atline-device", "bundle", "--instrument", "filterwheel", *model, "-o", tmp_path / "pico")
    packed = {path.stem for path in (tmp_path / "pico" / "atline_shared").iterdir()}
    assert packed & {"loading", "checking", "header", "shapes"} == {"loading"}


def test_rows_that_0_1_0_left_out_get_their_codes():
    assert read_model(sealed(*opened("pls"))).header["about"]["left_out"] == [
        {"sample": "7", "reason": "excluded: spilt", "code": "excluded"}
    ]
    other = changed("pls", ("about", "left_out", 0, "reason"), "no excluded fraction")
    assert read_model(other).header["about"]["left_out"][0]["code"] == "no_class"
