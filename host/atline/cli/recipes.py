"""The flags of a method's settings, made from their declarations."""

from collections.abc import Callable

import click

from atline.cli.lists import Command
from atline.preparation.settings import Recipe


def flags_of(recipe: type[Recipe], *only: str) -> Callable[[Command], Command]:
    """A flag for each setting. One that is not given arrives as None, and the recipe checks it."""

    def with_flags(command: Command) -> Command:
        for name in reversed(only or recipe.declared()):
            setting = recipe.declared()[name]
            users = f" For {', '.join(setting.methods)}." if setting.methods else ""
            default = "" if setting.default is None else f"  [default: {setting.default}]"
            command = click.option(
                "--" + name.replace("_", "-"),
                type=click.Choice(setting.choices, False) if setting.choices else setting.kind,
                metavar=setting.metavar,
                help=setting.help + users + default,
            )(command)
        return command

    return with_flags
