"""Dense kernel matrices of rows with themselves."""

from typing import Any

import jax
import numpy as np
from jax import Array
from jaxtyping import Float

from sigjax.kernels.devices import by_rows, put, shared
from sigjax.kernels.expansion import Kernel
from sigjax.kernels.hardware import jit, on_one_cpu
from sigjax.kernels.rows import Rows, Tile, aligned

_TILE = 512
_WIDE, _LARGEST_KEPT = 512, 4096  # narrower rows are multiplied as fast as an entry is copied


def gram_matrix(kernel: Kernel, rows: Rows, size: int, corner: np.ndarray | None = None) -> Any:
    """The kernel of `rows` with themselves, padded to `size`. That of the first may be known."""
    if kernel.on_host:
        vectors, exact = rows.to_float64(), np.zeros((size, size))
        exact[: len(rows), : len(rows)] = kernel.in_float64(vectors, vectors)
        return exact
    if size <= _TILE or not on_one_cpu():
        return _whole(kernel, rows.tile(size))
    # On a CPU it pays to compute mirrored tiles once, and never to touch the padding's pages.
    gram, tiles = aligned(np.zeros, size, size), list(rows.tiles(_TILE))
    known = 0 if corner is None else len(corner)
    gram[:known, :known] = corner
    spans = [slice(start, start + _TILE) for start in range(0, len(rows), _TILE)]
    for i in range(known // _TILE, len(tiles)):
        for j, pair in enumerate([_mirrored(kernel, tiles[i], tile) for tile in tiles[: i + 1]]):
            places = gram[spans[i], spans[j]], gram[spans[j], spans[i]]
            for place, block in zip(places, pair, strict=True):
                place[:] = np.asarray(block)[: len(place), : place.shape[1]]
    return put(gram)


class Grams:
    """The matrices of successive working sets. On a CPU, each copies what it can from the last."""

    def __init__(self, kernel: Kernel, rows: Rows) -> None:
        self._kernel, self._rows = kernel, rows
        self._members, self._last = np.arange(0), np.zeros((0, 0), np.float32)

    def known_first(self, members: np.ndarray) -> np.ndarray:
        """The order in which `of` can copy most."""
        still_there = self._members[np.isin(self._members, members)]
        return np.concatenate([still_there, np.setdiff1d(members, still_there)])

    def of(self, members: np.ndarray, size: int) -> Float[Array, "size size"]:
        places = np.flatnonzero(np.isin(self._members, members))
        if not np.array_equal(self._members[places], members[: len(places)]):
            places = places[:0]
        corner = self._last.take(places, axis=0).take(places, axis=1)
        gram = gram_matrix(self._kernel, self._rows[members], size, corner)
        if on_one_cpu() and self._rows.width >= _WIDE and size <= _LARGEST_KEPT:
            self._members, self._last = members, np.asarray(gram)
        return gram


@shared
def _whole(kernel: Kernel, tile: Tile) -> Array:
    return by_rows(kernel(by_rows(tile), tile))


@jit
def _mirrored(kernel: Kernel, a: Tile, b: Tile) -> tuple[Array, Array]:
    block = jax.lax.optimization_barrier(kernel(a, b))  # a fused transpose is 10 times slower
    return block, block.T
