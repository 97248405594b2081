"""Every option, once: its flag, its key in the TOML file, and the values that it takes."""

import argparse
import difflib
import math
import re
import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from atline_device.core.ams import GAINS, LAMPS
from atline_device.core.instruments import INSTRUMENTS, is_counter
from atline_device.core.settings import Settings
from atline_shared import AtlineError

WEEK_S = 7 * 24 * 3600
Parse = Callable[[Any], Any]  # Takes a flag's text or a TOML value. Raises ValueError.


def number_from(low: float, high: float, whole: bool = False) -> Parse:
    def parse(value: Any) -> float:
        try:
            number = math.nan if isinstance(value, bool) else float(value)
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if not low <= number <= high or (whole and number % 1):
            raise ValueError(f"give a {'whole ' * whole}number from {low:.10g} to {high:.10g}")
        return int(number) if whole else number

    return parse


def _choice(*choices: Any) -> Parse:
    def parse(value: Any) -> Any:
        for choice in choices:
            if str(value).strip().lower() in (str(choice), f"{choice}.0"):
                return choice
        raise ValueError(f"choose from {', '.join(map(repr, choices))}")

    return parse


def _text(value: Any) -> str:
    if not isinstance(value, str) or not value or "\0" in value:
        raise ValueError("give some text, in quotes")
    return value


def _path(value: Any) -> Path:
    return Path(_text(value)).expanduser()


def _switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("give true or false")
    return value


def _basis(value: Any) -> float | dict[str, float]:
    if isinstance(value, dict):
        return {product: number_from(0, 99)(basis) for product, basis in value.items()}
    return 0.0 if str(value).lower() == "dry" else float(number_from(0, 99)(value))


def _request(value: Any) -> str:
    return _text(value).replace("\\r", "\r").replace("\\n", "\n")


def _words(value: Any) -> list[str]:
    items = value if isinstance(value, list) else str(value).split(",")
    words = [str(item).strip() for item in items]
    if not words or not all(words):
        raise ValueError("give a list with no empty item")
    return words


def _channels(value: Any) -> list[float] | list[str]:
    words = _words(value)
    numeric = all(re.fullmatch(r"\d+\.?\d*", word) for word in words)
    channels: list[float] | list[str] = [float(word) for word in words] if numeric else words
    if len(set(channels)) < len(channels):
        raise ValueError("give each channel once")
    return channels


def _lamps(value: Any) -> str:
    chosen = set(map(_choice(*LAMPS), re.split("[+,]", _text(value))))
    return "+".join(name for name in LAMPS if name in chosen)


class Option(NamedTuple):
    parse: Parse
    metavar: str
    help: str


# Grouped by the instruments that they apply to.
GROUPS: dict[str, dict[str, Option]] = {
    "any instrument": {
        "instrument": Option(_choice(*INSTRUMENTS), "NAME", ", ".join(INSTRUMENTS)),
        "port": Option(_text, "PORT", "a serial port, or a URL such as socket://HOST:PORT"),
        "baud": Option(number_from(50, 10**7, True), "N", "the line's speed, if not the usual one"),
        "data": Option(_path, "DIR", "the folder for the journal"),
        "model": Option(_path, "M.atl", "without one, readings are stored but not judged"),
        "count": Option(
            number_from(1, 2**31 - 1, True), "N", "stop after N results, faults included"
        ),
        "interval": Option(
            number_from(0, WEEK_S), "SECONDS", "start to start, or the counting time"
        ),
        "trigger": Option(_choice("continuous", "command"), "MODE", "continuous, or on command"),
        "names": Option(
            _text, "SOURCE", "take sample names from stdin, or a barcode reader's port"
        ),
        "operator": Option(_text, "NAME", "who is at the analyser"),
        "json": Option(_switch, "", "print JSON, one object a line"),
    },
    "photometers": {
        "repacks": Option(number_from(1, 100, True), "N", "presentations to average"),
        "repack_limit": Option(
            number_from(1e-9, 1e9), "X", "the furthest from the repacks' median"
        ),
        "moisture_basis": Option(_basis, "PERCENT", "also give values at this moisture, or dry"),
        "moisture": Option(_text, "NAME", "the constituent, if not called moisture or water"),
        "limits_on": Option(_choice("as-is", "basis"), "KIND", "limits are as-is, or on the basis"),
    },
    "photometers that give intensities": {
        "reference_hours": Option(number_from(1e-4, 8760), "HOURS", "how long a reference holds"),
        "reference_scans": Option(number_from(1, 100, True), "N", "scans averaged for a reference"),
        "readout": Option(_choice("absorbance", "reflectance"), "KIND", "or reflectance"),
    },
    "as7265x and as726x": {
        "gain": Option(_choice(*GAINS), "X", "1, 3.7, 16 or 64"),
        "integration_ms": Option(number_from(28, 714), "MS", "from 28 to 714, in steps of 2.8"),
    },
    "as7265x": {"lamp": Option(_lamps, "LAMPS", "any of white, ir and uv, joined by +")},
    "as726x": {"chip": Option(_choice("as7262", "as7263"), "CHIP", "as7262 or as7263")},
    "printout": {
        "numbers": Option(
            _choice("absorbance", "intensity", "counts"), "KIND", "absorbance, intensity or counts"
        ),
        "channels": Option(_channels, "A,B", "wavelengths or names, in the order printed"),
        "unit": Option(_choice("nm", "cm-1"), "UNIT", "of the channels: nm or cm-1"),
        "pattern": Option(_text, "TEXT", "the line, with {values}, {sample}, {seconds}, {skip}"),
        "request": Option(_request, "TEXT", r"what makes it print, such as 'P\r\n'"),
        "decimal": Option(_choice(".", ","), "MARK", "the decimal mark"),
        "ignore": Option(_words, "A,B", "skip lines that start with these"),
        "full_scale": Option(number_from(1e-9, 1e30), "X", "a number this high is saturated"),
        "timeout": Option(number_from(0.1, WEEK_S), "SECONDS", "to wait for a line that is due"),
    },
    "counters": {
        "dead_time_us": Option(number_from(0, 1e4), "US", "the tube's dead time in microseconds"),
        "background": Option(number_from(0, 1e6), "RATE", "counts a second with no source"),
        "background_seconds": Option(number_from(1, 1e9), "SECONDS", "how long that was counted"),
        "alarm_rate": Option(number_from(1e-3, 1e9), "RATE", "alarm above so many counts a second"),
    },
}
TABLES = ("serve", "bundle")  # In the TOML file. Those commands check their own keys.
OPTIONS = {name: option for group in GROUPS.values() for name, option in group.items()}


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def add_flags(parser: argparse.ArgumentParser, names: Iterable[str] = OPTIONS) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE", help="a TOML file of options")
    for title, options in GROUPS.items():
        group = parser.add_argument_group(title)
        for name in (name for name in options if name in names):
            option, default = options[name], getattr(Settings, name, None)
            text = option.help + (f" (default {default})" if default else "")
            if option.parse is _switch:
                group.add_argument(_flag(name), action="store_true", default=None, help=text)
            else:
                group.add_argument(_flag(name), metavar=option.metavar, help=text)


