"""One view of an array or of `Pairs`, from which the kernels draw tiles of a fixed height."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial

from sigjax.kernels.devices import put, shared
from sigjax.kernels.dichotomy import Pairs
from sigjax.kernels.hardware import fits_on_device, on_cpu, tile_rows

Matrix = np.ndarray | Array | Pairs
_SAMPLE, _ROUNDING_SAMPLE = 128, 16
_SMALL = 2**23  # values: sending these by tiles costs less than a compile for their shape


class Tile(NamedTuple):
    """Rows on the device, with their squared norms. Padding has an infinite norm."""

    vectors: Array
    norms: Array


def make_tile(vectors: Array, count: Any, dtype: Any = jnp.float32) -> Tile:
    """A tile of the first `count` vectors, rounded to `dtype`."""
    if dtype != jnp.float32:  # on a GPU, XLA would skip a cast down and up again
        vectors = jax.lax.reduce_precision(vectors, jnp.finfo(dtype).nexp, jnp.finfo(dtype).nmant)
    norms = jnp.sum(jnp.square(vectors), axis=1)
    return Tile(vectors.astype(dtype), jnp.where(jnp.arange(len(vectors)) < count, norms, jnp.inf))


@dataclasses.dataclass(frozen=True, eq=False)
class Rows:
    """Rows `indices` of `source`, less `centre`, in float32."""

    source: Matrix
    indices: np.ndarray
    centre: np.ndarray

    @classmethod
    def of(cls, x: Matrix, centre: np.ndarray | None = None, on_host: bool = False) -> Rows:
        """All rows of `x`, moved near the origin unless a `centre` is given.

        With `on_host` a NumPy array stays there, and keeps its digits.
        """
        if centre is None:
            centre = np.zeros(x.shape[1]) if isinstance(x, Pairs) else _centre_of(x)
        if isinstance(x, Array):
            x = put(x)
        elif (
            isinstance(x, np.ndarray)
            and not on_host
            and x.size > _SMALL
            and fits_on_device(4 * x.size)
        ):
            # Otherwise tiles are sent as needed. On a CPU a copy would only double the memory.
            on_device = put(np.asarray(x - centre if centre.any() else x, np.float32))
            return _Centred(on_device, np.arange(len(x)), centre)
        return cls(x, np.arange(len(x)), centre)

    def __len__(self) -> int:
        return len(self.indices)

    @property
    def width(self) -> int:
        return len(self.centre)

    def __getitem__(self, rows: np.ndarray | slice) -> Rows:
        return dataclasses.replace(self, indices=self.indices[rows])

    def height(self, on_a_cpu: int) -> int:
        """`tile_rows` for the whole source, so that all its subsets share compiled kernels."""
        return tile_rows(len(self.source), on_a_cpu)

    def tile(self, height: int, dtype: Any = jnp.float32) -> Tile:
        """These rows, repeated as needed to make `height` of them."""
        rows = np.resize(self.indices, height)
        if isinstance(self.source, np.ndarray):
            vectors = _gathered(self.source, rows, self.centre)
            if dtype == jnp.float32:  # a kernel would only add a compile
                norms = np.where(np.arange(height) < len(self), np.vecdot(vectors, vectors), np.inf)
                return put(Tile(vectors, norms))  # type: ignore[arg-type]
            return _made(Partial(jnp.asarray, put(vectors)), None, len(self), dtype)
        if isinstance(self.source, Pairs):
            recipe = self.source.recipe(rows)
        else:
            recipe = Partial(_take, self.source, rows)
        return _made(recipe, self._shift, len(self), dtype)

    def tiles(self, height: int, dtype: Any = jnp.float32) -> Iterator[Tile]:
        for start in range(0, len(self), height):
            tile = self[start : start + height].tile(height, dtype)
            if on_cpu():
                tile.norms.block_until_ready()  # tiles made far ahead cost fresh pages each
            yield tile

    def to_numpy(self) -> np.ndarray:
        parts = [np.asarray(tile.vectors) for tile in self.tiles(self.height(256))]
        return np.concatenate(parts or [np.zeros((0, self.width), np.float32)])[: len(self)]

    def rounding_width(self) -> float:
        """The width that `product_error` should assume.

        Rounding errors mostly cancel, but those of equal terms add up. So m equal terms in a
        product of two rows, as from repeated columns, count as m squared.
        """
        sample = self[:: max(1, len(self) // _ROUNDING_SAMPLE)][:_ROUNDING_SAMPLE].to_numpy()
        terms = sample * np.roll(sample, 1, axis=0)
        repeats = (np.unique(row[row != 0], return_counts=True)[1] for row in terms)
        return max(self.width, *(float(counts @ counts) for counts in repeats))

    def to_float64(self) -> np.ndarray:
        """On the host, with all the digits of a source that is there too."""
        if isinstance(self.source, np.ndarray):
            return self.source[self.indices] - self.centre.astype(np.float64)
        return self.to_numpy().astype(np.float64)

    @property
    def _shift(self) -> np.ndarray | None:
        """What the device has yet to subtract."""
        return self.centre.astype(np.float32)[None] if self.centre.any() else None


class _Centred(Rows):
    """Rows whose source was centred on its way to the device, before it was rounded."""

    _shift = None


def aligned(allocate: Callable[..., np.ndarray], height: int, width: int) -> np.ndarray:
    """JAX adopts a host array without copying it only if it starts on a 64-byte boundary."""
    memory = allocate(height * width + 16, np.float32)
    start = -memory.ctypes.data % 64 // 4
    return memory[start : start + height * width].reshape(height, width)


def _gathered(source: np.ndarray, rows: np.ndarray, centre: np.ndarray) -> np.ndarray:
    vectors = aligned(np.empty, len(rows), len(centre))
    if source.dtype == np.float32 and source.flags.c_contiguous:
        gathered = np.take(source, rows, axis=0, out=vectors, mode="clip")
    else:
        gathered = source[rows]
    if centre.any():
        # Centred before it is rounded, so that float64 far from the origin keeps its detail.
        np.subtract(gathered, centre, out=vectors)
    elif gathered is not vectors:
        vectors[:] = gathered
    return vectors


def _centre_of(x: np.ndarray | Array) -> np.ndarray:
    """A round number near the middle of each column that is far from zero, and 0 for the others.

    Subtracting it is then exact for float32 and integer data, so ties stay ties.
    """
    sample = np.sort(np.asarray(x[:: max(1, len(x) // _SAMPLE)]).T, axis=1).astype(np.float64)
    count = sample.shape[1]
    middle = sample[:, count // 2]
    spread = np.sort(np.abs(sample - middle[:, None]), axis=1)[:, count * 3 // 4]
    step = np.exp2(np.floor(np.log2(np.where(spread > 0, spread, 1))))
    centre = np.where(spread > 0, np.round(middle / step) * step, middle)
    return np.where(np.abs(middle) > 4 * spread, centre, 0)


def _take(source: Array, rows: Array) -> Array:
    return source[rows]


@functools.partial(shared, static_argnums=3)
def _made(recipe: Partial, shift: Array | None, count: int, dtype: Any) -> Tile:
    return make_tile(recipe() if shift is None else recipe() - shift, count, dtype)
