"""When may product go on, and with what value? This is written from the manual, and imports
nothing of atline. It is told what was done, and which references the analyser said that it took.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

MINUTE, HOUR = 60_000, 3_600_000
SPEC, WARNING, ACTION = 30, 1, 2
# Absorbances at two wavelengths that matter, and each model's fat and water from them.
THINGS = {"lean": (0.40, 0.60), "rich": (0.52, 0.55), "cup": (0.44, 0.58), "white": (0, 0)}
MODELS = {"a": (-20, 100), "b": (-17.6, 95)}
WATER = 100


class When(NamedTuple):
    true_ms: int
    boot: int
    synchronised: bool


@dataclass
class Oracle:
    now: When
    started: When
    installs: list = field(default_factory=list)  # of (product, model, the product it displaced)
    selected: str | None = None
    biases: dict = field(default_factory=dict)  # by product and model
    defined: dict = field(default_factory=dict)  # (name, value, when), by product
    checks: dict = field(default_factory=dict)  # the last (model, name, value, raw fat)
    passes: dict = field(default_factory=dict)  # the last (model, name, value, when)
    warned: set = field(default_factory=set)
    failed: dict = field(default_factory=dict)  # the products that have passed since, by product
    dark: When | None = None
    white: tuple | None = None  # (what was in the beam, when)
    doubted: bool = False
    confirmed: bool = False  # the white was seen twice, as a model with no gate requires
    refusal: tuple | None = None  # (what was in the beam, when) of a white that was not taken
    packs: list = field(default_factory=list)  # of (kind, name, thing, when)
    last: tuple | None = None  # (fat, when) of a last result that may go on

    def model(self, product):
        return {name: model for name, model, _ in self.installs}.get(product)

    def within(self, then, life_ms):
        known = then.boot == self.started.boot or (then.synchronised and self.started.synchronised)
        return known and self.now.true_ms - then.true_ms < life_ms

    def referenced(self):
        both = self.dark and self.white and self.confirmed and not self.doubted
        return bool(both) and all(self.within(t, 8 * HOUR) for t in (self.dark, self.white[1]))

    def just_refused(self, thing):
        refusal = self.refusal
        return refusal and refusal[0] == thing and self.within(refusal[1], 5 * MINUTE)

    def raw_fat(self, thing):
        offset, gain = MODELS[self.model(self.selected)]
        return offset + gain * (THINGS[thing][0] - THINGS[self.white[0]][0])

    def adjusted(self, raw):
        return raw + self.biases.get((self.selected, self.model(self.selected)), 0)

    def off(self, raw, value):
        return abs(round(self.adjusted(raw), 2) - value) - 1e-6

    def check_state(self):
        product = self.selected
        if any(product not in cleared for cleared in self.failed.values()):
            return "failed"
        present = (self.model(product), *self.defined.get(product, (None,) * 3)[:2])
        last, passed = self.checks.get(product), self.passes.get(product)
        off = self.off(last[3], last[2]) if last and last[0] == present[0] else 0
        if off > ACTION:
            return "failed"
        checked = passed and passed[:3] == present
        if checked and not self.within(passed[3], 8 * HOUR):
            return "overdue"
        if off > WARNING or product in self.warned:
            return "warning"
        return "passed" if checked else "never checked"

    def present(self, kind, name, thing):
        """Take a presentation. Gives the raw fat of a set that is complete and agrees, or None."""
        self.last, packs, self.packs = None, self.packs, []
        if not self.referenced() or (kind == "measure" and self.check_state() == "failed"):
            return None
        if thing == self.white[0]:  # The reading is then flat.
            return None
        if thing == "white":  # The tile is far brighter than a sample that was taken for it.
            self.doubted, self.refusal = True, (self.white[0], self.now)
            return None
        recent = packs and self.now.true_ms - packs[0][3].true_ms <= 10 * MINUTE
        if recent and packs[0][0] == kind and name in ("", packs[0][1]):
            return self.raw_fat(thing) if packs[0][2] == thing else float("nan")
        self.packs = [(kind, name, thing, self.now)]
        return None

    def measure(self, name, thing):
        raw = self.present("measure", name, thing)
        if raw is not None and 5 <= raw <= 60 and 0 <= round(self.adjusted(raw), 2) <= SPEC:
            self.last = (self.adjusted(raw), self.now)

    def check(self, thing):
        product, (name, value, _) = self.selected, self.defined[self.selected]
        if (raw := self.present("check", name, thing)) is None:
            return
        made = (self.model(product), name, value)
        self.checks[product] = (*made, raw)
        if not (5 <= raw <= 60 and self.off(raw, value) <= ACTION):
            self.failed[product] = set()
        elif self.off(raw, value) > WARNING:
            self.warned.add(product)
        else:
            self.passes[product] = (*made, self.now)
            self.warned.discard(product)
            self.failed.pop(product, None)
            for cleared in self.failed.values():
                cleared.add(product)

    def fat_to_release(self):
        """The value on which product may go on at this moment, or None if it must be held."""
        fresh = self.last and self.now.true_ms - self.last[1].true_ms <= 10 * MINUTE
        return (
            self.last[0] if fresh and self.referenced() and self.check_state() != "failed" else None
        )
