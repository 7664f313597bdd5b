"""Checking questioned signatures against a writer's references."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sigjax.data.cores import in_threads
from sigjax.data.dataset import Dataset
from sigjax.data.images import list_images
from sigjax.data.limits import check_limit
from sigjax.errors import InputError
from sigjax.features.extractor import Extractor, get_extractor
from sigjax.verification.calibration import Calibration, shipped
from sigjax.verification.decision import Decision, Decisions
from sigjax.verification.joined_scorer import scorer_for_images
from sigjax.verification.saved import Parts, read_parts, write_parts
from sigjax.verification.scorer import Claim, Template, distinct

if TYPE_CHECKING:
    from sigjax.verification.training.fitting import Fitted, Track

FAR_PERCENT = 2.0
MOST_REFERENCES = 200
MARK = 16  # characters of a digest that are remembered
BATCH = 64  # questioned signatures whose templates are held at once

# A list of paths, PIL images or arrays; a folder or one path; (n, d) features; or a Dataset.
Signatures = Any


class References(NamedTuple):
    """A writer's distinct references, made ready once by `Verifier.enroll`."""

    space: str
    templates: list[Template]
    within: np.ndarray
    places: np.ndarray  # of these among the signatures that were given
    order: list[int] | None = None  # in which `Verifier.fuse` groups them, if they are many


