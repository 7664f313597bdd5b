"""Checking questioned signatures against a writer's references."""

from __future__ import annotations

import itertools
import math
import os
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sigjax.data.cores import in_threads
from sigjax.data.dataset import Dataset
from sigjax.data.images import describe, list_images
from sigjax.data.limits import check_limit
from sigjax.documents import signatures as finding
from sigjax.documents.datasets import with_found_signatures
from sigjax.errors import InputError
from sigjax.features.extractor import Extractor, get_extractor
from sigjax.features.seen import seen_writers, writer_marks
from sigjax.verification.calibration import RATES, Calibration, shipped
from sigjax.verification.decision import Decision, Decisions
from sigjax.verification.joined_scorer import scorer_for_images
from sigjax.verification.saved import Parts, read_parts, write_parts
from sigjax.verification.scorer import Claim, Template, distinct
from sigjax.verification.specimens import Specimen, as_given, in_documents, of_one_writer

if TYPE_CHECKING:
    from sigjax.verification.training.fitting import Fitted, Track

FAR_PERCENT = 2.0
MOST_REFERENCES = 200
BATCH = 64  # questioned documents whose templates are held at once

# A list of what `find_signatures` takes or gives; one of those; a folder; (n, d) features; or a
# Dataset.
Signatures = Any
Region = Sequence[float] | None

_NO_SIGNATURE = "no signature was found in it"
_SEVERAL_SIGNERS = "its signatures look like different people's; crop it, or enroll with a region"


