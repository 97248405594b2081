"""Made-up series of counts."""

import numpy as np

from atline.data import CountLog, Table


def cox_series(count, length=1000, level=50.0, seed=0):
    """Intensities of a slowly decaying source, with a random level and smaller random shapes."""
    random, t = np.random.default_rng(seed), np.linspace(0, 1, length)
    shapes = np.array([np.ones(length), np.cos(np.pi * t), np.cos(2 * np.pi * t)])
    weights = random.normal(size=(count, 3)) * [0.02, 0.007, 0.004]
    return level * np.exp(-0.1 * t) * (1 + weights @ shapes)


def counted(intensities, seed=0):
    return np.random.default_rng(seed).poisson(intensities).astype(float)


def with_step(intensities, rise):
    return intensities * (1 + rise * (np.arange(intensities.shape[1]) >= intensities.shape[1] / 2))


def log_of(series):
    count, length = series.shape
    names = [f"run{number}" for number in range(count) for _ in range(length)]
    times = np.tile(np.arange(length, dtype=float), count)
    columns = {"sample": names, "time": list(map(str, times))}
    return CountLog(Table("runs.csv", series.reshape(-1, 1), ("counts",), columns=columns), times)


def alarmed(model, series):
    """Whether the sequential test alarms on each series, for all of them at once."""
    from atline_shared.counts import Tracker

    tracker, alarms = Tracker(model.part, model.ops), np.zeros(len(series), bool)
    for counts in series.T:
        tracker.update(counts)
        alarms |= np.maximum(tracker.rise, tracker.fall) > model.part["sum_limit"]
        alarms |= tracker.burst > model.part["burst_limit"]
    return alarms
