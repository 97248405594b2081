"""The options of a run, which every command may read from the same file."""

from pathlib import Path

from atline_device.config.instruments import find
from atline_device.config.source import TABLES, Source, flag, path
from atline_device.core.assay import LIMITS
from atline_device.core.driver import COUNTS, INTENSITY
from atline_device.core.drivers import BUILT_IN, driver_class
from atline_device.core.options import Declaration, Options, declared, number, option, switch, text
from atline_device.core.settings import (
    ForAny,
    ForCounters,
    ForIntensities,
    ForPhotometers,
    Settings,
)
from atline_shared import AtlineError


class Config(Options):
    """The options that only a Pi or a PC has, and the way to the portable `settings`."""

    port = option("", text, "PORT", "a serial port, or a URL such as socket://HOST:PORT")
    baud = option(0, number(50, 10**7, True), "N", "the line's speed, if not the usual one")
    data: Path | None = option(None, path, "DIR", "the folder for the journal")
    model: Path | None = option(None, path, "M.atl", "without one, readings are only stored")
    count = option(0, number(1, 2**31 - 1, True), "N", "stop after N results, faults included")
    names = option("", text, "SOURCE", "take sample names from stdin, or a barcode reader's port")
    operator = option("", text, "NAME", "who is at the analyser")
    json = option(False, switch, "", "print JSON, one object a line")

    def __init__(self, source: Source) -> None:
        self.source, self.instrument = source, instrument_in(source)
        self._groups = groups(self.instrument)
        options = {name: each for group in self._groups.values() for name, each in group.items()}
        self._chosen = source.given(options, TABLES)
        super().__init__(**{n: self._chosen.pop(n) for n in declared(Config) if n in self._chosen})

    @property
    def folder(self) -> Path:
        if self.data is None:
            raise _missing("data")
        return self.data

    @property
    def url(self) -> str:
        if not self.port:
            raise _missing("port")
        return self.port

    def settings(self, instrument: str = "") -> Settings:
        """What the portable core needs. An option that would have no effect is an error."""
        if not (instrument := instrument or self.instrument):
            raise _missing("instrument")
        settings = Settings(**self._chosen | {"instrument": instrument})
        driver = driver_class(instrument)
        quantity = driver.gives(settings)
        kinds: list[type] = [ForAny, driver, ForCounters if quantity == COUNTS else ForPhotometers]
        kinds += [ForIntensities] if quantity == INTENSITY else []
        for name in self._chosen.keys() - {name for kind in kinds for name in declared(kind)}:
            title = next(title for title, group in self._groups.items() if name in group)
            raise AtlineError(
                f"{name} is for {title}, and does nothing for this {instrument}. Leave it out."
            )
        _check_counting(settings)
        for name in ("moisture", "limits_on", "lab_basis"):
            if settings.moisture_basis is None and name in self._chosen:
                raise AtlineError(f"{name} needs a basis to convert to. Give --moisture-basis too.")
        return settings


def _check_counting(settings: Settings) -> None:
    limits = [option for option, _ in LIMITS if option in settings.chosen]
    if len(limits) > 1:
        raise AtlineError(f"a counter has one limit. Keep {flag(limits[0])} or {flag(limits[1])}.")
    needs = {"background_seconds": ["background"], "efficiency_percent": ["efficiency"]}
    if settings.trigger == "continuous":  # Only between samples can these be measured.
        net, activity = ["background"], ["background", "efficiency"]
        needs |= {"limit_net": net, "efficiency": net, "limit_bq": activity, "mass_kg": activity}
        needs["limit_bq_kg"] = [*activity, "mass_kg"]
    for name in sorted(needs.keys() & settings.chosen.keys()):
        for other in [other for other in needs[name] if other not in settings.chosen]:
            screening = ", or screen samples with --trigger command" * name.startswith("limit")
            raise AtlineError(f"{name} needs {other}. Give {flag(other)} too{screening}.")


def instrument_in(source: Source) -> str:
    """The instrument, which must be known before the other options, as it adds its own."""
    if name := source.flags.get("instrument"):
        return find(str(name), Path())
    name = source.table.get("instrument")
    return find(str(name), source.file.parent) if name and source.file else ""


def groups(instrument: str) -> dict[str, dict[str, Declaration]]:
    """Every option, under the instruments that it applies to."""
    found = {
        "any instrument": declared(ForAny) | declared(Config),
        "photometers": declared(ForPhotometers),
        "photometers that give intensities": declared(ForIntensities),
        "counters": declared(ForCounters),
    }
    drivers = {name: declared(driver_class(name)) for name in (instrument, *BUILT_IN) if name}
    for name in drivers.get(instrument, {}).keys() & (declared(Settings) | declared(Config)):
        raise AtlineError(f"{instrument} declares the option {name}, which is taken. Rename it.")
    # Where two drivers use one name, the instrument that was asked for has it.
    options = {name: each for own in reversed(drivers.values()) for name, each in own.items()}
    for own in drivers.values():
        for name in own:
            users = [user for user, its in drivers.items() if its.get(name) is options[name]]
            found.setdefault(" and ".join(users), {})[name] = options[name]
    return found


def _missing(name: str) -> AtlineError:
    return AtlineError(f"give {flag(name)}, or a --config file that sets {name}.")
