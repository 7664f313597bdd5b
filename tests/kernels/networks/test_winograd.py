import jax
import numpy as np
import pytest

from sigjax.kernels.networks.winograd import convolve, transform_filters


@pytest.mark.parametrize(
    ("size", "height", "width"), [(3, 8, 12), (3, 1, 6), (5, 17, 26), (5, 3, 2)]
)
def test_equals_the_direct_sum(size, height, width):
    rng = np.random.default_rng(height)
    x = rng.standard_normal((height, width, 2, 3), np.float32)
    filters = rng.standard_normal((size, size, 3, 4), np.float32)
    padded = np.pad(x.astype(float), [(size // 2, size // 2)] * 2 + [(0, 0)] * 2)
    expected = sum(
        padded[i : i + height, j : j + width] @ filters[i, j] for i, j in np.ndindex(size, size)
    )
    np.testing.assert_allclose(
        jax.jit(convolve)(x, transform_filters(filters)),
        expected,
        atol=1e-5 * np.abs(expected).max(),
    )
