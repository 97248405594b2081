"""The chemist's side of atline: read spectra, fit models, validate and export them.

docs/python.md describes these names. Everything in the modules below them may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from atline.api.calibrate import calibrate
    from atline.api.classify import classify
    from atline.api.conform import conform
    from atline.api.counts import learn_counts
    from atline.api.estimators import Classifier, Regressor
    from atline.api.fitted import Fitted
    from atline.api.validate import validate
    from atline.calibration.methods.pls import cross_validate_pls
    from atline.data import Table, read_counts, read_table, write_table
    from atline.modelfile.prediction import predict
    from atline.routine.filters import through_filters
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
    "atline.api.fitted": ("Fitted",),
    "atline.api.counts": ("learn_counts",),
    **{f"atline.api.{name}": (name,) for name in ("calibrate", "classify", "conform", "validate")},
    "atline.data": ("Table", "read_counts", "read_table", "write_table"),
    "atline.api.estimators": ("Classifier", "Regressor"),
    "atline.routine.filters": ("through_filters",),
    "atline.modelfile.prediction": ("predict",),
    "atline.calibration.methods.pls": ("cross_validate_pls",),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return globals().setdefault(name, getattr(import_module(home), name))
    raise AttributeError(f"module 'atline' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
