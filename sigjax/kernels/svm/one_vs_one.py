"""Several classes as one SVM for each pair of them, in libsvm's layout.

Column n of the (classes - 1, rows) coefficients belongs to a row of class c. Its entry j is for the
SVM against class j if j < c, and against class j + 1 otherwise. A pair's SVM is positive for the
earlier class, and pairs are listed as `np.triu_indices` lists them.
"""

import itertools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from sigjax.kernels.devices import by_rows, on_own_rows, shared
from sigjax.kernels.expansion import Kernel
from sigjax.kernels.rows import Rows, Tile
from sigjax.kernels.svm.smo import DualSolution, solve_dual
from sigjax.kernels.svm.solver import solve

_MANY_CLASSES, _SMALL_CLASS = 8, 192  # from here on, and up to here, pairs are solved in batches
_BATCH_ROWS = 768


class PairSolutions(NamedTuple):
    coefficients: np.ndarray
    biases: np.ndarray
    iterations: np.ndarray
    converged: np.ndarray


def pair_numbers(classes: int) -> np.ndarray:
    """(classes, classes - 1): the number of the pair that each class forms with each other one."""
    numbers = np.zeros((classes, classes), np.int64)
    numbers[np.triu_indices(classes, 1)] = np.arange(classes * (classes - 1) // 2)
    return (numbers + numbers.T)[~np.eye(classes, dtype=bool)].reshape(classes, -1)


def solve_pairs(
    kernel: Kernel,
    rows: Rows,
    members: list[np.ndarray],
    costs: np.ndarray,
    tol: float,
    max_iter: int,
) -> PairSolutions:
    """Train every pair. `members` lists each class's rows, and `costs` is each row's C."""
    classes = len(members)
    count = classes * (classes - 1) // 2
    result = PairSolutions(
        np.zeros((classes - 1, len(rows))),
        np.zeros(count),
        np.zeros(count, np.int32),
        np.zeros(count, bool),
    )
    are_small = max(map(len, members)) <= _SMALL_CLASS
    if classes >= _MANY_CLASSES and are_small and not kernel.on_host:
        _solve_in_batches(result, kernel, rows, members, costs, tol, max_iter)
        return result
    for number, (a, b) in enumerate(itertools.combinations(range(classes), 2)):
        both = np.concatenate([members[a], members[b]])
        signs = np.repeat([1.0, -1.0], [len(members[a]), len(members[b])])
        solution = solve(kernel, rows[both], signs, costs[both], tol, max_iter)
        result.coefficients[np.where(signs > 0, b - 1, a), both] = solution.coefficients
        result.biases[number] = solution.bias
        result.iterations[number] = solution.iterations
        result.converged[number] = solution.converged
    return result


def _solve_in_batches(
    result: PairSolutions,
    kernel: Kernel,
    rows: Rows,
    members: list[np.ndarray],
    costs: np.ndarray,
    tol: float,
    max_iter: int,
) -> None:
    """Pad classes to one size and group them. One product then serves all pairs of two groups."""
    classes = len(members)
    size = -(-max(map(len, members)) // 8) * 8
    groups = -(-classes // (_BATCH_ROWS // size))
    per_group = -(-classes // groups)
    slots = np.zeros((groups * per_group, size), np.int64)
    slot_costs = np.zeros(slots.shape, np.float32)  # a cost of 0 leaves padding out
    for label, own in enumerate(members):
        slots[label, : len(own)], slot_costs[label, : len(own)] = own, costs[own]
    labels = np.arange(len(slots)).reshape(groups, per_group)
    tiles = [rows[slots[group].ravel()].tile(per_group * size) for group in labels]
    sides = [
        _Side(tile, _own_blocks(kernel, tile, slot_costs[group]), slot_costs[group])
        for tile, group in zip(tiles, labels, strict=True)
    ]
    numbers = pair_numbers(classes)
    for i, j in itertools.combinations_with_replacement(range(groups), 2):
        wanted = (labels[i][:, None] < labels[j]) & (labels[j] < classes)
        batch = jax.device_get(_solve_batch(kernel, sides[i], sides[j], wanted, tol / 2, max_iter))
        first, second = np.nonzero(wanted)
        a, b = labels[i][first], labels[j][second]
        alpha = batch.alpha[wanted]
        for own, entry, values in ((a, b - 1, alpha[:, :size]), (b, a, -alpha[:, size:])):
            pair, place = np.nonzero(slot_costs[own])
            result.coefficients[entry[pair], slots[own[pair], place]] = values[pair, place]
        result.biases[numbers[b, a]] = batch.bias[wanted]
        result.iterations[numbers[b, a]] = batch.iterations[wanted]
        result.converged[numbers[b, a]] = batch.converged[wanted]


class _Side(NamedTuple):
    """A group of classes: their rows, each one's own kernel matrix, and (classes, size) costs."""

    tile: Tile
    blocks: Array
    costs: np.ndarray


@shared
def _own_blocks(kernel: Kernel, tile: Tile, costs: Array) -> Array:
    by_class = Tile(tile.vectors.reshape(*costs.shape, -1), tile.norms.reshape(costs.shape))
    return jax.vmap(kernel)(by_class, by_class)


@shared
def _solve_batch(
    kernel: Kernel, first: _Side, second: _Side, wanted: Array, tol: float, max_iter: int
) -> DualSolution:
    count, size = first.costs.shape
    across = by_rows(kernel(by_rows(first.tile), second.tile))
    across = across.reshape(count, size, count, size).swapaxes(1, 2)
    problems = across, first, second, wanted, tol, max_iter
    return on_own_rows(_solve_against_all, jnp.arange(count), *problems)


def _solve_against_all(
    some: Array,
    across: Array,
    first: _Side,
    second: _Side,
    wanted: Array,
    tol: float,
    max_iter: int,
) -> DualSolution:
    """The SVMs of `some` classes of the first group against each class of the second."""
    count, size = first.costs.shape
    signs = jnp.repeat(jnp.array([1, -1], jnp.float32), size)

    def solve_pair(a: Array, b: Array) -> DualSolution:
        gram = jnp.block([[first.blocks[a], across[a, b]], [across[a, b].T, second.blocks[b]]])
        costs = jnp.concatenate([first.costs[a], second.costs[b]])
        return solve_dual(gram, signs, jnp.where(wanted[a, b], costs, 0), tol, max_iter)

    return jax.vmap(jax.vmap(solve_pair, (None, 0)), (0, None))(some, jnp.arange(count))


def tally(decisions: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Each class's votes and summed decision values, (rows, classes), from (pairs, rows)."""
    votes, confidence = np.empty((2, classes, decisions.shape[1]))
    for label, numbers in enumerate(pair_numbers(classes)):
        as_later, as_earlier = decisions[numbers[:label]], decisions[numbers[label:]]
        votes[label] = (as_earlier > 0).sum(axis=0) + (as_later <= 0).sum(axis=0)
        confidence[label] = as_earlier.sum(axis=0) - as_later.sum(axis=0)
    return votes.T, confidence.T
