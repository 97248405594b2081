"""The products that a device holds, and the requests that change them.

A request only gives a `Change`. It takes effect when its note is in the journal, or not at all.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from atline_device.analyser.defining import (
    among,
    by_constituent,
    check_sample,
    check_source,
    defined,
)
from atline_device.control.requests import (
    ADJUST,
    DEFINE,
    INSTALL,
    PREVIEW,
    ROLLBACK,
    SELECT,
    Request,
)
from atline_device.core import basis
from atline_device.core.check_source import WholeCounter
from atline_device.core.events import Note
from atline_device.core.product import Product
from atline_device.core.records import Adjustment
from atline_device.core.settings import Settings
from atline_device.journal import Reader
from atline_device.journal.export import adjustment_text
from atline_device.journal.losses import Unproven
from atline_shared import AtlineError, Model, load_model


class ModelFile(NamedTuple):
    model: Model
    content: bytes

    @classmethod
    def load(cls, path: str | Path) -> "ModelFile":
        model = load_model(path)
        content = Path(path).read_bytes()
        if content[-32:].hex() != model.digest:
            raise AtlineError(f"{path} changed while it was being read. Try again.")
        return cls(model, content)

    @classmethod
    def stored(cls, journal: Reader, digest: str) -> "ModelFile":
        return cls(journal.model(digest), journal.model_file(digest) or b"")


class Install(NamedTuple):
    product: str
    model: str
    displaced: str | None  # The product that was selected before.


class Shelf(NamedTuple):
    """Every install that has not been rolled back, oldest first, and the product selected."""

    installs: tuple[Install, ...] = ()
    selected: str | None = None

    def models(self) -> dict[str, str]:
        return {install.product: install.model for install in self.installs}

    def plus(self, name: str, digest: str, select: bool = True) -> "Shelf":
        new = [] if self.models().get(name) == digest else [Install(name, digest, self.selected)]
        return Shelf((*self.installs, *new), name if select else self.selected)


class Change(NamedTuple):
    note: Note
    shelf: Shelf
    product: Product | None  # The one that it concerns, which must suit the instrument.
    file: ModelFile | None = None


class Products:
    def __init__(self, journal: Reader, settings: Settings, given: ModelFile | None) -> None:
        """A model that is `given` is selected, but stays so only once a change records it."""
        self._journal, self._settings, self._given = journal, settings, given
        self.shelf = Shelf()
        for note, _ in journal.latest_notes([INSTALL, ROLLBACK, SELECT]):
            installs = tuple(map(Install._make, note.detail["installs"]))
            self.shelf = Shelf(installs, note.detail["selected"])
        self._adjustments = _adjustments(note for note, _ in journal.every_note(ADJUST))
        if given:
            self.shelf = self.shelf.plus(self._name_of(given.model), given.model.digest)

    def selected(self) -> Product | None:
        return self._product(self.shelf, self.shelf.selected) if self.shelf.selected else None

    def propose(self, request: Request, counter: bool = False) -> Change:
        if counter and request.command == DEFINE:
            return Change(defined(WholeCounter.name, check_source(request)), self.shelf, None)
        proposers = {INSTALL: self._install, ROLLBACK: self._rollback, SELECT: self._select}
        proposers |= {ADJUST: self._adjust, PREVIEW: self._adjust, DEFINE: self._define}
        return proposers[request.command](request)

    def accept(self, change: Change) -> None:
        self.shelf = change.shelf
        if change.note.kind == ADJUST:
            self._adjustments |= _adjustments([change.note])

    def named(self, request: Request) -> Product:
        """The product that a request names, or else the one that is selected."""
        return self._product(self.shelf, self._named(request))

    def _name_of(self, model: Model) -> str:
        """The product that a run's own model is for. One file may be installed for several."""
        names = [name for name, digest in self.shelf.models().items() if digest == model.digest]
        if self.shelf.selected in names:
            return self.shelf.selected
        if len(names) > 1:
            raise AtlineError(
                f"that model is installed for {' and '.join(names)}, whose adjustments may "
                "differ. Select one with `atline-device product`, and leave --model out."
            )
        return names[0] if names else self._spelt(model.product)

    def _spelt(self, name: str) -> str:
        return next(
            (each for each in self.shelf.models() if each.casefold() == name.casefold()), name
        )

    def _product(self, shelf: Shelf, name: str, model: Model | None = None) -> Product:
        digest = shelf.models()[name]
        if self._given and self._given.model.digest == digest:
            model = self._given.model
        adjustment = self._adjustments.get((name, digest))
        product = Product(self._settings, model or self._journal.model(digest), name, adjustment)
        basis.vet(self._settings, product, shelf.models())
        return product

    def _named(self, request: Request) -> str:
        name, held = request.product or self.shelf.selected, self.shelf.models()
        if not held:
            raise AtlineError("no product is installed. Use `atline-device install M.atl`.")
        return among(name or "", held, "product")

    def _install(self, request: Request) -> Change:
        file = ModelFile.load(request.path)
        name, held = self._spelt(request.product or file.model.product), self.shelf.models()
        digest = file.model.digest
        shelf = self.shelf.plus(name, digest, not request.standby)
        message = f"installed model {digest[:12]} for {name}"
        if name not in held:
            message += ", a new product"
        elif held[name] != digest:
            message += f", in place of {held[name][:12]}"
        product = self._product(shelf, name, file.model)
        if product.adjustment:
            message += f", with its earlier adjustment: {adjustment_text(product.adjustment)}"
        return Change(_note(INSTALL, message, shelf), shelf, product, file)

    def _rollback(self, request: Request) -> Change:
        name, installs = self._named(request), list(self.shelf.installs)
        undone = installs.pop(max(i for i, each in enumerate(installs) if each.product == name))
        shelf = Shelf(tuple(installs), self.shelf.selected)
        if name in shelf.models():
            message = f"{name} is back on model {shelf.models()[name][:12]}"
        elif undone.displaced and undone.displaced in shelf.models():
            message = f"{name} had no earlier model, and is removed"
            if shelf.selected == name:
                shelf = Shelf(shelf.installs, undone.displaced)
                message += f". Samples are now judged as {undone.displaced}, by its limits"
            name = undone.displaced
        else:
            raise AtlineError(f"{name} has no earlier model. Install another, or select none.")
        return Change(_note(ROLLBACK, message, shelf), shelf, self._product(shelf, name))

    def _select(self, request: Request) -> Change:
        if request.product == "":
            raise AtlineError("name the product, or give null for none.")
        name = None if request.product is None else self._named(request)
        shelf = Shelf(self.shelf.installs, name)
        product = self._product(shelf, name) if name else None
        return Change(_note(SELECT, f"selected {name or 'no product'}", shelf), shelf, product)

    def _adjust(self, request: Request) -> Change:
        product = self.named(request)
        known = {each.name: each for each in product.model.constituents}
        biases, slopes = (by_constituent(each, known) for each in (request.bias, request.slope))
        reason = request.reason
        if not (reason and (biases or slopes)):
            raise AtlineError("give a --bias or a --slope, and the --reason for it.")
        adjustment, words = dict(product.adjustment), []
        if Unproven.of(self._journal.state()).covers(product.name, product.model.digest):
            adjustment = {}
        for name in {**biases, **slopes}:
            slope, bias = slopes.get(name, 1.0), biases.get(name, 0.0)
            low, high = known[name].range or (-float("inf"), float("inf"))
            if abs((slope - 1) * (low + high) / 2 + bias) > high - low:
                raise AtlineError(
                    f"that would move {name} by more than its whole calibrated range, "
                    f"{low:.4g} to {high:.4g}. Check the number, or calibrate again."
                )
            adjustment[name] = {"slope": slope, "bias": bias}
            if (slope, bias) == (1, 0):
                del adjustment[name]
            words.append(f"{name} has slope {slope:g} and bias {bias:+g}")
        dropped = sorted(product.adjustment.keys() - {*adjustment, *biases, *slopes})
        words += [f"{name} is no longer adjusted, after the damage" for name in dropped]
        product.adjustment = adjustment
        message = f"adjusted {product.name}: {'; '.join(words)}. Reason: {reason}"
        detail = {"adjustment": adjustment, "reason": reason, "product": product.name}
        return Change(Note(ADJUST, message, detail, product.model.digest), self.shelf, product)

    def _define(self, request: Request) -> Change:
        product = self.named(request)
        return Change(defined(product.name, check_sample(request, product)), self.shelf, product)


def _adjustments(notes: Iterable[Note]) -> dict[tuple[str, str], Adjustment]:
    """The adjustments that these notes leave in force, by product and model."""
    found: dict[tuple[str, str], Adjustment] = {}
    for note in notes:
        name, adjustment = note.detail.get("product"), note.detail["adjustment"]
        if name is None:
            # atline 0.1.0 pooled the adjustments of a model's products. Only its message says
            # which product was meant, and which constituents.
            stated = note.message.removeprefix("adjusted ").removesuffix(note.detail["reason"])
            name, _, changes = stated.removesuffix(". Reason: ").rpartition(": ")
            meant = {change.rpartition(" has slope ")[0] for change in changes.split("; ")}
            kept = {c: a for c, a in found.get((name, note.subject), {}).items() if c not in meant}
            adjustment = kept | {c: a for c, a in adjustment.items() if c in meant}
        found[name, note.subject] = adjustment
    return found


def _note(kind: str, message: str, shelf: Shelf) -> Note:
    return Note(kind, message, shelf._asdict())
