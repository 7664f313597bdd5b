"""Copies of one signature whose pixels differ, because it was cropped, toned or saved anew."""

import dataclasses
import hashlib
from collections.abc import Callable, Iterator

import numpy as np

from sigjax.data.cores import in_threads
from sigjax.data.dataset import Dataset
from sigjax.data.digests import remembered
from sigjax.features.seen import thumbnail_of

_LEAST_CORRELATION = 0.93  # nobody signs twice so alike
_ROWS_AT_ONCE = 256
_CACHE = "near-duplicates-v2"


def look_alikes(thumbnails: dict[int, np.ndarray]) -> Iterator[tuple[int, int, float]]:
    """Each row that repeats an earlier one, with that one and their correlation."""
    rows, vectors = list(thumbnails), np.array(list(thumbnails.values()))
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        stop = start + _ROWS_AT_ONCE
        earlier = np.tril(vectors[start:stop] @ vectors[:stop].T, start - 1)
        for row, correlations in zip(rows[start:stop], earlier, strict=True):
            if (best := float(correlations.max())) >= _LEAST_CORRELATION:
                yield row, rows[correlations.argmax()], min(best, 1.0)


def mark_near_duplicates(
    dataset: Dataset, progress: Callable[[int], None] = lambda _: None
) -> Dataset:
    """The same rows, where an image that repeats one of its writer and kind has that one's digest.

    So `without_duplicates` finds it, even in a feature file, which has no images to compare. A
    forgery never repeats a genuine signature, since dropping tracings would flatter a result.
    Every image is read the first time, and the answer is cached by content.
    """
    if dataset.images is None:
        return dataset
    distinct = dataset.without_duplicates()
    labels = (distinct.writers, distinct.kinds, distinct.digests)
    key = hashlib.sha256(ascii([column.tolist() for column in labels]).encode()).hexdigest()
    original_of: dict[str, str] = {}
    for rows in remembered(_CACHE, key, lambda: list(_repeats(distinct, progress))):
        copy, original = (str(distinct.digests[row]) for row in rows)
        original_of[copy] = original_of.get(original, original)
    digests = [original_of.get(digest, digest) for digest in dataset.digests.tolist()]
    return dataclasses.replace(dataset, digests=np.array(digests))


def without_near_duplicates(
    dataset: Dataset, progress: Callable[[int], None] = lambda _: None
) -> Dataset:
    """The set with one row for each signature, however its copies were saved."""
    return mark_near_duplicates(dataset, progress).without_duplicates()


def _repeats(dataset: Dataset, progress: Callable[[int], None]) -> Iterator[tuple[int, int]]:
    images = dataset.images or ()
    groups: dict[tuple[str, int], list[int]] = {}
    for row, label in enumerate(zip(dataset.writers.tolist(), dataset.kinds.tolist(), strict=True)):
        groups.setdefault(label, []).append(row)
    for rows in groups.values():
        found = zip(rows, in_threads(thumbnail_of, [images[row] for row in rows]), strict=True)
        usable = {row: small for row, small in found if small is not None}
        yield from ((row, original) for row, original, _ in look_alikes(usable))
        progress(len(rows))
