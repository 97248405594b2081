"""The one loader of options, for the run, for `serve` and for `bundle`."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from atline_device.core.options import Declaration, parsed, text
from atline_shared import AtlineError

TABLES = ("serve", "bundle")  # Each is named after the command that reads it.


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def path(value: object) -> Path:
    return Path(text(value)).expanduser()


class Source(NamedTuple):
    """A command's flags, and one table of its TOML file."""

    flags: Mapping[str, object]
    file: Path | None
    table: Mapping[str, object]
    place: str  # This is how a message names the table.

    @classmethod
    def read(cls, flags: Mapping[str, object], file: Path | None) -> "Source":
        if file is None:
            return cls(flags, None, {}, "")
        import tomllib  # This and difflib would slow each start that does not need them.

        try:
            table = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        except OSError as error:
            cause = f"cannot read it ({error.strerror}). Check --config."
        except (ValueError, RecursionError) as error:
            cause = f"{error}. Save it as TOML in UTF-8, with text in quotes."
        else:
            return cls(flags, file, _plain_keys(table, f"{file}:"), f"{file}:")
        raise AtlineError(f"{file}: {cause}")

    def section(self, name: str) -> "Source":
        table, place = self.table.get(name, {}), f"{self.place} [{name}]"
        if not isinstance(table, dict):
            raise AtlineError(f"{self.place} {name} is a table. Write [{name}] above its options.")
        return Source(self.flags, self.file, _plain_keys(table, place), place)

    def given(
        self, options: Mapping[str, Declaration], tables: tuple[str, ...] = ()
    ) -> dict[str, object]:
        """The checked value of each option that is set. A path in the file is relative to it."""
        given = {}
        for name, value in self.table.items():
            if name in tables:
                self.section(name)
            elif name in options:
                given[name] = value = parsed(options[name].parse, value, f"{self.place} {name}")
                if isinstance(value, Path) and self.file:
                    given[name] = self.file.parent / value
            else:
                import difflib

                near = difflib.get_close_matches(name, [*options, *tables], 1)
                advice = f"Did you mean {near[0]}?" if near else "--help lists them."
                raise AtlineError(f"{self.place} there is no option {name!r}. {advice}")
        for name, option in options.items():
            if self.flags.get(name) is not None:
                given[name] = parsed(option.parse, self.flags[name], flag(name))
        return given


def _plain_keys(table: Mapping[str, object], place: str) -> dict[str, object]:
    plain: dict[str, object] = {}
    for key, value in table.items():
        if (name := key.lower().replace("-", "_")) in plain:
            raise AtlineError(f"{place} {name} is set twice. Keep one.")
        plain[name] = value
    return plain
