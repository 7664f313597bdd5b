"""Which writers train and which are tested. No writer is on both sides."""

import hashlib
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from sigjax.data.dataset import Dataset, Kind
from sigjax.evaluation.protocols import Protocol, short_writers


class Split(NamedTuple):
    """Writer ids, in the data set's order."""

    train: list[str]
    test: list[str]


def generator(seed: int, *labels: int | str) -> np.random.Generator:
    """A random stream for one purpose, which no other draw moves."""
    digest = hashlib.sha256("\0".join(map(str, (seed, *labels))).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest, "little"))


def fixed_split(dataset: Dataset, protocol: Protocol) -> Split | None:
    """The division that a set comes with, if it has one. `train` is empty if all are for tests."""
    writers = dataset.writer_ids
    test = set(dataset.writers[dataset.parts == "exploitation"].tolist())
    if not test and protocol.name == "brazilian":
        forged = set(dataset.writers[dataset.kinds != Kind.GENUINE].tolist())
        test = forged if len(forged) < len(writers) else set()
    return _divide(writers, test) if test else None


def split_writers(
    dataset: Dataset,
    protocol: Protocol,
    seed: int,
    replication: int,
    untestable: Collection[str] = (),
    folds: bool = False,
) -> Split:
    """The set's own division, or else (or with `folds`) one fold of 5x2 cross-validation.

    Replications 0 and 1 are the two folds of the first halving, 2 and 3 of the second, and so on.
    `untestable` writers, such as those that an extractor has seen, can train but are never tested.
    """
    barred = set(untestable)
    split = None if folds else fixed_split(dataset, protocol)
    if split is None:
        unfit = barred.union(short_writers(dataset, protocol))
        forged = set(dataset.writers[dataset.kinds == Kind.SKILLED].tolist())
        shuffled = generator(seed, "folds", replication // 2).permutation(dataset.writer_ids)
        # Dealing the writers in order of their use for testing gives each fold its share of them.
        dealt = sorted(
            shuffled.tolist(), key=lambda writer: (writer in unfit, writer not in forged)
        )
        split = _divide(dataset.writer_ids, set(dealt[replication % 2 :: 2]))
    return Split(split.train, [writer for writer in split.test if writer not in barred])


def shared_writers(first: Dataset, second: Dataset) -> set[tuple[str, str]]:
    """Pairs of ids, one from each set, that have a signature in common, whatever they are called.

    Equal features count too, so a copy is found in another file format or after extraction. They
    do so only if they are many: a few measurements of different images may well be equal.
    """
    owners: dict[str | bytes, set[str]] = {}
    for writer, mark in _marks(first):
        owners.setdefault(mark, set()).add(writer)
    return {(owner, writer) for writer, mark in _marks(second) for owner in owners.get(mark, ())}


def second_names(dataset: Dataset) -> list[str]:
    """Ids that hold several of an earlier id's genuine signatures: one person, filed twice."""
    genuine = dataset.kinds == Kind.GENUINE
    filed = zip(dataset.writers[genuine].tolist(), dataset.digests[genuine].tolist(), strict=True)
    first_owner: dict[str, str] = {}
    links = Counter((first_owner.setdefault(digest, w), w) for w, digest in dict.fromkeys(filed))
    return list(dict.fromkeys(w for (owner, w), count in links.items() if owner != w and count > 1))


def _marks(dataset: Dataset) -> list[tuple[str, str | bytes]]:
    writers = dataset.writers.tolist()
    marks = list(zip(writers, dataset.digests.tolist(), strict=True))
    if dataset.features is not None and _are_telling(dataset.features):
        contents = (hashlib.sha256(row.tobytes()).digest() for row in dataset.features)
        marks += zip(writers, contents, strict=True)
    return marks


def _are_telling(features: np.ndarray) -> bool:
    return features.shape[1] >= 16 or not np.array_equal(features, np.round(features))


def _divide(writers: list[str], test: set[str]) -> Split:
    return Split([w for w in writers if w not in test], [w for w in writers if w in test])
