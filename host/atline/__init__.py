"""The chemist's side of atline: read spectra, fit models, validate and export them.

docs/python.md describes these names. Everything in the packages below them may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from atline.api.calibrate import calibrate as calibrate
    from atline.api.classify import classify as classify
    from atline.api.conform import conform as conform
    from atline.api.constants import constants as constants
    from atline.api.convert import convert as convert
    from atline.api.counts import counts as counts
    from atline.api.counts import learn_counts as learn_counts
    from atline.api.estimators import Classifier as Classifier
    from atline.api.estimators import Regressor as Regressor
    from atline.api.explore import explore as explore
    from atline.api.filters import filters as filters
    from atline.api.fitted import Fitted as Fitted
    from atline.api.join import join as join
    from atline.api.monitor import monitor as monitor
    from atline.api.predict import predict as predict
    from atline.api.select import select as select
    from atline.api.show import show as show
    from atline.api.transfer import transfer as transfer
    from atline.api.validate import validate as validate
    from atline.calibration.methods.pls import cross_validate_pls as cross_validate_pls
    from atline.data import Table as Table
    from atline.data import read_counts as read_counts
    from atline.data import read_table as read_table
    from atline.data import write_table as write_table
    from atline.routine.filters import through_filters as through_filters
    from atline_shared import AtlineError as AtlineError
    from atline_shared import load_model as load_model

_COMMANDS = (
    *("calibrate", "classify", "conform", "constants", "convert", "counts", "explore", "filters"),
    *("join", "monitor", "predict", "select", "show", "transfer", "validate"),
)
# Each name is imported on first use, so that the command line starts without numpy or scipy.
_HOMES = {
    **{name: f"atline.api.{name}" for name in _COMMANDS},
    **dict.fromkeys(("AtlineError", "load_model"), "atline_shared"),
    **dict.fromkeys(("Table", "read_counts", "read_table", "write_table"), "atline.data"),
    **dict.fromkeys(("Classifier", "Regressor"), "atline.api.estimators"),
    "Fitted": "atline.api.fitted",
    "cross_validate_pls": "atline.calibration.methods.pls",
    "learn_counts": "atline.api.counts",
    "through_filters": "atline.routine.filters",
}


def __dir__() -> list[str]:
    return sorted(_HOMES)


if not TYPE_CHECKING:  # A type checker would take any misspelt name for one of these.
    __all__ = __dir__()

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'atline' has no attribute {name!r}")
        return globals().setdefault(name, getattr(import_module(_HOMES[name]), name))
