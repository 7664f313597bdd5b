import jax
import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from sigjax.kernels.expansion import Kernel
from sigjax.kernels.rows import Rows
from sigjax.kernels.svm import fused_smo
from sigjax.kernels.svm.smo import descend, solve_dual
from sigjax.kernels.svm.solver import solve


def test_a_batch_of_folds_matches_libsvm():
    rng = np.random.default_rng(0)
    signs = rng.choice([-1.0, 1.0], 60)
    gram = rbf_kernel(rng.standard_normal((60, 4)) + signs[:, None] / 2)
    costs = 5.0 * (np.arange(60) % 3 != np.arange(3)[:, None])
    batch = jax.vmap(solve_dual, (None, None, 0))(np.float32(gram), np.float32(signs), costs)
    assert batch.converged.all()
    for used, alpha, bias in zip(costs > 0, batch.alpha, batch.bias, strict=True):
        svc = SVC(C=5, kernel="precomputed").fit(gram[used][:, used], signs[used])
        expected = svc.decision_function(gram[:, used])
        np.testing.assert_allclose(gram @ (alpha * signs) + bias, expected, atol=5e-3)


@pytest.mark.parametrize("seed", range(8))
def test_optimality_holds_on_every_row_with_a_small_working_set(seed):
    """The pilot, the admissions and the skipped rows come into play, and leave no trace."""
    rng = np.random.default_rng(seed)
    signs = np.where(rng.random(1500) < rng.choice([0.005, 0.2, 0.5]), 1.0, -1.0)
    x = rng.standard_normal((1500, 10)) + signs[:, None] * rng.choice([0.1, 0.4, 0.8])
    costs, gamma = (
        rng.choice([0.1, 1, 10]) * rng.uniform(0.5, 2, 1500),
        rng.choice([0.02, 0.1, 0.5]),
    )
    found = solve(Kernel(float(gamma)), Rows.of(x), signs, costs, 1e-3, 10**6, working_set=256)

    alpha = found.coefficients * signs
    margins = signs * (rbf_kernel(x, gamma=gamma) @ found.coefficients + found.bias)
    assert found.converged
    assert ((alpha >= 0) & (alpha <= costs)).all()
    assert abs(found.coefficients.sum()) < 1e-3
    assert margins[alpha < costs].min() > 1 - 1.1e-3
    assert margins[alpha > 0].max() < 1 + 1.1e-3


@pytest.mark.parametrize("rows", [50, 256])
def test_the_pallas_kernel_takes_the_steps_of_the_portable_one(rows):
    rng = np.random.default_rng(rows)
    signs = rng.choice(np.float32([-1, 1]), 256)
    gram = np.float32(rbf_kernel(rng.standard_normal((256, 4)) + signs[:, None] / 2))
    costs = np.float32(5 * (np.arange(256) < rows))
    problem = gram, signs, np.minimum(signs * costs, 0), np.maximum(signs * costs, 0), 1e-3
    for limit in (7, 10**5):
        fused, plain = fused_smo.descend(*problem, limit, interpret=True), descend(*problem, limit)
        assert fused.converged == plain.converged == (limit > 7)
        assert abs(fused.iterations - plain.iterations) <= plain.iterations // 10
        np.testing.assert_allclose(fused.residuals, plain.residuals, atol=2e-3)
        np.testing.assert_allclose(fused.residuals, signs - gram @ fused.coefficients, atol=1e-4)


def test_the_solver_uses_the_pallas_kernel_where_it_can(monkeypatch):
    sizes, fused = [], fused_smo.descend

    def interpreted(gram, *problem):
        sizes.append(len(gram))
        return fused(gram, *problem, interpret=True)

    monkeypatch.setattr("sigjax.kernels.svm.solver.fuses_loops", lambda: True)
    monkeypatch.setattr(fused_smo, "descend", interpreted)
    rng = np.random.default_rng(0)
    signs = rng.choice([-1.0, 1.0], 600)
    x = rng.standard_normal((600, 10)) + signs[:, None] / 2
    found = solve(Kernel(0.1), Rows.of(x), signs, np.ones(600), 1e-3, 10**6, working_set=256)
    decisions = rbf_kernel(x, gamma=0.1) @ found.coefficients + found.bias
    assert set(sizes) == {256}
    np.testing.assert_allclose(
        decisions, SVC(gamma=0.1).fit(x, signs).decision_function(x), atol=5e-3
    )


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="it needs a device that Triton refuses")
def test_a_pallas_kernel_that_does_not_compile_gives_way_to_the_portable_loop(monkeypatch):
    monkeypatch.setattr(fused_smo, "_refused", set())
    signs = np.resize(np.float32([1, -1]), 64)
    problem = np.eye(64, dtype=np.float32), signs, signs.clip(max=0), signs.clip(min=0), 1e-3, 999
    with pytest.warns(UserWarning, match="portable loop"):
        found = fused_smo.descend_or_fall_back(*problem)
    np.testing.assert_array_equal(found.coefficients, signs)
