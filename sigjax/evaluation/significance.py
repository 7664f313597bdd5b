"""Whether two models differ by more than chance."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

LEVEL = 0.05
FEWEST_PAIRS = 6  # with fewer, the two-sided test cannot reach LEVEL
_MOST_ENUMERATED = 13  # beyond this, SciPy approximates where there are ties


def wilcoxon(first: ArrayLike, second: ArrayLike) -> float:
    """The two-sided p-value of Wilcoxon's signed-rank test on paired results; 1 if all tie."""
    # Error rates are ratios of small counts: rounding lets equal differences tie, as they should.
    differences = np.round(np.subtract(first, second), 9)
    if not differences.any():
        return 1.0
    if len(differences) > _MOST_ENUMERATED:
        return float(stats.wilcoxon(differences).pvalue)
    # With ties SciPy tries every choice of signs too, but ranks each afresh, which takes seconds.
    differences = differences[differences != 0]
    ranks = stats.rankdata(np.abs(differences))
    sums = (np.arange(2 ** len(ranks))[:, None] >> np.arange(len(ranks)) & 1) @ ranks
    observed = ranks[differences > 0].sum()
    return float(min(1, 2 * np.mean(sums <= observed), 2 * np.mean(sums >= observed)))
