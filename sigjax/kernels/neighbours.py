"""Exact k nearest neighbours within one set of rows. A row is left out of its own by index.

Matrix products propose a few more candidates than k, each mirrored pair of tiles from one product.
Where rounding could change the answer, the candidates' distances are taken again directly. Where it
could even have hidden a neighbour, the row is searched again more precisely. Ties go to the lower
index.
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from sigjax.kernels.candidates import Nearest, merged, no_candidates
from sigjax.kernels.devices import by_rows, shared
from sigjax.kernels.distances import (
    direct_distances,
    distances_from,
    product_distances,
    product_error,
)
from sigjax.kernels.hardware import screening_type, snug_rows, tile_rows
from sigjax.kernels.rows import Rows, Tile

_Item = TypeVar("_Item")

_TILE = 1024  # on a CPU
_RESIDENT_TILES = 8
_SPARE = {jnp.float32: 3, jnp.bfloat16: 17}  # candidates beyond k
_MANY_REPEATS = 16
_FEW_LEFT = 0.2  # of a class: fewer rows than this are searched by themselves


def nearest_neighbours(rows: Rows, k: int) -> np.ndarray:
    """(n, k) row numbers, nearest first."""
    return _search(
        rows, np.arange(len(rows)), k, jnp.float32, lambda _, found: found, in_order=True
    )


def disagreeing_neighbours(rows: Rows, labels: np.ndarray, k: int) -> np.ndarray:
    """How many of each row's k nearest neighbours have another label.

    This needs less than knowing the neighbours. A close call between two that both agree does not
    matter, and a row with k friends nearer than any enemy need not meet its other friends.
    """
    dtype = screening_type() if rows.width >= 256 and len(rows) > 2 * _TILE else jnp.float32

    def disagree(queries: np.ndarray, found: np.ndarray) -> np.ndarray:
        return labels[found] != labels[queries, None]

    return disagree(np.arange(len(rows)), _search(rows, labels, k, dtype, disagree)).sum(axis=1)


def _search(
    rows: Rows,
    labels: np.ndarray,
    k: int,
    dtype: Any,
    outcome: Callable[[np.ndarray, np.ndarray], np.ndarray],
    in_order: bool = False,
) -> np.ndarray:
    """(n, k) neighbours, exact up to exchanging those that have the same `outcome`."""
    neighbours, width = np.empty((len(rows), k), np.int64), rows.rounding_width()
    if width > _MANY_REPEATS * rows.width:  # equal values also round to bfloat16 in step
        dtype = jnp.float32

    def settle(queries: np.ndarray, nearest: Nearest, norms: np.ndarray, dtype: Any) -> np.ndarray:
        """Record these rows' neighbours, and return the rows whose candidates may lack one."""
        low, high = _bounds(nearest.distances, norms, width, dtype)
        inside = np.arange(low.shape[1]) < k
        doubtful = np.where(inside, high >= low[:, k, None], low <= high[:, k - 1, None])
        outcomes = outcome(queries, nearest.indices)
        mixed = (doubtful & (outcomes != outcomes[:, k, None])).any(axis=1)
        if in_order:
            mixed |= (high[:, : k - 1] >= low[:, 1:k]).any(axis=1)
        incomplete = doubtful[:, -1]
        neighbours[queries] = nearest.indices[:, :k]
        close = np.flatnonzero(mixed & ~incomplete)
        neighbours[queries[close]] = _reordered(rows, queries[close], nearest.indices[close])[:, :k]
        return queries[incomplete]

    nearest, norms, passed_over = _all_against_all(rows, labels, k, dtype, width)
    searched = np.flatnonzero(~passed_over)
    left = settle(searched, Nearest(*(part[searched] for part in nearest)), norms[searched], dtype)
    left = np.union1d(left, np.flatnonzero(passed_over))
    if len(left) and (dtype != jnp.float32 or passed_over.any()):
        nearest = _some_against_all(rows, left, k + _SPARE[jnp.float32], product_distances)
        left = settle(left, nearest, norms[left], jnp.float32)
    if len(left):
        neighbours[left] = _some_against_all(rows, left, k, direct_distances).indices
    return neighbours


def _bounds(distances: np.ndarray, norms: np.ndarray, width: float, dtype: Any) -> np.ndarray:
    error = product_error(np.nan_to_num(distances, posinf=0), norms[:, None], width, dtype)
    return np.stack([distances - error, distances + error])


