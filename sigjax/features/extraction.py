"""Running an extractor over many images: on every core, a batch at a time, through the cache."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from sigjax.data.cores import blas_on_one_thread, usable_cores
from sigjax.data.dataset import Dataset
from sigjax.data.images import ImageSource, content_digest, read_image
from sigjax.errors import InputError
from sigjax.features.cache import FeatureCache
from sigjax.features.extractor import Extractor, get_extractor
from sigjax.kernels import processes

Progress = Callable[[int], None]

_ROWS_A_QUERY = 256


def extract(
    dataset: Dataset,
    extractor: str | Path | Extractor | None = None,
    *,
    cache: bool = True,
    progress: Progress | None = None,
) -> Dataset:
    """`dataset` with `features`, `feature_space`, `feature_names` and `learned_from` filled in.

    Under `jax.distributed` every process must call this. Each extracts and caches a share.

    Args:
        dataset: Images, or features, which pass through unless another extractor is asked for.
        extractor: What `get_extractor` takes. None is the default one.
        cache: Whether to look vectors up, and keep them, by image content.
        progress: Called with the number of images just finished.
    """
    if not extractor and dataset.features is not None:
        return dataset
    extractor = get_extractor(extractor or "default").for_dataset(dataset)
    if dataset.images is None:
        if dataset.feature_space != extractor.feature_space:
            raise InputError(
                f"{dataset.name} holds {dataset.feature_space or 'features'} and no images, "
                f"so it cannot give {extractor.feature_space}"
            )
        return dataset
    images, names = dataset.images, dataset.samples.tolist()

    def share(rows: slice) -> np.ndarray:
        return extract_images(
            images[rows], extractor, names=names[rows], cache=cache, progress=progress
        )

    if processes.count() > 1:
        processes.require_same("their data", "".join([extractor.cache_name, *dataset.digests]))
    features = processes.in_shares(share, len(images))
    return dataclasses.replace(
        dataset,
        features=features,
        feature_space=extractor.feature_space,
        feature_names=tuple(extractor.columns or ()),
        learned_from=tuple(extractor.seen_writers(dataset)),
    )


def extract_images(
    images: Sequence[ImageSource],
    extractor: str | Path | Extractor = "default",
    *,
    names: Sequence[str] | None = None,
    cache: bool = False,
    progress: Progress | None = None,
) -> np.ndarray:
    """(n, d) float32 features of paths, PIL images or arrays. Errors call arrays by `names`."""
    if len(images) == 0:
        raise InputError("there are no images to extract features from")
    extractor = get_extractor(extractor)
    labels = _labels(images, names)
    store = FeatureCache(extractor.cache_name) if cache else None
    # Not Dataset.digests, which go stale when a caller swaps in edited images.
    keys = [content_digest(image) for image in images] if store else []
    features: np.ndarray | None = None

    def fill(rows: Sequence[int], vectors: np.ndarray) -> None:
        nonlocal features
        if features is None:
            features = np.empty((len(images), vectors.shape[1]), np.float32)
        if vectors.shape[1] != features.shape[1]:
            raise InputError(f"{labels[rows[0]]}: {extractor.feature_space} changed its length")
        features[rows] = vectors
        if progress:
            progress(len(rows))

    def compute(rows: Sequence[int]) -> Iterator[tuple[Sequence[int], np.ndarray]]:
        for batch, prepared in _prepared(images, labels, rows, extractor):
            yield batch, _transformed(extractor, prepared, [labels[row] for row in batch])

    missing = np.ones(len(images), bool)
    if store:
        for rows, vectors in _cached(store, keys):
            if missing.all() and not _agree(vectors[0], next(compute(rows[:1]))[1][0]):
                # Whoever edits an extractor and forgets its version must not get the old vectors.
                store.clear()
                break
            fill(rows, vectors)
            missing[rows] = False
    for batch, vectors in compute(np.flatnonzero(missing).tolist()):
        fill(batch, vectors)
        if store:
            store.put([keys[row] for row in batch], vectors)
    return np.asarray(features)


def prepare_images(dataset: Dataset, extractor: Extractor) -> Iterator[np.ndarray]:
    """What `extractor.prepare` gives for each image in turn, worked out on every core."""
    if dataset.images is None:
        raise InputError(f"{dataset.name} holds features, and images are needed")
    labels = _labels(dataset.images, dataset.samples.tolist())
    for _, prepared in _prepared(dataset.images, labels, range(len(dataset)), extractor):
        yield from prepared


def _prepared(
    images: Sequence[ImageSource], labels: Sequence[str], rows: Sequence[int], extractor: Extractor
) -> Iterator[tuple[Sequence[int], list[np.ndarray]]]:
    """Batches of prepared images. Threads work one batch ahead, so memory stays flat."""

    def prepare(row: int) -> np.ndarray:
        try:
            return extractor.prepare(read_image(images[row]))
        except InputError as error:
            if labels[row] in str(error):
                raise
            raise InputError(f"{labels[row]}: {error}") from error

    def submit(batch: Sequence[int]) -> list[Future]:
        return [pool.submit(prepare, row) for row in batch]

    batches = _batches(rows, extractor.batch_size)
    pool = ThreadPoolExecutor(usable_cores())
    # With a thread on each core, BLAS's own threads only get in the way, unless `transform` works.
    all_in_threads = len(batches) > 1 and type(extractor).transform is Extractor.transform
    with blas_on_one_thread() if all_in_threads else contextlib.nullcontext():
        try:
            ahead = submit(batches[0]) if batches else []
            for batch, following in zip(batches, [*batches[1:], ()], strict=False):
                due, ahead = ahead, submit(following)
                yield batch, [future.result() for future in due]
        finally:
            pool.shutdown(cancel_futures=True)


def _batches(rows: Sequence[int], size: int) -> list[Sequence[int]]:
    """The last is never tiny, since a network would be compiled once more for so few images."""
    starts = [min(start, len(rows) - size // 2) for start in range(size, len(rows), size)]
    return [rows[a:b] for a, b in itertools.pairwise([0, *starts, len(rows)]) if a < b]


def _transformed(extractor: Extractor, prepared: list[np.ndarray], labels: list[str]) -> np.ndarray:
    vectors = np.asarray(extractor.transform(prepared), np.float32)
    space = extractor.feature_space
    if vectors.ndim != 2 or len(vectors) != len(prepared):
        raise InputError(
            f"{space} gave shape {vectors.shape} for {len(prepared)} images, not (n, d)"
        )
    finite = np.isfinite(vectors).all(axis=1)
    if not finite.all():
        raise InputError(f"{labels[finite.argmin()]}: {space} gave a value that is not finite")
    return vectors


def _cached(store: FeatureCache, keys: list[str]) -> Iterator[tuple[list[int], np.ndarray]]:
    for start in range(0, len(keys), _ROWS_A_QUERY):
        asked = keys[start : start + _ROWS_A_QUERY]
        found = store.get(asked)
        if rows := [row for row, key in enumerate(asked, start) if key in found]:
            yield rows, np.stack([found[keys[row]] for row in rows])


def _agree(kept: np.ndarray, fresh: np.ndarray) -> bool:
    tolerance = 1e-5 * np.abs(fresh).max()
    return kept.shape == fresh.shape and np.allclose(kept, fresh, rtol=1e-4, atol=tolerance)


def _labels(images: Sequence[ImageSource], names: Sequence[str] | None) -> list[str]:
    names = names or [f"image {row + 1}" for row in range(len(images))]
    return [
        str(image) if isinstance(image, str | os.PathLike) else name
        for image, name in zip(images, names, strict=True)
    ]
