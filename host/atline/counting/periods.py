"""The periods in which a rate of false alarms is stated."""

PERIODS_S = {
    "hour": 3600,
    "shift": 28_800,
    "day": 86_400,
    "week": 604_800,
    "month": 2_629_800,
    "year": 31_557_600,
}
