"""Every command, method, gate and report on the largest inputs."""

from tests.benchmarks.commands import OTHERS, USUAL, on_tables


def compare():
    for rows, channels in [(2000, 700), (200, 10_000), (20_000, 700)]:
        yield from on_tables(rows, channels, USUAL + OTHERS)
