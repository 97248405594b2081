"""The full check of a model file: the types in `header`, and the sense that types cannot state.

A board skips it, as `bundle` has checked the file and the board verifies its checksum.
"""

import math
import struct
from collections.abc import Callable, Iterator, Sequence, Sized
from typing import Annotated, BinaryIO, Literal

import numpy as np

from atline_shared.batch import measure_rows
from atline_shared.classifier import PROBABILITY
from atline_shared.constituent import DISTURBANCES
from atline_shared.counts import spline_weights
from atline_shared.errors import AtlineError
from atline_shared.header import (
    ClassifierPart,
    ConstituentPart,
    ConstituentRecord,
    Count,
    CountsPart,
    Header,
    LeftOutCode,
    LinePart,
)
from atline_shared.hints import Ops
from atline_shared.model import DEFAULT_OPS, Model
from atline_shared.modelfile import PREAMBLE, PREAMBLE_BYTES, parse, with_arrays
from atline_shared.shapes import Must, checked

# These limits are judgements, far beyond what any fit needs, to refuse a wild file quickly.
MOST_HEADER_BYTES = 32 * 1024 * 1024
MOST_NESTED = 100  # levels of JSON, of which each view takes two

# Whether something holds, and the words for what must.
Demands = Iterator[tuple[object, str]]
_Shape = Annotated[list[Count], Must(lambda shape: len(shape) in (1, 2), "one or two sizes")]

# The parts that a model of each kind may have, and its gate's verdict.
PARTS = {
    "calibration": ([{"constituents", "gate"}, {"constituents"}], "outlier"),
    "conformity": ([{"gate"}], "fail"),
    "classifier": ([{"classifier", "gate"}], "outlier"),
    "counts": ([{"counts"}], None),
}
# What `about` records of a model that was fitted to spectra, which always has a gate.
_ROWS = {"spectra", "samples", "groups", "grouped_by", "noise", "recipe"}
RECORDED = {
    "calibration": _ROWS | {"densities"},
    "conformity": _ROWS | {"pretreat", "classes", "others", "held_out_spectra"},
    "classifier": _ROWS | {"pretreat", "classes", "others"},
}
# How each reason for leaving a row out began in atline 0.1.0. The first that fits counts.
_RELEASED_REASONS: dict[str, LeftOutCode] = {
    "excluded: ": "excluded",
    "no spectrum": "no_spectrum",
    "no ": "no_class",
    "over ": "gross",
    "short": "short_series",
    "far hotter": "unusual_series",
    "": "faulty",
}


def _distinct(names: Sequence[str]) -> bool:
    return len({name.casefold() for name in names} - {""}) == len(names)


def _whole(header: Header) -> Demands:
    kind, channels = header["kind"], header["channels"]
    gate, about = header["gate"], header["about"]
    parts = {name for name in ("constituents", "classifier", "gate", "counts") if header.get(name)}
    allowed, verdict = PARTS[kind]
    yield parts in allowed, f"a {kind} model must have {' and '.join(sorted(allowed[0]))} only"
    if gate:
        yield gate["verdict"] == verdict, f"the gate's verdict must be {verdict}"
        yield about.keys() >= RECORDED[kind], f"about must have {', '.join(sorted(RECORDED[kind]))}"
        edges = gate["band"]["low"], gate["band"]["high"]
        yield set(map(len, edges)) == {len(channels)}, "the gate's band must span the channels"
    else:
        yield not about.keys() & {"spectra", "others"}, "a model of spectra must have its gate"
    if kind != "counts":
        yield header["examples"], "the self-test must have examples"
        yield channels and len(set(channels)) == len(channels), "the channels must be distinct"
        yield isinstance(channels[0], str) or channels == sorted(channels), "the axis must rise"
    names = [part["name"] for part in header["constituents"]]
    yield _distinct(names), "each constituent must have its own name"
    for part in header["constituents"]:
        yield from _constituent(part, fitted=bool(gate))
    if "classifier" in header:
        yield from _classifier(header["classifier"])
    if "counts" in header:
        yield from _counts(header["counts"])


def _constituent(part: ConstituentPart, fitted: bool) -> Demands:
    name, record = part["name"], ConstituentRecord.__annotations__.keys() if fitted else set()
    yield part["validation"].keys() == record, f"the validation of {name} must be whole"
    guarded = part["spread_limit"] or part.keys() & DISTURBANCES.keys()
    yield part["spread"] or not guarded, f"{name} must have a spread"
    ends = [end for key in (part["spec"], part["warn"], part["range"]) for end in key or () if end]
    steps = [end * 10.0 ** part["decimals"] for end in [*ends, part["half_width"] or 0]]
    yield all(map(math.isfinite, steps)), f"the limits of {name} must be small enough to show"


