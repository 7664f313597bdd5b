"""Each row's nearest few, kept up to date as tiles of distances arrive.

Selecting costs more than the products unless most of a tile is dismissed at a glance. A device does
that by groups of columns. One CPU, where `top_k` takes 3 ns a value, does it by a threshold.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from sigjax.kernels.devices import by_rows, on_own_rows, put, shared
from sigjax.kernels.hardware import on_one_cpu

_GROUP = 16


class Nearest(NamedTuple):
    """Each row's candidates, nearest first."""

    distances: Any
    indices: Any


def no_candidates(height: int, count: int) -> Nearest:
    shape = height, count
    return put(Nearest(np.full(shape, np.inf, np.float32), np.full(shape, -1, np.int32)))


def merged(
    nearest: Nearest, distances: Array, ids: np.ndarray, transposed: bool = False
) -> Nearest:
    """`nearest`, after each row has met the rows `ids`. If those rise, ties go to the lower."""
    merge: Any = _by_threshold if on_one_cpu() else _by_groups
    return merge(nearest, distances, ids, transposed)


def _grouped(count: int, ids: Any) -> bool:
    """Whether to look at groups first: the best `count` values lie in the best `count` groups."""
    return 2 * count * _GROUP <= len(ids)


def _by_threshold(nearest: Nearest, tile: Array, ids: np.ndarray, transposed: bool) -> Nearest:
    so_far, indices = map(np.asarray, nearest)
    distances = np.asarray(tile).T if transposed else np.asarray(tile)
    height, count = so_far.shape
    nearer = distances < so_far[:, -1:].copy()
    if np.count_nonzero(nearer) > 4 * so_far.size:  # a first tile, or a nearer class
        minima = distances.reshape(height, _GROUP if _grouped(count, ids) else 1, -1).min(axis=1)
        nearer &= distances <= np.sort(minima)[:, count - 1, None].copy()
    if transposed:  # searching in memory's order is ten times as fast
        columns, rows = np.divmod(np.flatnonzero(nearer.T), height)
        order = np.argsort(rows.astype(np.uint16), kind="stable")
        rows, columns = rows[order], columns[order]
    else:
        rows, columns = np.divmod(np.flatnonzero(nearer), len(ids))
    arrivals = np.bincount(rows, minlength=height)
    places = count + np.arange(len(rows)) - (arrivals.cumsum() - arrivals)[rows]
    keys = np.full((height, count + arrivals.max()), np.iinfo(np.int64).max)
    keys[:, :count] = _keys(so_far, indices)
    keys[rows, places] = _keys(distances[rows, columns], ids[columns])
    best = np.sort(keys)[:, :count]
    return Nearest((best >> 32).astype(np.int32).view(np.float32), best.astype(np.int32))


def _keys(distances: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Integers that sort by distance and then by index."""
    return distances.view(np.int32).astype(np.int64) << 32 | indices.view(np.uint32)


@functools.partial(shared, static_argnums=3)
def _by_groups(nearest: Nearest, distances: Array, ids: Array, transposed: bool) -> Nearest:
    nearest, closeness = by_rows((nearest, -distances.T if transposed else -distances))
    height, count = nearest.indices.shape
    columns = jnp.broadcast_to(jnp.arange(len(ids))[None], closeness.shape)

    def top(values: Array) -> tuple[Array, Array]:
        return on_own_rows(lambda rows: jax.lax.top_k(rows, count), values)

    if _grouped(count, ids):
        groups = jnp.sort(top(closeness.reshape(height, -1, _GROUP).max(axis=2))[1])
        columns = (groups[..., None] * _GROUP + jnp.arange(_GROUP)[None, None]).reshape(height, -1)
        closeness = jnp.take_along_axis(closeness, columns, axis=1)
    best, places = top(jnp.concatenate([-nearest.distances, closeness], axis=1))
    known = jnp.take_along_axis(jnp.concatenate([nearest.indices, columns], axis=1), places, axis=1)
    return Nearest(-best, jnp.where(places < count, known, ids[known]))
