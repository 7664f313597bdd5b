"""The protocol of Ribeiro et al.: every writer both trains and is tested, forgeries included."""

import numpy as np

from sigjax.data.dataset import Dataset, Kind
from sigjax.errors import InputError
from sigjax.features.extractor import get_extractor
from sigjax.studies.inputs import listed, open_dataset, open_features, with_features
from sigjax.studies.run import Run

_USUAL = "handcrafted"
_HELD_OUT = 1 / 6  # 4 of 24 genuine signatures, and 5 of 30 forgeries
_LEAST_OF_A_CLASS = 3  # one to test, and two for cross-validation


def open_writers(path: str, extractor: str, most: int | None, seed: int, run: Run) -> Dataset:
    """The first `most` usable writers, or all, with features. No other image is extracted."""
    dataset = open_dataset(path, run, writers=most or 10, genuine=24, skilled=30, seed=seed)
    if dataset.features is None:
        seen = get_extractor(extractor or _USUAL).seen_writers(dataset)
    else:
        data = open_features(dataset, extractor, run, usual=_USUAL)
        dataset, seen = data.dataset, list(data.seen)
    dataset = _usable_writers(dataset, seen, run)
    if most:
        dataset = first_writers(dataset, most)
    if dataset.features is not None:
        return dataset
    return with_features(dataset, extractor or _USUAL, run)


def _usable_writers(dataset: Dataset, seen: list[str], run: Run) -> Dataset:
    """The writers with enough of both classes: of a divided set, those of its exploitation part."""
    if (dataset.parts == "exploitation").any():
        dataset = dataset.select(parts="exploitation")
    if seen := [writer for writer in dataset.writer_ids if writer in seen]:
        run.note(f"Left out, because the extractor was trained on them: {listed(seen)}.")
    genuine = dataset.rows_by_writer()
    totals = dict(zip(*np.unique(dataset.writers, return_counts=True), strict=True))
    short = [
        writer
        for writer, rows in genuine.items()
        if min(len(rows), totals[writer] - len(rows)) < _LEAST_OF_A_CLASS
    ]
    need = f"{_LEAST_OF_A_CLASS} distinct genuine signatures and {_LEAST_OF_A_CLASS} forgeries"
    if len(genuine.keys() - {*short, *seen}) < 2:
        raise InputError(
            f"{dataset.name}: too few usable writers: this protocol needs two that have {need} "
            "each, and whom the extractor was not trained on"
        )
    if short:
        run.note(f"Left out for want of {need}: {listed(short)}.")
    return dataset.take(~np.isin(dataset.writers, short + seen))


def first_writers(dataset: Dataset, count: int) -> Dataset:
    writers = dataset.writer_ids
    if count > len(writers):
        raise InputError(
            f"--writers asks for {count}, and {dataset.name} has {len(writers)} usable"
        )
    return dataset if count == len(writers) else dataset.select(writers=writers[:count])


def is_forged(dataset: Dataset) -> np.ndarray:
    return dataset.kinds != Kind.GENUINE


def hold_out(dataset: Dataset, rng: np.random.Generator) -> np.ndarray:
    """A mask of test rows: a random sixth of each writer's genuine ones, and of the forged."""
    held, forged = np.zeros(len(dataset), bool), is_forged(dataset)
    for writer in dataset.writer_ids:
        own = np.flatnonzero(dataset.writers == writer)
        for rows in (own[~forged[own]], own[forged[own]]):
            held[rng.permutation(rows)[: max(1, round(len(rows) * _HELD_OUT))]] = True
    return held


def percent(events: np.ndarray) -> float:
    """The share of true entries; NaN if there are none at all."""
    return float(100 * np.mean(events)) if len(events) else np.nan


def detection_rates(flagged: np.ndarray, forged: np.ndarray) -> dict[str, float]:
    """Table 1's test columns. The forgery is the positive class, so FAR is 100 less the recall."""
    return {
        "recall": percent(flagged[forged]),
        "precision": percent(forged[flagged]),
        "frr": percent(flagged[~forged]),
        "far": percent(~flagged[forged]),
        "test_accuracy": percent(flagged == forged),
        "f1": float(200 * np.sum(flagged & forged) / (flagged.sum() + forged.sum())),
    }
