"""Opening a study's data: loaded or generated, without copies, and with features."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from sigjax.data.dataset import Dataset
from sigjax.data.families import SHAPES, SIGNET_DIMENSIONS
from sigjax.data.load import load_dataset
from sigjax.evaluation.splits import second_names
from sigjax.features.extraction import extract
from sigjax.features.extractor import Extractor, get_extractor
from sigjax.studies.configs.base import DOCUMENTS
from sigjax.studies.run import Run

_MOST_NAMES = 60


@dataclasses.dataclass(frozen=True, eq=False)
class Features:
    """A data set with features, and its writers from whom those features were learned."""

    dataset: Dataset
    seen: tuple[str, ...] = ()

    @property
    def unseen(self) -> list[str]:
        """The writers who may be tested."""
        seen = set(self.seen)
        return [writer for writer in self.dataset.writer_ids if writer not in seen]


def load_input(path: str, run: Run) -> Dataset:
    """`load_dataset`. For "documents:PATH", each image is then replaced by the signature in it."""
    with run.working(f"Reading {path}"):
        dataset = load_dataset(path.removeprefix(DOCUMENTS))
    if not path.startswith(DOCUMENTS):
        return dataset
    from sigjax.documents.datasets import with_found_signatures  # imports OpenCV

    with run.working("Finding signatures", len(dataset)) as advance:
        dataset, unsigned = with_found_signatures(dataset, advance)
    if unsigned:
        run.note(f"{dataset.name}: left out, because no signature was found: {listed(unsigned)}.")
    return dataclasses.replace(dataset, name=DOCUMENTS + dataset.name)


def open_dataset(path: str | Dataset, run: Run | None = None, **synthetic: Any) -> Dataset:
    """The data at `path`, with one row for each distinct signature and one id for each person.

    For an empty path, signatures are generated, with `synthetic` as the generator's arguments.
    """
    run = run or Run()
    if isinstance(path, Dataset):
        dataset = path
    elif path:
        dataset = load_input(str(path), run)
    else:
        from sigjax.data.synthetic_signatures import synthetic_signatures

        with run.working("Drawing synthetic signatures"):
            dataset = synthetic_signatures(**synthetic)
    if twice := second_names(dataset):
        run.note(
            f"{dataset.name}: left out, because their genuine signatures are also filed under "
            f"another writer: {listed(twice)}."
        )
        dataset = dataset.take(~np.isin(dataset.writers, twice))
    distinct = dataset.without_duplicates()
    if distinct.images is not None and not distinct.synthetic:
        from sigjax.studies.near_duplicates import without_near_duplicates  # imports OpenCV

        with run.working("Looking for copies", len(distinct)) as advance:
            distinct = without_near_duplicates(distinct, advance)
    if copies := len(dataset) - len(distinct):
        run.note(f"{dataset.name}: duplicate signatures removed before any split: {copies:,}.")
    return distinct


def open_features(
    path: str | Dataset,
    extractor: str | Extractor = "default",
    run: Run | None = None,
    *,
    usual: str = "default",
    **synthetic: Any,
) -> Features:
    """`open_dataset`, and then extraction.

    A set that has features keeps them if `extractor` is the study's `usual` one, which means that
    the user asked for none. Any other extractor must be the one that made them.
    """
    run = run or Run()
    dataset = open_dataset(path, run, **synthetic)
    if dataset.features is not None and extractor in ("", usual):
        return Features(dataset, tuple(writers_behind_features(dataset)))
    chosen = get_extractor(extractor or usual)
    if dataset.images is not None:
        run.say(f"{dataset.name}: extracting features from {len(dataset):,} images")
    dataset = with_features(dataset, chosen, run)
    return Features(dataset, tuple(chosen.seen_writers(dataset)))


def with_features(dataset: Dataset, extractor: str | Extractor, run: Run) -> Dataset:
    """`extract`, as part of a run."""
    chosen = get_extractor(extractor)
    with run.working("Extracting", len(dataset)) as advance:
        dataset = extract(dataset, chosen, progress=advance)
    if type(chosen).__module__.startswith("sigjax."):  # a user's may be edited under one version
        run.vouch_for(dataset.feature_space)
    return dataset


def writers_behind_features(dataset: Dataset) -> list[str]:
    """The writers from whom the set's own features were learned."""
    seen = np.isin(dataset.writers, dataset.learned_from)
    if dataset.features is not None and has_published_features(dataset):
        seen |= dataset.parts == "development"  # SigNet was trained on that part of GPDS
    return list(dict.fromkeys(dataset.writers[seen].tolist()))


def has_published_features(dataset: Dataset) -> bool:
    """Whether these are Hafemann's SigNet features, whose files name no extractor."""
    return (
        dataset.family in SHAPES
        and not (dataset.feature_space or dataset.synthetic)
        and dataset.vectors.shape[1] == SIGNET_DIMENSIONS
    )


def listed(writers: Sequence[str]) -> str:
    """Writers' ids for a note."""
    more = len(writers) - _MOST_NAMES
    return ", ".join(writers[:_MOST_NAMES]) + (f" and {more:,} more" if more > 0 else "")
