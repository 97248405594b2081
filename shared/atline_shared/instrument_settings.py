"""An instrument's settings, such as its gain. A model holds only for those it was made with."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


def plain(setting: "float | str") -> "float | str":
    """A setting in the one spelling that compares. A spreadsheet may turn 16 into 16.0."""
    try:
        return float(setting)
    except ValueError:
        return str(setting).strip().lower()


def conflict(
    wanted: "Mapping[str, float | str]", actual: "Mapping[str, float | str]"
) -> "str | None":
    """The name of a setting that both sides state, and state differently."""
    for name in wanted:
        if name in actual and plain(actual[name]) != plain(wanted[name]):
            return name
    return None