def _all_against_all(
    rows: Rows, labels: np.ndarray, k: int, dtype: Any, width: float
) -> tuple[Nearest, np.ndarray, np.ndarray]:
    """Every row's candidates and squared norm, and the rows whose search is still to be done."""
    height = snug_rows(len(rows), _TILE, 2 * len(rows) * rows.width) or tile_rows(len(rows), _TILE)
    order = np.argsort(labels, kind="stable")
    places = np.argsort(order)
    members = [order[start : start + height] for start in range(0, len(rows), height)]
    ids = [_padded_ids(own, height) for own in members]
    nearest = [no_candidates(height, k + _SPARE[dtype])] * len(members)
    norms: dict[Any, Array] = {}

    def products(wanted: np.ndarray) -> Iterator[tuple[Any, Any, Array]]:
        for first in range(0, len(members), _RESIDENT_TILES):
            band = wanted[first : first + _RESIDENT_TILES]
            resident = {
                i: rows[members[i]].tile(height, dtype)
                for i in first + np.flatnonzero(band.any(axis=1))
            }
            norms.update({i: tile.norms for i, tile in resident.items()})
            for j in np.flatnonzero(band.any(axis=0)):
                tile = resident[j] if j in resident else rows[members[j]].tile(height, dtype)
                for i in first + np.flatnonzero(band[:, j]):
                    yield i, j, _distances(resident[i], tile, ids[i], ids[j], product_distances)

    def compare(wanted: np.ndarray) -> None:
        for i, j, distances in _one_ahead(products(wanted)):
            nearest[i] = merged(nearest[i], distances, ids[j])
            if i != j:
                nearest[j] = merged(nearest[j], distances, ids[i], transposed=True)

    def in_row_order() -> tuple[Nearest, np.ndarray]:
        tiles = jax.device_get([(*own, norms[i]) for i, own in enumerate(nearest)])
        *found, own_norms = (np.concatenate(part)[places] for part in zip(*tiles, strict=True))
        return Nearest(*found), own_norms

    # Tiles that hold one class meet each other last, and only if the class still needs it.
    sole_class = np.array([labels[own[0]] if np.ptp(labels[own]) == 0 else -1 for own in members])
    friends = np.triu((sole_class[:, None] == sole_class) & (sole_class >= 0), 1)
    compare(np.triu(~friends))
    passed_over = np.zeros(len(rows), bool)
    if friends.any():
        so_far, own_norms = in_row_order()
        low, high = _bounds(so_far.distances, own_norms, width, dtype)
        could_be_enemy = labels[so_far.indices] != labels[:, None]
        could_be_enemy[:, -1] = True
        unsettled = (could_be_enemy & (low <= high[:, k - 1, None])).any(axis=1)
        for label in np.unique(sole_class[friends.any(axis=1)]):
            own = np.concatenate(list(itertools.compress(members, sole_class == label)))
            if unsettled[own].mean() < _FEW_LEFT:
                friends[sole_class == label], passed_over[own] = False, unsettled[own]
        compare(friends)
    return *in_row_order(), passed_over


def _some_against_all(
    rows: Rows, queries: np.ndarray, count: int, measure: Callable[[Tile, Tile], Array]
) -> Nearest:
    height, width = tile_rows(len(queries), 256), tile_rows(len(rows), _TILE)
    found = []
    for band in range(0, len(queries), 4 * _RESIDENT_TILES * height):
        own = queries[band : band + 4 * _RESIDENT_TILES * height]
        tiles = list(rows[own].tiles(height))
        ids = [_padded_ids(own[start:][:height], height) for start in range(0, len(own), height)]
        nearest = [no_candidates(height, count)] * len(tiles)
        for start, other in zip(range(0, len(rows), width), rows.tiles(width), strict=True):
            other_ids = _padded_ids(np.arange(start, min(start + width, len(rows))), width)
            for i, tile in enumerate(tiles):
                distances = _distances(tile, other, ids[i], other_ids, measure)
                nearest[i] = merged(nearest[i], distances, other_ids)
        found += jax.device_get(nearest)
    return Nearest(*(np.concatenate(part)[: len(queries)] for part in zip(*found, strict=True)))


def _reordered(rows: Rows, queries: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """`candidates`, sorted by direct distances."""
    count, batch = candidates.shape[1], tile_rows(len(queries), 64)
    distances = np.empty(candidates.shape, np.float32)
    for start in range(0, len(queries), batch):
        part = slice(start, start + batch)
        theirs = rows[candidates[part].ravel()].tile(batch * count).vectors
        found = _paired_distances(rows[queries[part]].tile(batch).vectors, theirs)
        distances[part] = np.asarray(found)[: len(queries[part])]
    distances[candidates < 0] = np.inf
    return np.take_along_axis(candidates, np.lexsort((candidates, distances)), axis=1)


def _padded_ids(indices: np.ndarray, height: int) -> np.ndarray:
    return np.pad(indices, (0, height - len(indices)), constant_values=-1).astype(np.int32)


def _one_ahead(launches: Iterator[_Item]) -> Iterator[_Item]:
    """The same items, each only once the next is under way, so the device never waits for us."""
    return (item for item, _ in itertools.pairwise(itertools.chain(launches, [None])))  # type: ignore[misc]


@functools.partial(shared, results=by_rows, static_argnums=4)
def _distances(
    a: Tile, b: Tile, a_ids: Array, b_ids: Array, measure: Callable[[Tile, Tile], Array]
) -> Array:
    """Each row is infinitely far from itself."""
    return jnp.where(a_ids[:, None] == b_ids[None], jnp.inf, measure(by_rows(a), b))


@shared
def _paired_distances(vectors: Array, theirs: Array) -> Array:
    return jax.vmap(distances_from)(vectors, theirs.reshape(len(vectors), -1, vectors.shape[1]))
