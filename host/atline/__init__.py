"""The chemist's side of atline: read spectra, fit models, validate and export them.

docs/python.md describes these names. Everything in the modules below them may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from atline.api import Fitted, calibrate, classify, conform, learn_counts, validate
    from atline.data import Table, read_counts, read_table, write_table
    from atline.estimators import Classifier, Regressor
    from atline.filters import through_filters
    from atline.prediction import predict
    from atline.regression.pls import cross_validate_pls
    from atline_shared import AtlineError, load_model

__all__ = [
    "AtlineError",
    "Classifier",
    "Fitted",
    "Regressor",
    "Table",
    "calibrate",
    "classify",
    "conform",
    "cross_validate_pls",
    "learn_counts",
    "load_model",
    "predict",
    "read_counts",
    "read_table",
    "through_filters",
    "validate",
    "write_table",
]

# Imported on first use, so that the command line starts without numpy or scipy.
_HOMES = {
    "atline_shared": ("AtlineError", "load_model"),
    "atline.api": ("Fitted", "calibrate", "classify", "conform", "learn_counts", "validate"),
    "atline.data": ("Table", "read_counts", "read_table", "write_table"),
    "atline.estimators": ("Classifier", "Regressor"),
    "atline.filters": ("through_filters",),
    "atline.prediction": ("predict",),
    "atline.regression.pls": ("cross_validate_pls",),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return globals().setdefault(name, getattr(import_module(home), name))
    raise AttributeError(f"module 'atline' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
