"""Made-up spectra of any size, as ill-conditioned as near-infrared ones."""

import numpy as np


def mixtures(rows, channels, seed=0):
    """Absorbances of 30 overlapping bands under scatter and slight noise, and one band's amount."""
    rng = np.random.default_rng(seed)
    axis = np.linspace(0, 1, channels)
    centres, widths = rng.uniform(0, 1, (30, 1)), rng.uniform(0.02, 0.15, (30, 1))
    bands = np.exp(-0.5 * ((axis - centres) / widths) ** 2)
    amounts = 0.1 + 0.05 * rng.standard_normal((rows, 30)) * 0.8 ** np.arange(30)
    X = amounts @ bands * rng.normal(1, 0.05, (rows, 1)) + rng.normal(0.5, 0.2, (rows, 1))
    X += rng.normal(0, 2e-5, X.shape)
    return X, 200 * amounts[:, 3] + rng.normal(0, 0.1, rows)


def write_csv(path, X, columns, separator=",", decimal="."):
    """The columns, and then the spectra at 1100, 1102, ... nm, as an instrument would save them."""
    layout = separator.join(["%s"] * len(columns) + ["%.6f"] * X.shape[1])
    with path.open("w") as stream:
        print(*columns, *range(1100, 1100 + 2 * X.shape[1], 2), sep=separator, file=stream)
        for *cells, spectrum in zip(*columns.values(), X, strict=True):
            print((layout % (*cells, *spectrum.tolist())).replace(".", decimal), file=stream)
