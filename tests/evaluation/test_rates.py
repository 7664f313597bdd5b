import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score, roc_curve

from sigjax.errors import InputError
from sigjax.evaluation.fusion import fuse
from sigjax.evaluation.metrics import error_rates
from sigjax.evaluation.rates import Curves, auc, det_curve, equal_error, sigver_equal_error
from sigjax.evaluation.significance import wilcoxon


def looped_eer(genuine, forged):
    last = None
    for threshold in [np.inf, *sorted({*genuine, *forged}, reverse=True)]:
        far, frr = np.mean(forged >= threshold), np.mean(genuine < threshold)
        if far >= frr:
            share = (last[1] - last[0]) / (last[1] - last[0] + far - frr)
            return 100 * (last[0] + share * (far - last[0]))
        last = far, frr


def corner_errors(genuine, forged):
    labels = np.r_[np.ones(len(genuine)), np.zeros(len(forged))]
    far, accepted, thresholds = roc_curve(labels, np.r_[genuine, forged])
    threshold = thresholds[np.argmin(np.abs(far - (1 - accepted)))]
    return np.sum(genuine < threshold), len(genuine), np.sum(forged >= threshold), len(forged)


def test_the_two_estimators_differ_on_few_scores():
    assert equal_error([7, 6, 5, 1], [4, 3, 2, 0]) == (25, 4)
    assert sigver_equal_error([7, 6, 5, 1], [4, 3, 2, 0]) == 12.5


@pytest.mark.parametrize(
    ("genuine", "forged", "rate"), [([2, 3], [0, 1], 0), ([0], [1], 100), ([1, 1], [1], 50)]
)
def test_extremes(genuine, forged, rate):
    assert equal_error(genuine, forged).rate == rate
    assert auc(genuine, forged) == 100 - rate


@pytest.mark.parametrize("decimals", [0, 1, 8])
def test_grouped_curves_agree_with_a_loop_over_writers(decimals):
    rng = np.random.default_rng(decimals)
    writers = [
        [rng.normal(mean, 1, rng.integers(1, 14)).round(decimals) for mean in (1, 0)]
        for _ in range(80)
    ]
    rows = [(s, not k, w) for w, own in enumerate(writers) for k in (0, 1) for s in own[k]]
    curves = Curves(*rng.permutation(rows).T)

    np.testing.assert_allclose(
        curves.equal_error()[0], [looped_eer(*w) for w in writers], atol=1e-9
    )
    areas = [roc_auc_score([1] * len(g) + [0] * len(f), np.r_[g, f]) for g, f in writers]
    np.testing.assert_allclose(curves.auc(), 100 * np.array(areas))
    rejected, genuine, accepted, forged = np.sum([corner_errors(*w) for w in writers], axis=0)
    pooled = 50 * (rejected / genuine + accepted / forged)
    assert curves.sigver_equal_error() == pytest.approx(pooled)


def test_a_score_at_the_threshold_is_accepted():
    far, frr, thresholds = det_curve([2, 1], [1, 0])
    assert (far[thresholds == 1], frr[thresholds == 1]) == (50, 0)


@pytest.mark.parametrize(("genuine", "forged"), [([], [1]), ([1], []), ([np.nan], [1]), ([], [])])
def test_unusable_scores_are_refused(genuine, forged):
    with pytest.raises(InputError):
        equal_error(genuine, forged)


def test_user_thresholds_absorb_an_offset_that_a_global_one_cannot():
    scores = np.array([3, 4, 1, 2, -9, 13, 14, 11, 12, -9])
    rates = error_rates(scores, np.tile([0, 0, 1, 1, 3], 2), np.repeat([0, 1], 5))
    assert (rates["eer_user"], rates["eer_global"], rates["eer_random"]) == (0, 50, 0)
    assert (rates["frr"], rates["far_skilled"], rates["far_random"]) == (50, 50, 0)
    assert np.isnan(rates["far_simple"])
    assert rates["forgeries"] == "skilled"


def test_rates_name_the_easier_forgeries_that_they_fall_back_on():
    rates = error_rates([1, 0, 1, 0], np.array([0, 3, 0, 3]), np.array([0, 0, 1, 1]))
    assert rates["forgeries"] == "random"


def test_fusion_rules():
    fused = [fuse([[1, 2, 6]], rule)[0] for rule in ("max", "mean", "median", "min")]
    assert fused == [6, 3, 2, 1]


def test_wilcoxon_against_enumeration():
    assert wilcoxon(np.arange(1, 11), np.zeros(10)) == pytest.approx(2 / 2**10)
    assert wilcoxon([1, 2], [1, 2]) == 1


@pytest.mark.parametrize("pairs", [2, 4, 6, 7, 14])
def test_wilcoxon_with_ties_and_zeros_is_scipys(pairs):
    rng = np.random.default_rng(pairs)
    for differences in np.c_[np.ones(4), rng.integers(-2, 4, (4, pairs - 1))]:
        expected = stats.wilcoxon(differences).pvalue
        assert wilcoxon(differences, np.zeros(pairs)) == pytest.approx(expected)