class Verifier:
    """Scores and decisions for questioned signatures. `Verifier()` takes images, untrained.

    Attributes:
        scorer: What compares signatures.
        calibration: What turns its evidence into scores and thresholds.
        trained_on: For each writer whom it learned from, marks of that writer's signatures.
        extractor: The one it was trained with, if any.
    """

    def __init__(self) -> None:
        default = shipped("images")
        calibration = Calibration.from_json(default["calibration"])
        self._assemble(Parts(scorer_for_images(), calibration, default["trained_on"]))

    @classmethod
    def train(
        cls,
        dataset: Dataset,
        extractor: str | Path | Extractor | None = None,
        *,
        train_writers: Iterable[int | str] | None = None,
        forgeries: bool = True,
        seed: int = 0,
        track: Track = iter,
    ) -> Verifier:
        """A verifier for signatures like those of `dataset`, whose exploitation part is left alone.

        Args:
            dataset: Features, for a verifier that takes features; or images.
            extractor: A network or other extractor, whose evidence joins that of the images.
            train_writers: The writers to use, if not all.
            forgeries: Whether to use the set's skilled forgeries.
            seed: Of the draws of writers and references.
            track: Wraps the loop over writers, to show progress.
        """
        from sigjax.verification.training import fitting

        if not isinstance(dataset, Dataset):
            raise InputError("training takes a Dataset, such as sigjax.load_dataset(path) gives")
        dataset = fitting.training_rows(dataset, train_writers, forgeries)
        chosen = get_extractor(extractor).for_dataset(dataset) if extractor else None
        return cls.from_fitted(fitting.fit(dataset, chosen, seed, track), dataset, chosen)

    @classmethod
    def from_fitted(
        cls, fitted: Fitted, dataset: Dataset, extractor: Extractor | None = None
    ) -> Verifier:
        """The last step of `train`, for a study that also needs the held-out evidence."""
        calibration, marks = fitted.calibration(), writer_marks(dataset)
        parts = Parts(fitted.scorer, calibration, marks, extractor, fitted.vectors)
        return cls.__new__(cls)._assemble(parts)

    def _assemble(self, parts: Parts) -> Verifier:
        self.scorer, self.calibration, self.trained_on, self.extractor, self._vectors = parts
        return self

    @property
    def takes_images(self) -> bool:
        return self.scorer is not self._vectors

    @property
    def takes(self) -> str:
        """What it can be given, in words: "images", or the name and size of a feature space."""
        if self.takes_images or not self._vectors:
            return "images"
        return _space(self._vectors.feature_space, self._vectors.width)

    def __repr__(self) -> str:
        return f"Verifier for {self.takes}, fitted on {len(self.trained_on):,} writers"

    def seen_writers(self, dataset: Dataset) -> list[str]:
        """The writers of `dataset` whom it learned from, known by content and not by name."""
        known = {mark for marks in self.trained_on.values() for mark in marks}
        seen = set(self.extractor.seen_writers(dataset) if self.extractor else ())
        return [
            writer
            for writer, marks in writer_marks(dataset).items()
            if writer in seen or not known.isdisjoint(marks)
        ]

    def enroll(self, references: Signatures | References) -> References:
        """Prepare references for many calls of `score` or `verify`. Duplicates count once."""
        if isinstance(references, References):
            if references.space != self.scorer.space:
                raise InputError("these references were enrolled by a different verifier")
            return references
        signatures = self.listed(references)
        if not len(signatures):
            raise InputError("at least one reference is needed")
        check_limit("one writer", len(signatures), MOST_REFERENCES, "references")
        return self.enroll_templates(self.scorer.describe(signatures))

    def enroll_templates(self, templates: Sequence[Template]) -> References:
        """`enroll` for signatures that the scorer has described."""
        within = self.scorer.compare(templates, templates)
        kept = distinct(self.scorer, within)
        templates = [templates[place] for place in kept]
        order = self._order(templates) if len(kept) > self.calibration.counts[-1] else None
        return References(self.scorer.space, templates, within[np.ix_(kept, kept)], kept, order)

    def score(self, references: Signatures | References, questioned: Signatures) -> np.ndarray:
        """(n,) scores on one scale for all writers. Higher is more genuine.

        A copy of a reference scores high: `verify` tells one apart.
        """
        return np.array([decision.score for decision in self.verify(references, questioned)])

    def verify(
        self,
        references: Signatures | References,
        questioned: Signatures,
        far_percent: float = FAR_PERCENT,
    ) -> Decisions:
        """A decision for each, at a threshold meant to accept this share of skilled forgeries."""
        self.threshold(1, far_percent)  # refuse a bad rate before the work
        enrolled, signatures = self.enroll(references), self.listed(questioned)
        decisions = Decisions()
        for start in range(0, len(signatures), BATCH):
            templates = self.scorer.describe(signatures[start : start + BATCH])
            decisions += self.decide(enrolled, templates, far_percent)
        return decisions

    def threshold(self, references: int, far_percent: float = FAR_PERCENT) -> float:
        """The least score that is accepted with this many distinct references."""
        if references < 1:
            raise InputError("at least one reference is needed")
        return self.calibration.threshold(references, far_percent)

    def decide(
        self, references: References, questioned: Sequence[Template], far_percent: float
    ) -> list[Decision]:
        """`verify` for signatures that the scorer has described."""
        across = self.scorer.compare(questioned, references.templates)
        claim = Claim(questioned, references.templates, across, references.within)
        scores = self.fuse(claim, references.order)
        count = len(references.templates)
        threshold = self.threshold(count, far_percent)
        return [
            Decision(score, threshold, count, int(found[0]) if len(found) else None)
            for score, copies in zip(scores.tolist(), self.scorer.copies(across), strict=True)
            for found in [references.places[copies]]
        ]

    def fuse(self, claim: Claim, order: list[int] | None = None) -> np.ndarray:
        """Scores from comparisons that are already made."""
        count, most = len(claim.references), int(self.calibration.counts[-1])
        if count <= most:
            return self.calibration.score(self.scorer.evidence(claim), count)
        # Thresholds are known only so far. Beyond, every reference counts alike in the mean over
        # groups of that size.
        order = order or self._order(claim.references)
        groups = (np.roll(order, start)[:most] for start in range(count))
        return np.mean([self.fuse(claim.with_references(group)) for group in groups], axis=0)

    def _order(self, references: Sequence[Template]) -> list[int]:
        """An order that does not depend on how the references were given."""
        summaries = np.array(in_threads(self.scorer.summary, references))
        return np.argsort(summaries @ summaries.mean(axis=0), kind="stable").tolist()

    def listed(self, signatures: Signatures) -> Any:
        """Signatures as a list of images or an (n, d) array, whichever this verifier takes."""
        if isinstance(signatures, Dataset):
            return self._of_dataset(signatures)
        if self._vectors and not self.takes_images:
            return self._vectors.vectors(signatures)
        if isinstance(signatures, str | os.PathLike):
            path = Path(signatures).expanduser()
            return list_images(path) if path.is_dir() else [signatures]
        if isinstance(signatures, bytes | io.IOBase) or not isinstance(signatures, Iterable):
            return [signatures]  # one PIL image, or else what reading will refuse by name
        shape = getattr(signatures, "shape", None)
        if shape is not None and (len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4)):
            raise InputError(
                f"an array of shape {tuple(shape)} is not a list of images: put one image in a "
                "list, and for feature vectors use Verifier.train(dataset)"
            )
        return list(signatures)

    def _of_dataset(self, dataset: Dataset) -> Any:
        if self.takes_images and dataset.images is not None:
            return list(dataset.images)
        holds = "images"
        if dataset.features is not None:
            holds = _space(dataset.feature_space, dataset.features.shape[1])
        if holds != self.takes:
            raise InputError(f"{dataset.name} holds {holds}, and this verifier takes {self.takes}")
        return dataset.vectors

    def save(self, folder: str | os.PathLike) -> None:
        """Write one file into `folder`, replacing an earlier verifier there in one step."""
        parts = self.scorer, self.calibration, self.trained_on, self.extractor, self._vectors
        write_parts(folder, Parts(*parts))

    @classmethod
    def load(
        cls, folder: str | os.PathLike, extractor: str | Path | Extractor | None = None
    ) -> Verifier:
        """What `save` wrote. Give its `extractor` if that has moved, or is a class of your own."""
        return cls.__new__(cls)._assemble(read_parts(folder, extractor))


def writer_marks(dataset: Dataset) -> dict[str, list[str]]:
    """The starts of the digests of each writer's genuine signatures."""
    return {
        writer: [digest[:MARK] for digest in dataset.digests[rows].tolist()]
        for writer, rows in dataset.rows_by_writer().items()
    }


def _space(name: str, width: int) -> str:
    return f"{name or 'unnamed features'} ({width:,} values)"
