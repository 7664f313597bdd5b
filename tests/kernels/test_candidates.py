import numpy as np
import pytest

from sigjax.kernels import candidates


@pytest.mark.parametrize("one_cpu", [True, False])
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(("count", "levels"), [(4, 10**6), (4, 20), (40, 300)])
def test_both_selections_equal_a_stable_sort(one_cpu, transposed, count, levels, monkeypatch):
    monkeypatch.setattr(candidates, "on_one_cpu", lambda: one_cpu)
    distances = np.float32(np.random.default_rng(0).integers(levels, size=(64, 768)))
    distances[:, 512:] //= 4  # a nearer class
    distances[:, 700:] = distances[-1] = np.inf  # padding
    nearest = candidates.no_candidates(64, count)
    for ids in np.arange(768, dtype=np.int32).reshape(3, 256):
        tile = distances[:, ids]
        nearest = candidates.merged(nearest, tile.T.copy() if transposed else tile, ids, transposed)
    expected = np.argsort(distances, kind="stable")[:, :count]
    expected[-1] = -1
    np.testing.assert_array_equal(nearest.indices, expected)
    np.testing.assert_array_equal(nearest.distances, np.sort(distances)[:, :count])
