import jax
import numpy as np

from sigjax.kernels.networks.augmentation import distort, mirror, random_crop


def test_crops_are_windows_and_reach_every_place():
    image = np.arange(20.0, dtype=np.float32).reshape(4, 5)
    keys = jax.random.split(jax.random.key(0), 100)
    crops = jax.jit(jax.vmap(lambda key: random_crop(key, image, (3, 3))))(keys)
    windows = {image[i : i + 3, j : j + 3].tobytes() for i in range(2) for j in range(3)}
    assert {crop.tobytes() for crop in np.asarray(crops)} == windows


def test_distortion_moves_ink_a_little_and_without_bias():
    ink = np.zeros((96, 192), np.float32)
    ink[40:56, 60:132] = 1
    keys = jax.random.split(jax.random.key(0), 64)
    moved = np.asarray(jax.jit(jax.vmap(lambda key: distort(key, ink)))(keys))
    assert moved.min() == 0 and moved.max() <= 1
    masses = moved.sum(axis=(1, 2))
    assert np.all(np.abs(masses / ink.sum() - 1) < 0.4)
    shifts = moved.sum(axis=1) @ np.arange(192) / masses - 95.5
    assert abs(shifts.mean()) < 2 < shifts.std() < 8


def test_the_four_mirror_images():
    ink = np.arange(6.0, dtype=np.float32).reshape(2, 3)
    mirrored = jax.jit(jax.vmap(mirror, (None, 0)))(ink, np.arange(4, dtype=np.int32))
    np.testing.assert_array_equal(mirrored, [ink, ink[:, ::-1], ink[::-1], ink[::-1, ::-1]])
