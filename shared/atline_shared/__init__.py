"""The model file and the one scorer: reading -> values -> verdict.

The scorer runs unchanged on MicroPython, which never imports the modules that need numpy or typing.
"""

from atline_shared.errors import AtlineError, ChannelError, ModelError
from atline_shared.loading import load_model
from atline_shared.model import Model, reading_fault
from atline_shared.verdicts import Evaluation, Reason, Result, judge

__all__ = [
    "AtlineError",
    "ChannelError",
    "Evaluation",
    "Model",
    "ModelError",
    "Reason",
    "Result",
    "judge",
    "load_model",
    "reading_fault",
]
