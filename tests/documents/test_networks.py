import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.ndimage import correlate

from sigjax.data.cores import spare_cores
from sigjax.documents.networks import FOLDER, shipped_weights
from sigjax.documents.synthetic.examples import box_targets, detector_batch, separator_batch
from sigjax.documents.synthetic.stock import Stock
from sigjax.kernels.networks import documents as kernels


def test_the_weights_fit_their_networks_and_three_megabytes():
    assert sum(file.stat().st_size for file in FOLDER.iterdir()) <= 3_000_000
    for name, shape in ("detector", kernels.DETECTOR), ("separator", kernels.SEPARATOR):
        stored = {
            layer: parts["kernel"].shape[1:] for layer, parts in shipped_weights(name).items()
        }
        assert stored == shape.layers()


@pytest.mark.parametrize("dilation", [1, 3])
def test_the_convolution_equals_scipys(dilation):
    random = np.random.default_rng(dilation)
    x, kernel = random.random((2, 9, 700, 20), np.float32), random.random((3, 3, 20, 2), np.float32)
    spaced = np.zeros((2 * dilation + 1,) * 2 + (20, 2))
    spaced[::dilation, ::dilation] = kernel
    expected = sum(correlate(x[1, ..., c], spaced[..., c, 1], mode="constant") for c in range(20))
    with spare_cores() as share:
        ours = kernels._convolve_in_numpy(share, x, kernel, dilation)
    np.testing.assert_allclose(ours[1, ..., 1], expected, 1e-5)


def test_numpy_and_jax_give_the_same(own):
    darkness = 255 - own[0][None, 60:188, 100:292, None]
    for run, name, x in (
        (kernels.detect, "detector", darkness),
        (kernels.separate, "separator", darkness.repeat(3, axis=3)),
    ):
        with jax.default_matmul_precision("highest"):
            jitted = jax.jit(run, static_argnums=2)(shipped_weights(name), x, jnp)
        plain = run(shipped_weights(name), x, np)
        for pair in zip(jax.tree.leaves(plain), jax.tree.leaves(jitted), strict=True):
            np.testing.assert_allclose(*pair, rtol=1e-3, atol=1e-2)


@pytest.mark.parametrize("make", [detector_batch, separator_batch])
def test_a_batch_follows_from_its_seed_alone(make):
    used = Stock()
    other = make(used, np.random.default_rng(1))
    first, again = (make(stock, np.random.default_rng(0)) for stock in (Stock(), used))
    jax.tree.map(np.testing.assert_array_equal, first, again)
    assert not np.array_equal(first[0][0], other[0][0])
    assert all(np.isfinite(targets).all() and targets[..., 0].max() <= 1 for _, targets in first)


def test_only_cells_inside_a_signature_are_its_targets():
    box = np.array([40.0, 20, 170, 90])
    targets = box_targets(box[None], (128, 256))
    own = targets[..., 0] > 0
    centres = kernels.cell_centres(8, 16)
    np.testing.assert_array_equal(own, ((centres > box[:2]) & (centres < box[2:])).all(axis=-1))
    assert (targets[own, 2:] == box).all()
