"""Badly scaled data, on which float32 alone misses the optimum."""

import itertools

import jax
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_wine
from sklearn.svm import SVC

import sigjax
from sigjax import InputError, KernelSVM


def sample(seed=0, rows=200):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=rows)
    return rng.normal(size=(rows, 8)) + 0.7 * y[:, None], y


def assert_optimal(svm, x, y):
    """By a plain float64 sum. At a large C, libsvm's own float32 kernel cache is no oracle."""
    kernel = np.exp(-svm.gamma * cdist(x, x[svm.support_], "sqeuclidean"))
    decisions = kernel @ svm.dual_coef_[0] + svm.intercept_
    np.testing.assert_allclose(svm.decision_function(x), decisions, atol=3e-3)
    alpha = np.zeros(len(x))
    alpha[svm.support_] = np.abs(svm.dual_coef_[0])
    margins = (2 * y - 1) * decisions
    assert margins[alpha < svm.C * (1 - 1e-6)].min(initial=1) > 1 - 3e-3
    assert margins[alpha > 0].max() < 1 + 3e-3


@pytest.mark.parametrize("seed", range(6))
def test_outliers_offsets_and_mixed_scales_give_libsvms_answer(seed):
    (x, y), rng = sample(seed), np.random.default_rng(seed)
    x[: rng.integers(2, 9), 0] = -9999
    x = x * 10 ** rng.uniform(-2, 1, 8) * (seed % 2) + x + rng.choice([0, 1e4], 8)
    ours, theirs = KernelSVM(gamma="auto").fit(x, y), SVC(gamma="auto", tol=1e-5).fit(x, y)
    np.testing.assert_allclose(ours.decision_function(x), theirs.decision_function(x), atol=5e-3)


def test_the_corners_and_middle_of_libsvms_grid_are_optimal():
    x, y = sample()
    grid = itertools.product(2.0 ** np.array([-5, 5, 15]), 2.0 ** np.array([-15, -7, 3]))
    for cost, gamma in *grid, (1e6, 1e-7):
        assert_optimal(KernelSVM(C=cost, gamma=gamma).fit(x, y), x, y)


def test_unscaled_wine_with_the_linear_kernel(tmp_path):
    x, y = load_wine(return_X_y=True)
    settings = {"kernel": "linear", "decision_function_shape": "ovo"}
    ours, theirs = KernelSVM(**settings).fit(x, y), SVC(tol=1e-6, **settings).fit(x, y)

    def primal(svm):
        decisions, total = svm.decision_function(x), np.sum(svm.coef_**2) / 2
        for column, (first, second) in enumerate(itertools.combinations(range(3), 2)):
            signs = (y == first).astype(int) - (y == second)
            total += np.maximum(1 - signs * decisions[:, column], 0)[signs != 0].sum()
        return total

    assert primal(ours) < 1.001 * primal(theirs)
    ours.save(tmp_path)
    np.testing.assert_array_equal(
        KernelSVM.load(tmp_path).decision_function(x), ours.decision_function(x)
    )


def test_ordinary_data_stays_on_the_device_and_its_module_has_the_same_sign():
    x, y = sample()
    svm = KernelSVM().fit(x, y)
    assert not svm.model_.kernel.on_host
    np.testing.assert_allclose(jax.jit(svm.model_)(x)[:, 0], svm.decision_function(x), atol=1e-4)


def test_values_that_underflow_are_refused():
    x, y = sample()
    for call in lambda: KernelSVM().fit(1e-19 * x, y), lambda: sigjax.kdn(np.float32(1e-24 * x), y):
        with pytest.raises(InputError, match="underflow"):
            call()


def test_neighbours_among_repeated_columns_are_exact():
    few = np.random.default_rng(0).normal(size=(1000, 2)).astype(np.float32)
    distances = cdist(few, few, "sqeuclidean") + np.diag(np.full(len(few), np.inf))
    found = sigjax.nearest_neighbors(np.repeat(few, 1024, axis=1), 7)
    np.testing.assert_allclose(
        np.take_along_axis(distances, found, 1), np.sort(distances)[:, :7], 1e-4
    )


def test_a_column_that_hardly_varies_cannot_swamp_the_rest():
    rng = np.random.default_rng(0)
    features = rng.random((300, 9))
    features[:, 0] *= 1e-8
    features[:, 1] = 0.01 * (np.arange(300) == 7)
    features[:, 2] *= 1e-3  # merely in other units
    scale = sigjax.Pairs(features, *rng.integers(300, size=(2, 2000))).standardised().scaler.scale
    np.testing.assert_allclose(scale[:3] / scale[3], [1, 1, 1e-3], rtol=0.2)


def test_max_decision_holds_for_a_far_cluster_under_screening(monkeypatch):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=500)
    x, queries = rng.normal(size=(500, 256)), rng.normal(size=(8000, 256))
    far = np.setdiff1d(np.arange(8000), np.linspace(0, 7999, 1024).astype(int))[::40][:120]
    x[:100], queries[far] = 0.3 * x[:100] + 4, 0.3 * queries[far] + 4
    groups = np.zeros(8000, int)
    groups[far] = 1 + np.arange(120) // 6
    svm = KernelSVM(C=10, gamma=1 / 256).fit(x, y)
    exact = svm.decision_function(queries)
    monkeypatch.setenv("SIGJAX_SCREENING", "bfloat16")
    expected = [exact[groups == group].max() for group in range(21)]
    np.testing.assert_allclose(svm.max_decision(queries, groups), expected, atol=1e-3)