class References(NamedTuple):
    """A writer's distinct references, made ready once by `Verifier.enroll`."""

    space: str
    templates: list[Template]
    within: np.ndarray
    places: np.ndarray  # of their documents, among those that were given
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
            dataset: Features, for a verifier that takes features; or images. Each image gives its
                surest signature, and one that has none is left out with a warning.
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
        cleaned = dataset
        if dataset.images is not None and (chosen or dataset.features is None):
            cleaned, unsigned = with_found_signatures(dataset)
            for sample in unsigned:
                warnings.warn(f"{sample}: no signature was found, so it is left out", stacklevel=2)
        return cls.from_fitted(fitting.fit(cleaned, chosen, seed, track), dataset, chosen)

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

    @property
    def space(self) -> str:
        """Names how its templates are made. References of another space must be enrolled again."""
        return self.scorer.space + f"+{finding.VERSION}" * self.takes_images

    def __repr__(self) -> str:
        return f"Verifier for {self.takes}, fitted on {len(self.trained_on):,} writers"

    def seen_writers(self, dataset: Dataset) -> list[str]:
        """The writers of `dataset` whom it learned from, known by content and not by name."""
        seen = set(seen_writers(dataset, itertools.chain(*self.trained_on.values())))
        seen.update(self.extractor.seen_writers(dataset) if self.extractor else ())
        return [writer for writer in dataset.writer_ids if writer in seen]

    def enroll(self, references: Signatures | References, region: Region = None) -> References:
        """Prepare one writer's references for many calls of `score` or `verify`.

        Args:
            references: Documents or cropped signatures. A card gives a reference for each
                specimen, and duplicates count once.
            region: Where on their pages to look, as `find_signatures` takes it.

        Raises:
            InputError: A document has no signature, or it is not clear whose is meant.
        """
        if isinstance(references, References):
            if references.space != self.space:
                raise InputError("these references were enrolled by a different verifier")
            return references
        return self.enroll_specimens(self.reference_specimens(references, region))

    def specimens(
        self, documents: Sequence[Any], region: Region = None, keep_images: bool = False
    ) -> list[list[Specimen]]:
        """The described signatures of each item of `listed`'s result."""
        if self.takes_images:
            return in_documents(self.scorer, documents, region, keep_images)
        if region is not None:
            raise InputError(f"a region needs images, and this verifier takes {self.takes}")
        return as_given(self.scorer, documents)

    def reference_specimens(self, references: Signatures, region: Region = None) -> list[Specimen]:
        """The first step of `enroll`: the writer's own signatures in these documents."""
        documents = self.listed(references)
        if not len(documents):
            raise InputError("at least one reference is needed")
        check_limit("one writer", len(documents), MOST_REFERENCES, "references")
        found = self.specimens(documents, region, keep_images=True)
        check_limit("one writer", sum(map(len, found)), MOST_REFERENCES, "references")
        own = of_one_writer(self.scorer, self.calibration, found)
        for place in (place for place, kept in enumerate(own) if not kept):
            cause = _SEVERAL_SIGNERS if found[place] else _NO_SIGNATURE
            raise InputError(f"{describe(documents[place])} (reference {place + 1}): {cause}")
        return list(itertools.chain(*own))

    def enroll_specimens(self, specimens: Sequence[Specimen]) -> References:
        """The second step of `enroll`."""
        enrolled = self.enroll_templates([specimen.template for specimen in specimens])
        documents = np.array([specimen.document for specimen in specimens])
        return enrolled._replace(places=documents[enrolled.places])

    def enroll_templates(self, templates: Sequence[Template]) -> References:
        """`enroll` for signatures that the scorer has described."""
        within = self.scorer.compare(templates, templates)
        kept = distinct(self.scorer, within)
        templates = [templates[place] for place in kept]
        order = self._order(templates) if len(kept) > self.calibration.counts[-1] else None
        return References(self.space, templates, within[np.ix_(kept, kept)], kept, order)

    def score(
        self, references: Signatures | References, questioned: Signatures, region: Region = None
    ) -> np.ndarray:
        """The (n,) scores of `verify`, on one scale for all writers. Higher is more genuine.

        A copy of a reference scores high: `verify` tells one apart.
        """
        decisions = self.verify(references, questioned, region=region)
        return np.array([decision.score for decision in decisions])

    def verify(
        self,
        references: Signatures | References,
        questioned: Signatures,
        far_percent: float = FAR_PERCENT,
        region: Region = None,
    ) -> Decisions:
        """Decide, for each questioned document, whether the writer signed it.

        Args:
            references: What `enroll` takes or gives.
            questioned: Documents or cropped signatures. A folder includes its subfolders.
            far_percent: The share of skilled forgeries that may be accepted.
            region: Where on the questioned pages to look, as `find_signatures` takes it.

        Returns:
            One `Decision` a document, about the signature on it that is most like the references.
        """
        self.threshold(1, far_percent)  # refuse a bad rate before the work
        enrolled, documents = self.enroll(references), self.listed(questioned, subfolders=True)
        decisions = Decisions()
        for start in range(0, len(documents), BATCH):
            found = self.specimens(documents[start : start + BATCH], region)
            decisions += self.decide(enrolled, found, far_percent)
        return decisions

    def threshold(self, references: int, far_percent: float = FAR_PERCENT) -> float:
        """The least score that is accepted with this many distinct references."""
        if references < 1:
            raise InputError("at least one reference is needed")
        return self.calibration.threshold(references, far_percent)

    def decide(
        self, references: References, documents: Sequence[list[Specimen]], far_percent: float
    ) -> list[Decision]:
        """`verify` for the result of `specimens`."""
        count = len(references.templates)
        usual = self.threshold(count, far_percent)
        results = iter(self._compared(references, list(itertools.chain(*documents))))

        def decision(specimens: list[Specimen]) -> Decision:
            if not specimens:
                return Decision(-math.inf, usual, count)
            # Each signature is a chance of a false accept, so they share the rate between them.
            rate = max(far_percent / len(specimens), RATES[0])
            threshold = self.threshold(count, rate) if len(specimens) > 1 else usual
            each = [
                Decision(score, threshold, count, copy_of, *specimen.place)
                for specimen, (score, copy_of) in zip(specimens, results, strict=False)
            ]
            return max(each, key=lambda one: (one.is_copy, one.score))

        return list(map(decision, documents))

    def _compared(
        self, references: References, specimens: Sequence[Specimen]
    ) -> list[tuple[float, int | None]]:
        """Each signature's score, and the place of a reference that it copies."""
        if not (questioned := [specimen.template for specimen in specimens]):
            return []
        across = self.scorer.compare(questioned, references.templates)
        claim = Claim(questioned, references.templates, across, references.within)
        scores = self.fuse(claim, references.order).tolist()
        copied = (references.places[copies].tolist() for copies in self.scorer.copies(across))
        return [
            (score, min(places, default=None)) for score, places in zip(scores, copied, strict=True)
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

    def listed(self, signatures: Signatures, subfolders: bool = False) -> Any:
        """Signatures as a list of images or an (n, d) array, whichever this verifier takes."""
        if isinstance(signatures, Dataset):
            return self._of_dataset(signatures)
        if self._vectors and not self.takes_images:
            return self._vectors.vectors(signatures)
        if isinstance(signatures, str | os.PathLike):
            path = Path(signatures).expanduser()
            return list_images(path, subfolders) if path.is_dir() else [signatures]
        if isinstance(signatures, bytes | bytearray | memoryview) or hasattr(signatures, "read"):
            return [signatures]
        if not isinstance(signatures, Iterable):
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


def _space(name: str, width: int) -> str:
    return f"{name or 'unnamed features'} ({width:,} values)"
