import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression

from sigjax.verification.training.comparisons import Sample
from sigjax.verification.training.fusion import calibrate, fit_weights


def gaussian_sample(size, skilled=True, shift=0.0):
    """Genuine, skilled and random claims around 1, -1 and -9."""
    kinds = np.resize([0, 1, 3] if skilled else [0, 3], size)
    evidence = np.random.default_rng(0).normal(np.array([1, -1, 0, -9])[kinds] + shift)
    return Sample(evidence[:, None], kinds, (np.arange(size) // 100).astype(str), np.ones(size))


def test_weights_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    evidence = rng.normal(size=(600, 3))
    genuine = evidence @ [2, -1, 0] + rng.logistic(size=600) > 1
    weights, bias = fit_weights(np.c_[evidence, np.ones(600)], genuine, ridge=1e-9)
    oracle = LogisticRegression(C=1e9, class_weight="balanced", tol=1e-9).fit(evidence, genuine)
    assert weights == pytest.approx([*oracle.coef_[0], 0], abs=1e-3)
    assert bias == pytest.approx(oracle.intercept_[0], abs=1e-3)


def test_separable_classes_give_finite_weights():
    weights, bias = fit_weights(np.array([[0.0], [1], [8], [9]]), np.arange(4) > 1)
    assert 1 < -bias / weights[0] < 8


def test_scores_are_log_likelihood_ratios_and_thresholds_quantiles():
    calibration = calibrate(["x"], {1: gaussian_sample(100_000)})
    assert calibration.score(np.array([[0.0], [1.0]]), 1) == pytest.approx([0, 2], abs=0.05)
    for rate in (20, 4, 2, 0.5):
        assert calibration.threshold(1, rate) == pytest.approx(
            stats.norm.isf(rate / 100, -2, 2), abs=0.1
        )


def test_fluency_cannot_make_up_for_being_another_name():
    sample = gaussian_sample(9000)
    fluency = np.random.default_rng(1).normal(np.where(sample.kinds == 1, -2, 2))
    both = sample._replace(evidence=np.c_[sample.evidence, fluency])
    calibration = calibrate(["likeness", "fluency"], {1: both})
    own, stranger = calibration.score(np.array([[1.0, 2.0], [-9.0, 6.0]]), 1)
    assert own > calibration.threshold(1, 2) > stranger


def test_beyond_the_data_thresholds_err_on_the_strict_side():
    calibration = calibrate(["x"], {1: gaussian_sample(2000)})
    assert calibration.threshold(1, 0.01) > stats.norm.isf(1e-4, -2, 2)


def test_counts_between_are_interpolated():
    calibration = calibrate(["x"], {2: gaussian_sample(999), 8: gaussian_sample(999, shift=3)})
    low, middle, high = (calibration.score(np.ones((1, 1)), count)[0] for count in (2, 4, 8))
    assert middle == pytest.approx((low + high) / 2, abs=1e-3)


def test_without_skilled_forgeries_thresholds_follow_the_genuine_scores():
    prior = calibrate(["x"], {1: gaussian_sample(20_000)})
    sample = gaussian_sample(20_000, skilled=False, shift=5)
    moved = calibrate(["x"], {1: sample}, prior)
    assert not moved.measured
    assert moved.threshold(1, 2) == pytest.approx(
        prior.threshold(1, 2) + 5 * prior.weights[0, 0, 0], abs=0.1
    )
