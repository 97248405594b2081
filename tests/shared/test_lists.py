import pytest

from atline_shared.errors import AtlineError, Option, worded
from atline_shared.lists import by_name, items


def test_commas_and_repeats_mean_the_same():
    assert by_name(["fat=1, water = 2"]) == by_name(["fat=1", "water=2"])
    assert by_name(["0.5,fat=1:2"]) == {"": "0.5", "fat": "1:2"}
    assert items(["fat, water", "ash"]) == ["fat", "water", "ash"]


def test_a_decimal_comma_never_makes_two_values():
    assert by_name(["fat=0,5,water=2"]) == {"fat": "0,5", "water": "2"}
    assert by_name(["0,5"]) == {"": "0,5"}


@pytest.mark.parametrize("texts", [["fat=1,Fat=2"], ["fat=1", "fat=1"], ["1", "2"]])
def test_a_name_given_twice_is_refused(texts):
    with pytest.raises(AtlineError, match="twice"):
        by_name(texts)


def test_an_error_leaves_the_spelling_of_its_options_to_the_front_end():
    error = AtlineError("add ", Option("method", "cls"), " or ", Option("pure"))
    assert str(error) == "add method='cls' or `pure`"
    assert worded(error.args, lambda option: option.keyword.upper()) == "add METHOD or PURE"
