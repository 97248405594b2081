"""The public sets that calibrations are judged on, and how each is split."""

from dataclasses import dataclass

import numpy as np

from tests.accuracy.common import known_rows, load

SPLITS = 8
CORN, CANE = "moisture oil protein starch", "sugar protein adf digestibility"


@dataclass(frozen=True)
class DataSet:
    label: str
    file: str
    columns: str
    known: str = ""  # a condition on the rows to learn from
    new: str = ""  # the same for the test rows
    random: bool = True  # Samples are dealt 75/25 as well, again and again.
    kind: str = "curves"

    @property
    def targets(self):
        return self.columns.split()

    def splits(self):
        """Pairs of row numbers: those to learn from, and those to test on."""
        table = load(self.file)
        known, new = (_rows(table, rule) for rule in (self.known, self.new or self.known))
        if not self.random:
            return [(known, new)]
        dealt = (known_rows(table.take(known), seed) for seed in range(SPLITS))
        return [(known[mask], new[~mask]) for mask in dealt]


def _rows(table, rule):
    if not rule:
        return np.arange(len(table))
    column, values = rule.split("=")
    return np.flatnonzero(np.isin(table.column(column), values.split(",")))


def _published(label, file, columns, known="set=cal", kind="curves"):
    return DataSet(label, file, columns, known, "set=test", False, kind)


LATER = [
    _published("Wheat kernels, two months later", "wheat_kernels", "protein"),
    _published("Cassava, the next year", "cassava", "carotene"),
    DataSet("Corn, mp5's model on mp6", "corn", CORN, "instrument=mp5", "instrument=mp6"),
]
PUBLISHED = [
    _published("Tecator", "tecator", "fat", "set=cal,val"),
    _published("Soil", "soil_nirsoil", "nitrogen carbon cec"),
    _published("Fruit", "fruit_dry_matter", "dry_matter"),
]
RANDOM = [
    DataSet("Wheat, Kalivas", "wheat_kalivas", "moisture protein"),
    DataSet("Biscuit dough", "biscuit_dough", "fat sucrose flour water"),
    DataSet("Tablets, IDRC", "tablets_idrc2002_instrument1", "assay"),
    DataSet("Tablets, NIR", "tablets_nir", "active"),
    DataSet("Mixtures", "mixtures_wulfert", "ethanol water isopropanol"),
    DataSet("Tecator", "tecator", "fat water protein"),
    DataSet("Corn m5", "corn", CORN, "instrument=m5"),
    DataSet("Corn mp5", "corn", CORN, "instrument=mp5"),
    DataSet("Sugarcane, SCiO", "sugarcane_scio", CANE),
    DataSet("Sugarcane, NIRscan", "sugarcane_nirscan", CANE),
    DataSet("Sugarcane, NIRONE", "sugarcane_nirone", CANE),
    DataSet("Sugarcane, MicroNIR", "sugarcane_micronir1700", CANE),
    DataSet("Fish oil, Raman", "fishoil_raman", "iodine"),
    DataSet("Tablets, Raman", "tablets_raman", "active"),
    DataSet("Sugars, simulated Raman", "carbs_raman", "fructose lactose ribose"),
    DataSet("Wheat, Fearn", "wheat_fearn", "protein", kind="filters"),
    DataSet("Wheat, Brown", "wheat_brown", "water protein", kind="filters"),
    DataSet("Mango", "mango_leaves_as7263_reflectance", "chlorophyll", kind="filters"),
    DataSet("Mango, raw", "mango_leaves_as7263_raw", "chlorophyll", kind="filters"),
    DataSet("Tomato", "tomato_as7265x", "lycopene_fw carotene_fw", kind="filters"),
]
