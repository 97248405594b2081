"""Finding a model's channels among those of a table or an instrument."""

from atline_shared.errors import ChannelError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

# It is a judgement: filter photometers have up to about 20 channels, and spectrometers far more.
FEWEST_CURVE_CHANNELS = 30


def label(channel: "float | str") -> str:
    return channel if isinstance(channel, str) else f"{channel:.7g}"


def describe(channels: "Sequence[Any]", unit: str = "") -> str:
    labels = [label(channel) for channel in channels]
    if len(labels) > 8:
        labels = labels[:3] + ["..."] + labels[-2:]
    return (", ".join(labels) + " " + unit).strip()


def _by_name(wanted: "Sequence[Any]", offered: "Sequence[Any]") -> "list[int | None]":
    places = {label(name).lower(): place for place, name in enumerate(offered)}
    return [places.get(label(name).lower()) for name in wanted]


def _by_wavelength(
    wanted: "Sequence[float]", offered: "Sequence[float]", tolerance: float
) -> "list[int | None]":
    rising = sorted([(channel, place) for place, channel in enumerate(offered)])
    places: list[int | None] = []
    at = 0
    for channel in wanted:  # Rising too, so one pass finds every nearest neighbour.
        while at + 1 < len(rising) and rising[at + 1][0] - channel <= channel - rising[at][0]:
            at += 1
        places.append(rising[at][1] if abs(rising[at][0] - channel) <= tolerance else None)
    return places


def match_channels(
    wanted: "Sequence[Any]", unit: str, tolerance: float, offered: "Sequence[Any]", their_unit: str
) -> "list[int]":
    """The place in `offered` of each wanted channel, by wavelength or name, never by position."""
    if unit and their_unit and unit != their_unit:
        raise ChannelError(f"the model's axis is in {unit}, but these readings are in {their_unit}")
    named = not len(offered) or isinstance(wanted[0], str) or isinstance(offered[0], str)
    places = _by_name(wanted, offered) if named else _by_wavelength(wanted, offered, tolerance)
    missing = [channel for channel, place in zip(wanted, places) if place is None]
    if missing:
        within = "" if named else f" (to within {tolerance:.2g})"
        raise ChannelError(
            f"{len(missing)} of the model's {len(wanted)} channels are missing{within}: "
            + f"{describe(missing, unit)}. The readings have {describe(offered, their_unit)}. "
            + "Use a model that was made for this instrument"
        )
    return [place for place in places if place is not None]
