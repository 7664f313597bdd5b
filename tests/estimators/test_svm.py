import pickle
import warnings
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
from flax import nnx
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from sigjax import InputError, KernelSVM, Pairs

WIDTH = 10  # one width, so that the tests share their compiled kernels


def blobs(rows, separation, classes=2, width=WIDTH, seed=0):
    rng = np.random.default_rng(seed)
    centres = separation * rng.standard_normal((classes, width)) / np.sqrt(width)
    y = rng.integers(classes, size=rows + 200)
    x = centres[y] + rng.standard_normal((len(y), width))
    return x[:rows], y[:rows], x[rows:]


def assert_matches_libsvm(x, y, queries, sample_weight=None, oracle_tol=1e-3, **parameters):
    with warnings.catch_warnings():
        warnings.simplefilter("error", ConvergenceWarning)
        ours = KernelSVM(**parameters).fit(x, y, sample_weight)
    theirs = SVC(tol=oracle_tol, **parameters).fit(x, y, sample_weight)
    expected = theirs.decision_function(queries)
    np.testing.assert_allclose(ours.decision_function(queries), expected, rtol=0, atol=5e-3)
    return ours, theirs


def test_shared_parameters_have_svc_defaults():
    assert KernelSVM().get_params().items() <= SVC().get_params().items()


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("separation", [0.3, 3])
@pytest.mark.parametrize("C", [0.01, 1, 20])
def test_decisions_match_libsvm(kernel, separation, C):
    # At its default tol, libsvm's linear decisions are up to 1e-2 from its own converged ones.
    oracle_tol = 1e-5 if kernel == "linear" else 1e-3
    data = blobs(400, separation)
    ours, theirs = assert_matches_libsvm(*data, oracle_tol=oracle_tol, kernel=kernel, C=C)
    assert np.abs(ours.n_support_ - theirs.n_support_).max() <= 3


@pytest.mark.parametrize("C", [1, 20])
def test_more_support_vectors_than_a_working_set(C):
    ours, _ = assert_matches_libsvm(*blobs(5500, 0.2), C=C)
    assert len(ours.support_) > 4096


def test_weights_match_libsvm():
    x, y, queries = blobs(400, 1.5)
    weights = np.random.default_rng(1).choice([0, 0.5, 3], len(x))
    ours, _ = assert_matches_libsvm(x, y, queries, weights, class_weight={0: 4})
    assert weights[ours.support_].all()
    assert_matches_libsvm(x[:300], y[:300] * (x[:300, 0] > 0), queries, class_weight="balanced")


def test_data_far_from_the_origin():
    x, y, queries = blobs(400, 2)
    near = SVC(gamma=0.1).fit(x, y).decision_function(queries)
    far = KernelSVM(gamma=0.1).fit(x + 1e7, y).decision_function(queries + 1e7)
    np.testing.assert_allclose(far, near, atol=5e-3)


def test_clusters_far_from_each_other():
    x, y, queries = blobs(400, 2)
    x[::2] += 3000
    queries[::2] += 3000
    assert_matches_libsvm(x, y, queries, gamma=0.1)


def test_copies_with_opposite_labels_and_a_constant_column():
    x, y, queries = blobs(200, 2)
    x[:, 3] = queries[:, 3] = 7
    assert_matches_libsvm(np.vstack([x, x[:80]]), np.r_[y, 1 - y[:80]], queries, C=5)


def test_huge_c_converges_or_warns():
    x, y, queries = blobs(250, 0.3)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        ours = KernelSVM(C=1000, gamma=0.02).fit(x, y)
    theirs = SVC(C=1000, gamma=0.02).fit(x, y)
    agreement = np.mean(ours.predict(queries) == theirs.predict(queries))
    assert agreement > 0.98 or any(w.category is ConvergenceWarning for w in caught)


def test_iteration_cap_warns():
    with pytest.warns(ConvergenceWarning, match="after 5 steps"):
        svm = KernelSVM(max_iter=5).fit(*blobs(400, 1)[:2])
    assert svm.fit_status_ == 1
    assert svm.n_iter_.tolist() == [5]


@pytest.mark.parametrize("classes", [3, 9, 40])
def test_several_classes_match_libsvm(classes):
    x, y, queries = blobs(600, 3, classes)
    ours, theirs = assert_matches_libsvm(x, y, queries, decision_function_shape="ovo")
    assert np.mean(ours.predict(queries) == theirs.predict(queries)) >= 0.98
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=5e-3)
    for model in (ours, theirs):
        model.set_params(decision_function_shape="ovr")
    difference = ours.decision_function(queries) - theirs.decision_function(queries)
    assert np.median(np.abs(difference).max(axis=1)) < 5e-3  # a vote near zero can flip


