"""A data set of whole documents as one of clean signatures."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

import numpy as np

from sigjax.data.cores import in_threads
from sigjax.data.dataset import Dataset
from sigjax.documents.signatures import find_signatures
from sigjax.errors import InputError


def with_found_signatures(
    dataset: Dataset, progress: Callable[[int], None] = lambda _: None
) -> tuple[Dataset, list[str]]:
    """Replace each image by the surest signature in it.

    The digests stay those of the files, by which a model knows the writers whom it learned from.

    Returns:
        The new set, and the `samples` of the rows that it lacks because they hold no signature.
    """
    if dataset.images is None:
        raise InputError(f"{dataset.name} holds features, and finding signatures needs images")

    def surest(image: Path | np.ndarray) -> Path | np.ndarray | None:
        best = max(find_signatures(image), key=lambda found: found.confidence, default=None)
        progress(1)
        if best is None:
            return None
        return best.image if best.scan is best.image else image  # a clean one stays on disk

    images = in_threads(surest, dataset.images)
    signed = np.array([image is not None for image in images])
    if not signed.any():
        raise InputError(f"{dataset.name}: no signature was found in any image")
    kept = tuple(image for image in images if image is not None)
    found = dataclasses.replace(dataset.take(signed), images=kept, features=None, feature_space="")
    return found, dataset.samples[~signed].tolist()
