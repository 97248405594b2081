"""What a constituent's calibration is fit for, from its cross-validation."""

from typing import NamedTuple

from atline_shared.header import ConstituentRecord

# The least RPD for each use. The steps are judgements, near to those that NIR work is used to.
QUANTITATIVE = 2
USES = (
    (5, "process control"),
    (3, "quality control"),
    (QUANTITATIVE, "rough screening only"),
    (1.5, "telling high from low only"),
)
NO_USE = "no decision on a single sample"


class Fitness(NamedTuple):
    r_squared: float
    rpd: float  # the error of guessing the mean, over RMSECV
    fit_for: str

    @classmethod
    def of(cls, record: ConstituentRecord, error: float | None = None) -> "Fitness":
        guess = max(record["rmse_of_mean"], 1e-300)
        rpd = guess / max(record["rmsecv"] if error is None else error, 1e-6 * guess)
        uses = (use for least, use in USES if round(rpd, 1) >= least and record["predictive"])
        return cls(1 - min(1 / rpd, 1e6) ** 2, rpd, next(uses, NO_USE))

    @property
    def quantitative(self) -> bool:
        return round(self.rpd, 1) >= QUANTITATIVE

    def __str__(self) -> str:
        decimals = 3 if self.r_squared > 0.98 else 2
        return f"fit for {self.fit_for} (R² {self.r_squared:.{decimals}f}, RPD {self.rpd:.1f})"


def fitness_in_words(name: str, record: ConstituentRecord) -> str:
    found = Fitness.of(record)
    text = f"The model of {name} is {found}."
    if record["distrusted"]:
        trusted = Fitness.of(record, record["rmsecv_trusted"])
        if trusted.fit_for != found.fit_for:
            text += f" If the suspect laboratory values are wrong, it is {trusted}."
    return text
