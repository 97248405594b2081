"""Column names: what a header says, and which header a typed name means."""

import re
import unicodedata
from collections.abc import Iterable

from atline_shared import AtlineError

_WITH_UNIT = re.compile(r"([^(\[]+?)\s*[(\[]([^()\[\]]*)[)\]]|(.*[^\s,/_])[\s,/_]{0,3}(%)")
_SAMPLE = re.compile(r"sample ?(id|name|no\.?|number|code|#)?")


def split_unit(header: str) -> tuple[str, str]:
    """A header's name and unit. `Fat (%)`, `Fat [%]` and `Fat %` all give ("Fat", "%")."""
    match = _WITH_UNIT.fullmatch(header)
    return (match[1] or match[3], (match[2] or match[4] or "").strip()) if match else (header, "")


def folded(name: str) -> str:
    """A name in lower case, with single spaces for its spaces and underscores."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def names_samples(header: str) -> bool:
    """Whether a header is `sample`, or a spelling of it such as `Sample ID`."""
    return bool(_SAMPLE.fullmatch(folded(split_unit(header)[0])))


def matching(name: str, headers: Iterable[str]) -> list[str]:
    """The headers that a name means. A closer spelling shuts out the looser ones."""
    if not isinstance(name, str):
        raise AtlineError(f"a column is named by text, not by {name!r}")
    headers, wanted = list(headers), folded(name)
    if name in headers:
        return [name]
    return (
        [header for header in headers if folded(header) == wanted]
        or [header for header in headers if folded(split_unit(header)[0]) == wanted]
        or [header for header in headers if folded(header) == folded(split_unit(name)[0])]
    )


def find(
    name: str, headers: Iterable[str], source: str, error: type[AtlineError] = AtlineError
) -> str:
    """The one header that a name means."""
    headers = list(headers)
    found = matching(name, headers)
    if len(found) > 1:
        raise error(f"{source}: {name!r} could be any of {quoted(found)}. Give the whole header.")
    if not found:
        remedy = f"Choose from {quoted(headers)}." if headers else "Add it beside the channels."
        raise error(f"{source}: there is no column {name!r}. {remedy}")
    return found[0]


def quoted(texts: Iterable[str], most: int = 20) -> str:
    """Distinct texts for a message, quoted so that none can act on a terminal."""
    distinct = list(dict.fromkeys(texts))
    shown = ", ".join(repr(text[:60]) for text in distinct[:most])
    return shown if len(distinct) <= most else f"{shown} and {len(distinct) - most} more"