class Options:
    """The TOML file, overridden by the flags. An option that is in neither is None."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._given = _read(arguments.config) if arguments.config else {}
        self.model_in_file = "model" in self._given
        for name in OPTIONS:
            if (value := getattr(arguments, name, None)) is not None:
                self._given[name] = _parsed(name, value, _flag(name))

    def get(self, name: str) -> Any:
        return self._given.get(name)

    def need(self, name: str) -> Any:
        if name not in self._given:
            raise AtlineError(f"give {_flag(name)}, or a --config file that sets {name}.")
        return self._given[name]

    def settings(self, instrument: str | None = None) -> Settings:
        """What the portable core needs. An option that would have no effect is an error."""
        settings = Settings(**{k: v for k, v in self._given.items() if hasattr(Settings, k)})
        settings.instrument = instrument or self.need("instrument")
        applying = _groups(settings)
        for title, options in GROUPS.items():
            for name in options.keys() & self._given if title not in applying else ():
                raise AtlineError(
                    f"{name} is for {title}, and does nothing for this {settings.instrument}. "
                    "Leave it out."
                )
        if settings.background_seconds and settings.background is None:
            raise AtlineError("background_seconds needs the rate itself. Give --background too.")
        if settings.moisture_basis is None and self._given.keys() & {"moisture", "limits_on"}:
            raise AtlineError("moisture and limits_on need a basis. Give --moisture-basis too.")
        if settings.channels and is_counter(settings):
            raise AtlineError("a counter prints one count, and has no channels. Leave them out.")
        return settings


def _groups(settings: Settings) -> set[str]:
    groups = {"any instrument", settings.instrument}
    groups.add("counters" if is_counter(settings) else "photometers")
    if settings.instrument in ("as7265x", "as726x"):
        groups |= {"as7265x and as726x", "photometers that give intensities"}
    if settings.numbers == "intensity":
        groups.add("photometers that give intensities")
    return groups


def _parsed(name: str, value: Any, place: str) -> Any:
    try:
        return OPTIONS[name].parse(value)
    except ValueError as error:
        raise AtlineError(f"{place} is {str(value)[:60]!r}: {error}.") from None


def _read(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise AtlineError(f"{path}: cannot read it ({error.strerror}). Check --config.") from None
    except (ValueError, RecursionError) as error:
        raise AtlineError(
            f"{path}: {error}. Save it as TOML in UTF-8, with text in quotes."
        ) from None
    given: dict[str, Any] = {}
    for key, value in table.items():
        name = key.lower().replace("-", "_")
        if name in TABLES:
            if not isinstance(value, dict):
                raise AtlineError(f"{path}: {key} is a table. Write [{name}] above its options.")
            given[name] = value
            continue
        if name not in OPTIONS:
            near = difflib.get_close_matches(name, [*OPTIONS, *TABLES], 1)
            advice = (
                f"Did you mean {near[0]}?" if near else "`atline-device run --help` lists them."
            )
            raise AtlineError(f"{path}: there is no option {key!r}. {advice}")
        if name in given:
            raise AtlineError(f"{path}: {name} is set twice. Keep one.")
        given[name] = _parsed(name, value, f"{path}: {key}")
        if isinstance(given[name], Path):
            given[name] = path.parent / given[name]
    return given
