"""The code of every reason and obstacle, for annotations. docs/reasons.md explains each."""

from typing import Literal

Code = Literal[
    "near_spec", "past_warning", "class_unsure", "check_warning", "check_overdue", "range_unknown",
    "count_unchecked", "series_unlike", "out_of_spec", "not_conforming", "class_not_accepted",
    "repack_failed", "check_past_action", "count_alarm", "rate_alarm", "alarm_latched",
    "beyond_range", "uncertain", "disturbed", "unlike_calibration", "unlike_class",
    "repack_outlier", "repacks_disagree", "too_wet", "moisture_scale", "undecided", "below_zero",
    "flat_reading", "missing_value", "no_reply", "corrupt_reply",
    "gap", "restarted", "frozen", "saturated", "too_dark", "like_white",
    "silent_tube", "wrong_instrument", "background_due", "efficiency_due",
    "instrument_fault", "connection_lost", "dark_due", "white_due", "check_failed",
    "repacks_unfinished", "cannot_store", "state_lost", "cannot_start", "uncoded",
]  # fmt: skip