@pytest.mark.parametrize("classes", [2, 3])
def test_linear_attributes_are_svc_s(classes):
    x, y, _ = blobs(400, 3, classes)
    ours, theirs = (model(kernel="linear").fit(x + 3, y) for model in (KernelSVM, SVC))
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=5e-3)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=3e-2)
    np.testing.assert_array_equal(ours.support_vectors_, (x + 3)[ours.support_])


def test_pairs_give_the_dense_answer():
    rng = np.random.default_rng(0)
    left, right = rng.integers(60, size=(2, 600))
    pairs = Pairs(rng.random((60, WIDTH)), left, right).standardised()
    dense, y = np.asarray(pairs), (left + right) % 2
    expected = SVC().fit(dense, y).decision_function(dense)
    svm = KernelSVM().fit(pairs, y)
    np.testing.assert_allclose(svm.decision_function(pairs), expected, atol=5e-3)
    best = svm.max_decision(pairs, np.arange(600) // 12)
    np.testing.assert_allclose(best, expected.reshape(-1, 12).max(axis=1), atol=5e-3)


@pytest.mark.parametrize("screening", ["float32", "bfloat16"])
def test_bounds_and_screening_change_no_answer(screening, monkeypatch):
    monkeypatch.setenv("SIGJAX_SCREENING", screening)
    x, y, _ = blobs(14_000, 3.5, width=256)
    svm = KernelSVM(gamma=1 / 256).fit(np.float32(x), y)
    exact = rbf_kernel(x, x[svm.support_], 1 / 256) @ svm.dual_coef_[0] + svm.intercept_
    alpha, margins = np.zeros(len(x)), (2 * y - 1) * exact
    alpha[svm.support_] = np.abs(svm.dual_coef_[0])
    assert svm.n_support_.min() > 512  # or nothing would be merged
    assert margins[alpha < 1].min() > 1 - 1.1e-3
    assert margins[alpha > 0].max() < 1 + 1.1e-3
    best = svm.max_decision(np.float32(x[:4800]), np.arange(4800) // 12)
    np.testing.assert_allclose(best, exact[:4800].reshape(-1, 12).max(axis=1), atol=1e-4)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_flax_module_can_be_jitted(classes):
    x, y, queries = blobs(400, 2, classes)
    svm = KernelSVM(decision_function_shape="ovo").fit(x, y)
    graph, state = nnx.split(svm.model_)
    decisions = jax.jit(lambda state, x: nnx.merge(graph, state)(x))(state, queries)
    expected = svm.decision_function(queries)
    np.testing.assert_allclose(
        decisions, expected[:, None] if classes == 2 else expected, atol=1e-4
    )


def test_save_and_load(tmp_path):
    x, y, queries = blobs(400, 2, 3)
    x, queries = (pd.DataFrame(part, columns=list("abcdefghij")) for part in (x, queries))
    svm = KernelSVM(C=np.float32(2), class_weight={"é": 2}).fit(x, np.array(["a", "é", "007"])[y])
    svm.save(tmp_path)
    for copy in (KernelSVM.load(tmp_path), pickle.loads(pickle.dumps(svm))):
        assert copy.get_params() == svm.get_params()
        np.testing.assert_array_equal(
            copy.decision_function(queries), svm.decision_function(queries)
        )
        np.testing.assert_array_equal(copy.predict(queries), svm.predict(queries))


def test_format_1_still_opens():
    svm = KernelSVM.load(Path(__file__).parent / "samples" / "kernel_svm_1")
    x, y = [[0, 0], [0, 1], [2, 0], [2, 2]], ["no", "no", "yes", "yes"]
    np.testing.assert_allclose(
        svm.decision_function(x), SVC().fit(x, y).decision_function(x), atol=5e-3
    )
    assert svm.predict(x).tolist() == y


def test_bad_input_is_refused():
    x, y, _ = blobs(50, 2)
    with pytest.raises(InputError, match="1 class"):
        KernelSVM().fit(x, np.zeros(50))
    with pytest.raises(InputError, match="class 1 is zero"):
        KernelSVM().fit(x, y, sample_weight=1 - y)
    with pytest.raises(InputError, match="overflow"):
        KernelSVM().fit(x * 1e30, y)
    with pytest.raises(ValueError, match="expecting 10 features"):
        KernelSVM().fit(x, y).predict(Pairs(x[:, :4], np.arange(3), np.arange(3)))


def test_estimator_checks():
    def failures(estimator):
        results = check_estimator(estimator, on_fail=None, on_skip=None)
        return {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}

    ours = failures(KernelSVM())
    assert ours.keys() <= {"check_sample_weight_equivalence_on_dense_data"}, ours
    assert ours.keys() <= failures(SVC()).keys()
