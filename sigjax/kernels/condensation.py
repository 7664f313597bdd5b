"""Hart's condensed nearest neighbour rule (1968), in exact row order.

A row is kept if the nearest row kept so far has another label; of equally near ones the first kept
counts. Rows go in blocks. One product compares a block with the kept rows that it has not seen yet,
and a loop then visits only the rows that may need keeping.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from sigjax.kernels.devices import by_rows, put, shared, whole
from sigjax.kernels.distances import distances_from, product_distances, product_error
from sigjax.kernels.hardware import tile_rows
from sigjax.kernels.rows import Rows, Tile

_BLOCK, _KEPT_TILE = 512, 128  # on a CPU
_FIRST_CAPACITY = 16  # blocks; each enlargement compiles again


class Condensed(NamedTuple):
    """The kept rows in the order of keeping, and whether the last pass added none."""

    indices: np.ndarray
    passes: int
    converged: bool


class _Store(NamedTuple):
    """The kept rows. Those past `size` have infinite norms."""

    tile: Tile
    labels: Array
    size: Array


class _Block(NamedTuple):
    """What a block's rows know of the first `seen` kept rows."""

    friend: Array  # squared distance to the nearest with the same label
    enemy: Array  # and with another
    place: Array  # in the store, or -1
    seen: Array


def condense(rows: Rows, labels: np.ndarray, max_passes: int | None = None) -> Condensed:
    """Pass over the rows until a pass keeps none, or `max_passes` times."""
    height, kept_tile = tile_rows(len(rows), _BLOCK), tile_rows(len(rows), _KEPT_TILE)
    starts = range(0, len(rows), height)
    far = np.full(height, np.inf, np.float32)
    blocks = [_Block(*put((far, far, np.full(height, -1, np.int32), np.int32(0))))]
    blocks *= len(starts)
    store = _enlarged(None, height * _FIRST_CAPACITY, rows.width)
    count = at_most = passes = 0
    width = rows.rounding_width()
    converged = False
    while not converged and passes != max_passes:
        count_before, passes = count, passes + 1
        for number, start in enumerate(starts):
            part = slice(start, start + height)
            tile = rows[part].tile(height)  # while the device works on the block before
            if at_most + height + kept_tile > len(store.labels):  # only then wait for the device
                at_most = int(store.size)
                if at_most + 2 * height + kept_tile > len(store.labels):
                    store = _enlarged(store, 2 * len(store.labels), rows.width)
            at_most += height
            own_labels = np.resize(labels[part], height).astype(np.int32)
            blocks[number] = _visit(store, blocks[number], tile, own_labels, kept_tile, width)
            store = _extended(store, blocks[number], tile, own_labels)
        count = int(store.size)
        converged = count == count_before
    places = np.concatenate(jax.device_get([block.place for block in blocks]))
    kept = np.flatnonzero(places >= 0)
    return Condensed(kept[np.argsort(places[kept])], passes, converged)


def _enlarged(store: _Store | None, capacity: int, width: int) -> _Store:
    vectors, norms = np.zeros((capacity, width), np.float32), np.full(capacity, np.inf, np.float32)
    labels, count = np.zeros(capacity, np.int32), np.int32(0)
    if store is not None:
        used = slice(len(store.labels))
        (vectors[used], norms[used]), labels[used], count = jax.device_get(store)
    return put(_Store(Tile(vectors, norms), labels, count))  # type: ignore[arg-type]


