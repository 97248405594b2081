"""Every command on a small input, and the usual ones on the largest. See also `large_commands`."""

from tests.benchmarks.commands import OTHERS, USUAL, on_counts, on_tables

WITHOUT_DATA = [
    "--help",
    "calibrate --help",
    "constants protein:23.07,1680=28.1,2180=-240 --range protein=8:16 -o constants.atl",
    "select --mixture a,b,c -n 10",
]


def compare():
    yield from on_tables(172, 100, [*WITHOUT_DATA, *USUAL, *OTHERS, "show auto.atl"])
    yield from on_counts(1000)
    yield from on_tables(200, 10_000, USUAL)
    yield from on_tables(20_000, 700, USUAL)
    yield from on_counts(1_000_000)
