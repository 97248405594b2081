from typing import Annotated, Any, Literal, NotRequired, TypedDict

import pytest

from atline_shared import AtlineError
from atline_shared.shapes import between, checked


class Cup(TypedDict):
    depth_mm: Annotated[float, between(1, 50)]
    kind: Literal["cup"]


class Tray(TypedDict):
    holds: "list[Cup | Tray]"
    kind: Literal["tray"]
    limits: NotRequired[dict[str, tuple[float | None, float | None]]]


CUP = {"depth_mm": 5, "kind": "cup"}


def tray(*holds, **more):
    return {"kind": "tray", "holds": list(holds), **more}


def test_a_value_that_fits_comes_back_with_its_type_and_without_strange_keys():
    given = tray(CUP, tray(), limits={"fat": [None, 30]}, colour="red")
    assert checked(Tray, given, "it") == tray(CUP, tray(), limits={"fat": (None, 30)})
    assert checked(tuple[Any, ...], [1, "a"], "it") == (1, "a")


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([], "it must be an object"),
        ({"kind": "tray"}, "it.holds must be present"),
        (tray(CUP | {"depth_mm": 0}), "it.holds[0].depth_mm must be from 1 to 50"),
        (tray(CUP | {"depth_mm": True}), "it.holds[0].depth_mm must be a number"),
        (tray(CUP | {"depth_mm": float("nan")}), "it.holds[0].depth_mm must be a number"),
        (tray(CUP | {"depth_mm": 10**400}), "it.holds[0].depth_mm must be a number"),
        (tray(CUP, {"kind": "jar"}), "it.holds[1].kind must be 'cup' or 'tray', not 'jar'"),
        (tray(tray(3)), "it.holds[0].holds[0] must be an object"),
        (tray(limits={"fat": [1]}), "it.limits.fat must be a list of 2"),
        (tray(limits={"fat": [1, "2"]}), "it.limits.fat[1] must be a number or null"),
    ],
)
def test_a_misfit_is_named_by_its_place(value, message):
    with pytest.raises(AtlineError) as error:
        checked(Tray, value, "it")
    assert str(error.value) == message


def test_deep_nesting_is_refused():
    value = tray()
    for _ in range(5000):
        value = tray(value)
    with pytest.raises(AtlineError, match="nested too deeply"):
        checked(Tray, value, "it")