@functools.partial(shared, static_argnums=4)
def _visit(
    store: _Store, block: _Block, tile: Tile, labels: Array, kept_tile: int, width: float
) -> _Block:
    """Apply the rule to each row of one block, in order. Rows to keep get their `place`."""
    height = len(tile.vectors)
    positions = jnp.arange(height)
    # Each device repeats the loop over suspects, in which an exchange would cost more than a step.
    (own_rows, own_labels), (tile, labels) = by_rows((tile, labels)), whole((tile, labels))

    def meet(block: _Block, distances: Array, same: Array) -> _Block:
        return block._replace(
            friend=jnp.minimum(block.friend, jnp.where(same, distances, jnp.inf).min(axis=1)),
            enemy=jnp.minimum(block.enemy, jnp.where(same, jnp.inf, distances).min(axis=1)),
        )

    def catch_up(block: _Block) -> _Block:
        kept, their_labels = _kept_from(store, block.seen, kept_tile)
        same = own_labels[:, None] == their_labels[None]
        block = meet(block, product_distances(own_rows, kept), same)
        return block._replace(seen=block.seen + kept_tile)

    def margin(block: _Block) -> Array:
        nearest = jnp.minimum(block.friend, block.enemy)
        return 2 * product_error(nearest, tile.norms, width)

    def next_suspect(block: _Block, start: Array) -> Array:
        open_rows = (positions >= start) & (block.place < 0) & jnp.isfinite(tile.norms)
        safe = block.friend + margin(block) < block.enemy
        return jnp.min(jnp.where(open_rows & ~safe, positions, height))

    def examine(state: tuple[_Block, Array]) -> tuple[_Block, Array]:
        block, row = state
        vector, label = tile.vectors[row], labels[row]
        distances = distances_from(vector, tile.vectors)
        close_call = block.enemy[row] + margin(block)[row] >= block.friend[row]
        stored = _nearest_stored(store, vector, close_call, kept_tile)
        newly_kept = block.place >= store.size
        new = jnp.argmin(jnp.where(newly_kept, distances, jnp.inf))
        # Measured side by side, so that two copies of a row tie exactly.
        rivals = distances_from(vector, jnp.stack([store.tile.vectors[stored], tile.vectors[new]]))
        new_is_nearer = newly_kept.any() & ((rivals[1] < rivals[0]) | (store.size == 0))
        nearest_label = jnp.where(new_is_nearer, labels[new], store.labels[stored])
        keep = ~close_call | (nearest_label != label) | (block.seen == 0)
        block = meet(block, jnp.where(keep, distances, jnp.inf)[:, None], labels[:, None] == label)
        place = jnp.where(keep & (positions == row), block.seen, block.place)
        block = block._replace(place=place, seen=block.seen + keep.astype(jnp.int32))
        return block, next_suspect(block, row + 1)

    block = whole(jax.lax.while_loop(lambda block: block.seen < store.size, catch_up, block))
    state = block._replace(seen=store.size), next_suspect(block, jnp.int32(0))
    return jax.lax.while_loop(lambda state: state[1] < height, examine, state)[0]


@functools.partial(shared, donate_argnums=0)
def _extended(store: _Store, block: _Block, tile: Tile, labels: Array) -> _Store:
    """Apart from `_visit`, because XLA copies a buffer that one program both reads and writes."""
    places = jnp.where(block.place >= store.size, block.place, len(store.labels))
    tile, labels = jax.tree.map(
        lambda kept, new: kept.at[places].set(new, mode="drop"),
        (store.tile, store.labels),
        (tile, labels),
    )
    return _Store(tile, labels, block.seen + 0)  # a copy, since the store's buffers are given away


def _kept_from(store: _Store, start: Array, count: int) -> tuple[Tile, Array]:
    return jax.tree.map(
        lambda array: jax.lax.dynamic_slice_in_dim(array, start, count), (store.tile, store.labels)
    )


def _nearest_stored(store: _Store, vector: Array, wanted: Array, kept_tile: int) -> Array:
    """The place of the nearest stored row by direct distances. It costs nothing unless `wanted`."""

    def search(number: Array, best: tuple[Array, Array]) -> tuple[Array, Array]:
        kept, _ = _kept_from(store, number * kept_tile, kept_tile)
        distances = distances_from(vector, kept.vectors)
        distances = jnp.where(jnp.isfinite(kept.norms), distances, jnp.inf)
        nearest = jnp.argmin(distances)
        place = jnp.where(distances[nearest] < best[0], number * kept_tile + nearest, best[1])
        return jnp.minimum(distances[nearest], best[0]), place

    tiles = jnp.where(wanted, -(-store.size // kept_tile), 0)
    return jax.lax.fori_loop(0, tiles, search, (jnp.float32(jnp.inf), jnp.int32(0)))[1]
