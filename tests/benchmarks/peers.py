"""The same work, as a user of each peer would write it."""

from chemotools.outliers import HotellingT2, QResiduals
from chemotools.scatter import StandardNormalVariate
from sklearn.cross_decomposition import PLSRegression

COMPONENTS = 8


class Chemotools:
    """SNV, PLS, T² and Q. SNV runs once, not once for each of the three."""

    def __init__(self, X, y):
        self.snv = StandardNormalVariate().fit(X)
        treated = self.snv.transform(X)
        self.pls = PLSRegression(COMPONENTS, scale=False).fit(treated, y)
        self.checks = [kind(self.pls).fit(treated) for kind in (HotellingT2, QResiduals)]

    def score(self, X):
        treated = self.snv.transform(X)
        return self.pls.predict(treated), [check.predict(treated) for check in self.checks]