def _classifier(part: ClassifierPart) -> Demands:
    classes, accept, record = part["classes"], part["accept"], part["validation"]
    yield _distinct([part["name"], PROBABILITY]), "the classifier must have its own name"
    yield len(classes) > 1 and _distinct(classes), "there must be two or more distinct classes"
    yield accept is None or (accept and set(accept) <= set(classes)), "accept must name classes"
    lists: list[Sized] = [record["confusion"], *record["confusion"], record["auc"], record["slip"]]
    yield set(map(len, lists)) == {len(classes)}, "each class must have a record"
    if likeness := part.get("likeness"):
        depths = likeness["depths"]
        lists = [likeness["locations"], *(each["counts"] for each in depths)]
        yield set(map(len, lists)) == {len(classes)}, "each class must have a likeness"
        widths = set(map(len, [likeness["scale"], *likeness["locations"]]))
        yield widths == {len(depths)}, "each depth must have its location and scale"
        whole = all(sum(each["counts"]) == len(each["references"]) for each in depths)
        yield whole, "each reference must have its class"


def _line(part: LinePart) -> Demands:
    yield part["band"][0] <= 1 <= part["band"][1], "the line's band must hold its mean rate"
    for sums, sign in ((part["rise"], 1), (part["fall"], -1)):
        yield sums.shape[1] == 3 and np.all(sums[:, 1:] > 0), "a sum must have a ratio and a limit"
        windows = sums[:, 0].tolist()
        rising = sorted({int(window) for window in windows if window >= 1})
        ordered = rising and rising + [0] * windows.count(0) == windows
        yield ordered, "the sums must have ever longer windows, and then none"
        sided = all(sign * (ratio - 1) > 0 for _, ratio, _ in sums)
        yield sided, "a rise must have a ratio above 1, and a fall below"


def _counts(part: CountsPart) -> Demands:
    """The demands on a count model, whose short self-test cannot vouch for the later splines."""
    mean, covariance, length = part["mean"], part["covariance"], part["length"]
    yield len(part["example"]["counts"]), "the self-test must have counts"
    tests = part.keys() & {"line", "sum_limit", "burst_limit"}
    yield tests in ({"line"}, {"sum_limit", "burst_limit"}), "the counts must have one test"
    if "line" in part:
        yield from _line(part["line"])
    yield 4 <= len(mean) <= 100, "the mean must have 4 to 100 splines"
    yield covariance.shape == 2 * mean.shape, "the covariance must match the mean"
    variances = np.linalg.eigvalsh(covariance)
    rounding = 1e-9 * variances[-1]
    sound = np.abs(covariance - covariance.T).max() <= rounding and variances[0] >= -rounding
    yield sound, "the covariance must be symmetric, with no negative variance"
    splines = (spline_weights(position, length, len(mean)) for position in range(length))
    rates = (mean[first : first + 4] @ heights for first, heights in splines)
    yield mean.min() > 0 or min(rates) > 0, "the mean rate must be above 0"


def _header(file: BinaryIO) -> Header:
    """The header with numpy's arrays in place."""
    file.seek(0)
    header_bytes, array_bytes = struct.unpack(PREAMBLE, file.read(PREAMBLE_BYTES))[2:]
    if header_bytes > MOST_HEADER_BYTES:
        raise ValueError("it is past the limit of 32 MB")
    level = [plain := parse(file)]
    for _ in range(MOST_NESTED):
        inner = (node.values() if isinstance(node, dict) else node for node in level)
        level = [item for items in inner for item in items if isinstance(item, dict | list)]
    if level:
        raise ValueError(f"it is nested more than {MOST_NESTED} deep")
    table = checked(list[tuple[Literal["d", "f", "i"], _Shape]], plain.pop("arrays"), "arrays")
    if sum(struct.calcsize(code) * math.prod(shape) for code, shape in table) != array_bytes:
        raise ValueError("the arrays must fill their part of the file")
    arrays = [DEFAULT_OPS.unpack(file, code, shape) for code, shape in table]
    if not all(np.isfinite(array).all() for array in arrays):
        raise ValueError("the arrays must hold finite numbers")
    header = checked(Header, with_arrays(plain, arrays), "header")
    for holds, demand in _whole(header):
        if not holds:
            raise ValueError(demand)
    for row in header["about"]["left_out"]:
        codes = (
            code for start, code in _RELEASED_REASONS.items() if row["reason"].startswith(start)
        )
        row.setdefault("code", next(codes))
    return header


def checked_model(file: BinaryIO, digest: str, build: Callable[[Header, str, Ops], Model]) -> Model:
    """The model in a file, on numpy. A ValueError says what is wrong with its header."""
    try:
        model = build(_header(file), digest, DEFAULT_OPS)
        # Arrays that do not fit together show when the examples are scored as a batch.
        if examples := model.header["examples"]:
            found = measure_rows(model, [example["reading"] for example in examples])
            if found.shape != np.shape([example["numbers"] for example in examples]):
                raise ValueError("the self-test must have a number for each that the model gives")
    except (AtlineError, RecursionError) as error:
        raise ValueError(error) from None
    return model
