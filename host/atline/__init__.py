"""The chemist's side of atline: read spectra, fit models, validate and export them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from atline.regression.pls import cross_validate_pls as cross_validate_pls

# Imported on first use, so that the command line starts without numpy or scipy.
_HOMES = {"cross_validate_pls": "atline.regression.pls"}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'atline' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
