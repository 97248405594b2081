"""The commands that install, choose, adjust and check a product."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from atline_device import control, journal
from atline_device.analyser.products import ModelFile, Products
from atline_device.cli import display
from atline_device.cli.commands import Declare, argument, command, live_status, reaching
from atline_device.config.run import Config
from atline_device.control.requests import ADJUST, DEFINE, INSTALL, PREVIEW, ROLLBACK, SELECT
from atline_device.core.events import CHECK
from atline_device.core.settings import Settings
from atline_shared import AtlineError
from atline_shared.lists import by_name
from atline_shared.text import tell
from atline_shared.verdicts import PASS

_PRODUCT = argument("--product", metavar="NAME", help="default: the one selected")


def _list(flag: str, summary: str) -> Declare:
    return argument(flag, action="append", default=[], metavar="fat=X,water=Y", help=summary)


def _signed(config: Config) -> dict[str, object]:
    """Only the flag signs a change. The TOML file's operator is whoever is on shift."""
    return {"operator": config.source.flags["operator"]}


def _change(config: Config, request: Mapping[str, object]) -> None:
    with reaching(config, measuring=False) as ask:
        display.answer(ask(request), config)


@command(
    "M.atl",
    argument("file", type=Path, metavar="M.atl", help="the model"),
    argument("--product", metavar="NAME", help="default: the model's own"),
    argument("--standby", action="store_true", help="do not select its product"),
)
def install(config: Config, given: Namespace) -> None:
    """Check a model, keep it and switch to it."""
    content = ModelFile.load(given.file).content
    request = {"command": INSTALL, "product": given.product, "standby": given.standby}
    with reaching(config, measuring=False) as ask, _beside_journal(config, content) as path:
        display.answer(ask(request | _signed(config) | {"path": str(path)}), config)


@contextmanager
def _beside_journal(config: Config, content: bytes) -> Iterator[Path]:
    """A copy of the model in the data folder, as a service may see nothing else."""
    path = config.folder.absolute() / f"incoming-{os.getpid()}.atl"
    try:
        try:
            path.write_bytes(content)
            path.chmod(0o644)
        except OSError as error:
            raise AtlineError(f"{path.parent}: cannot write there ({error.strerror}).") from None
        yield path
    finally:
        path.unlink(missing_ok=True)


@command("", _PRODUCT)
def rollback(config: Config, given: Namespace) -> None:
    """Undo a product's last install."""
    _change(config, {"command": ROLLBACK, "product": given.product} | _signed(config))


def _one_or_none(parser: ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("product", nargs="?", metavar="NAME", help="the product to select")
    choice.add_argument("--none", action="store_true", help="collect readings with no model")


@command("[NAME | --none]", _one_or_none)
def product(config: Config, given: Namespace) -> None:
    """List the products, or select one."""
    if given.product or given.none:
        _change(config, {"command": SELECT, "product": given.product})
        return
    with journal.following(config.folder) as reader:
        shelf = Products(reader, Settings(), None).shelf
    products, selected = shelf.models(), shelf.selected
    with suppress(control.NotRunning):  # A run may have been given a model of its own.
        live = live_status(config)
        products = {each["name"]: each["model"] for each in live["products"]}
        selected = live["product"]["name"] if live["product"] else None
    listing = {"products": products, "selected": selected}
    display.show(listing, display.product_lines(products, selected), config)


@command(
    "--bias fat=X --reason TEXT",
    _list("--bias", "the whole bias, which replaces any earlier bias and slope"),
    _list("--slope", "default 1"),
    argument("--dry-run", action="store_true", help="only show what it would change"),
    argument("--reason", metavar="TEXT", help="for the journal"),
    _PRODUCT,
)
def adjust(config: Config, given: Namespace) -> None:
    """Show slope × prediction + bias from now on."""
    request = {"command": ADJUST, "product": given.product}
    request["reason"] = given.reason or "a dry run" * given.dry_run
    request |= {"bias": by_name(given.bias), "slope": by_name(given.slope), **_signed(config)}
    with reaching(config, measuring=False) as ask:
        found = ask(request | {"command": PREVIEW})["preview"]
        if given.dry_run:
            display.show(found, [*display.preview_lines(found), "Nothing was changed."], config)
            return
        for line in display.preview_lines(found):
            tell(line)
        if found["check_then"] == "failed" != found["check_now"] and sys.stdin.isatty():
            tell("Measuring would stop until that is put right. Type yes to adjust anyway.")
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                raise AtlineError("nothing was changed.")
        display.answer(ask(request), config)


@command(
    "[set]",
    argument("set", nargs="?", choices=["set"], help="set it, with the options below"),
    argument("--sample", metavar="NAME", help="what it is called"),
    _list("--value", "what it is known to hold"),
    _list("--warning", "how far off a check may be (default: the 95%% interval)"),
    _list("--action", "how far off it fails (default 1.5 times the warning limit)"),
    argument("--hours", metavar="HOURS", help="how long a pass holds (default 8)"),
    _PRODUCT,
)
def check_sample(config: Config, given: Namespace) -> int:
    """Measure or set the check sample."""
    sample = {key: getattr(given, key) for key in ("product", "sample", "hours")}
    sample |= {key: by_name(getattr(given, key)) for key in ("warning", "action")}
    sample = {k: v for k, v in (sample | {"values": by_name(given.value)}).items() if v}
    if given.set:
        _change(config, {"command": DEFINE, **sample, **_signed(config)})
        return 0
    if sample:
        raise AtlineError("those options describe the check sample. Use `check-sample set`.")
    with reaching(config, with_product=True) as ask:
        while True:
            display.answer(reply := ask({"command": CHECK}), config)
            if "result" in reply:
                return int(reply["result"]["verdict"] != PASS)
            display.await_enter("Repack the check sample", "Give a line of input for each repack.")
