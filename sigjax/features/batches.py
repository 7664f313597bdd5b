"""Running a jitted network on any number of images while compiling it for few."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np

from sigjax.data.cores import usable_cores

_SIZE = 32  # on each device
# XLA shares small products out poorly: on 2 cores, two batches at once took 0.6 of the time.
_AT_ONCE = min(usable_cores(), 8)


def images_a_call() -> int:
    """Enough for two batches in each thread, or on each device."""
    devices = jax.local_device_count()
    return 2 * -(-_AT_ONCE // devices) * devices * _SIZE


def in_padded_batches(
    network: Callable[[np.ndarray], jax.Array | np.ndarray], images: Sequence[np.ndarray]
) -> np.ndarray:
    """`network` on batches of one size, the last filled with zeros. A few images go one by one."""
    devices = jax.local_device_count()
    size = devices * (_SIZE if len(images) >= devices * _SIZE // 4 else 1)

    def run(start: int) -> np.ndarray:
        part = images[start : start + size]
        batch = np.zeros((size, *part[0].shape), part[0].dtype)
        batch[: len(part)] = part
        return np.asarray(network(batch))[: len(part)]

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return np.concatenate(list(pool.map(run, range(0, len(images), size))))
