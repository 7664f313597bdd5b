"""The learning set of a writer-independent classifier, as pairs of row numbers."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sigjax.data.dataset import Dataset
from sigjax.errors import InputError


class LearningPairs(NamedTuple):
    """Rows of a data set, and 1 where both are by one writer, else 0."""

    left: np.ndarray
    right: np.ndarray
    labels: np.ndarray


def learning_rows(dataset: Dataset, writers: Sequence[str]) -> list[np.ndarray]:
    """The genuine rows of each writer who has any. Refuses writers that cannot give two classes."""
    genuine = dataset.rows_by_writer()
    rows = [genuine[writer] for writer in writers if len(genuine[writer])]
    if len(rows) < 2:
        raise InputError(
            f"{dataset.name}: too few usable writers: training needs 2 with genuine signatures, "
            f"and has {len(rows)}"
        )
    if max(map(len, rows)) < 2:
        raise InputError(
            f"{dataset.name}: no training writer has two distinct genuine signatures, "
            "so the learning set would have one class"
        )
    return rows


def learning_pairs(
    dataset: Dataset, writers: Sequence[str], signatures: int, rng: np.random.Generator
) -> LearningPairs:
    """Souza et al.'s learning set, from g = `signatures` genuine signatures of each writer.

    Positives are all g(g-1)/2 pairs. Negatives set each of g-1 of them against one genuine
    signature from each of g/2 other writers, drawn afresh for every reference. For an odd g the
    references take turns at rounding up and down, which keeps the classes equal.
    """
    rows = learning_rows(dataset, writers)
    counts = np.array([len(own) for own in rows])
    starts, flat = np.cumsum(counts) - counts, np.concatenate(rows)
    all_pairs = functools.cache(lambda count: np.triu_indices(count, 1))
    left: list[np.ndarray] = []
    right: list[np.ndarray] = []
    for index, own in enumerate(rows):
        chosen = rng.permutation(own)[:signatures]
        first, second = all_pairs(len(chosen))
        forgeries = []
        for turn in range(len(chosen) - 1):
            others = draw_others(len(rows), index, (len(chosen) + turn % 2) // 2, rng)
            forgeries.append(flat[starts[others] + rng.integers(counts[others])])
        left += chosen[first], np.repeat(chosen[:-1], list(map(len, forgeries)))
        right += chosen[second], *forgeries
    labels = np.repeat(np.tile([1, 0], len(rows)), list(map(len, left)))
    return LearningPairs(np.concatenate(left), np.concatenate(right), labels)


def draw_others(writers: int, own: int, wanted: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `wanted` different numbers below `writers`, none of which is `own`."""
    others = rng.choice(writers - 1, min(wanted, writers - 1), replace=False)
    return others + (others >= own)
