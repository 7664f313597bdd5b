import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

from sigjax.kernels.expansion import Kernel, KernelSum
from sigjax.kernels.rows import Rows
from sigjax.kernels.svm.screening import Floor, merge


@pytest.mark.parametrize("seed", range(6))
def test_merged_terms_never_exceed_the_sum(seed):
    rng = np.random.default_rng(seed)
    gamma, scale = rng.choice([1e-3, 0.1, 5]), rng.choice([0.1, 1, 3])
    support = np.float32(scale * rng.standard_normal((200, 10)))
    support[100:150] = support[0]
    x = np.vstack([support, scale * rng.standard_normal((200, 10))])
    weights = 10 ** rng.uniform(-8, 1, 200)
    total = KernelSum(Kernel(gamma), Rows.of(support, np.zeros(10)), weights)
    means, merged = merge(total, 20, np.float32(x[-1]))
    floor, exact = rbf_kernel(x, means, gamma) @ merged, rbf_kernel(x, support, gamma) @ weights
    assert len(means) <= 20
    assert (floor <= exact * (1 + 1e-3)).all()
    assert floor[-1] == pytest.approx(exact[-1], rel=1e-3, abs=1e-12)


def test_copies_of_one_row_merge_exactly():
    rows = Rows.of(np.ones((50, 10), np.float32), np.zeros(10))
    means, merged = merge(KernelSum(Kernel(0.1), rows, np.ones(50)), 5, np.zeros(10, np.float32))
    np.testing.assert_allclose(means, np.ones((1, 10)), rtol=1e-5)
    np.testing.assert_allclose(merged, [50], rtol=1e-5)


@pytest.mark.parametrize("screening", ["float32", "bfloat16"])
@pytest.mark.parametrize("positive_share", [0.1, 0.5, 1])
def test_a_floor_lies_below_and_becomes_exact(screening, positive_share, monkeypatch):
    monkeypatch.setenv("SIGJAX_SCREENING", screening)
    monkeypatch.setattr("sigjax.kernels.svm.screening.on_cpu", lambda: True)
    rng = np.random.default_rng(0)
    x, support = np.split(rng.standard_normal((5400, 256), np.float32), [4200])
    weights = rng.random(1200) * np.where(rng.random(1200) < positive_share, 1, -1)
    rows = Rows.of(x, np.zeros(256))
    floor = Floor(KernelSum(Kernel(1 / 256), Rows.of(support, rows.centre), weights), rows)
    exact, some = rbf_kernel(np.float64(x), support, 1 / 256) @ weights, np.arange(0, 4200, 7)
    assert floor.is_exact == (screening == "float32" and positive_share == 0.1)
    assert (floor.values <= exact + 1e-4).all()
    assert (exact - floor.values).max() < 2
    np.testing.assert_allclose(floor.exact(some), exact[some], atol=1e-4)
