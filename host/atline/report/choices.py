"""The settings that a method arrived at, in words."""

from atline.report.blocks import Json
from atline_shared.channels import describe


def choices_in_words(chosen: Json) -> str:
    return ", ".join(
        f"{name.replace('_', ' ')} {describe(value) if isinstance(value, list) else value}"
        for name, value in chosen.items()
        if value and value != "none"
    )
