"""Scoring images by matching their strokes place by place. It needs no training."""

import itertools
from collections.abc import Sequence

import numpy as np

from sigjax.data.cores import in_threads
from sigjax.data.images import ImageSource, describe, read_image
from sigjax.errors import InputError
from sigjax.features.default import stroke_vector
from sigjax.features.extractor import Extractor
from sigjax.kernels.matching import STACK, Points, matcher
from sigjax.verification.image_scorer.evidence import (
    NAMES,
    NETWORK_NAMES,
    Pairs,
    correlation,
    evidence,
)
from sigjax.verification.image_scorer.templates import LocalNetwork, make_template, strokes_of
from sigjax.verification.scorer import Claim, Template

VERSION = "matching/1"

_COPY_GAP = 0.58  # re-saved and rescaled copies lie near 0.3, the likest real pairs near 0.9


class ImageScorer:
    """A `Scorer` for scans and photos.

    Args:
        extractor: A trained network with `local_maps`, which is matched beside the strokes.
    """

    def __init__(self, extractor: Extractor | None = None) -> None:
        self.space = VERSION
        self.evidence_names: tuple[str, ...] = NAMES
        self._network = None
        if extractor is not None:
            if not isinstance(extractor, LocalNetwork):
                raise InputError(f"{extractor.feature_space} has no map of local descriptors")
            self._network = extractor
            self.space += f"+{extractor.feature_space}"
            self.evidence_names += NETWORK_NAMES

    def describe(self, signatures: Sequence[ImageSource]) -> list[Template]:
        def template(source: ImageSource) -> Template:
            return make_template(read_image(source), describe(source), self._network)

        return in_threads(template, signatures)

    def compare(self, questioned: Sequence[Template], references: Sequence[Template]) -> np.ndarray:
        """(q, r, bytes): `Pairs`, packed."""
        kinds = ("looks", "learned") if self._network else ("looks",)
        stacks = [
            _Stack(references[start : start + STACK], kinds)
            for start in range(0, len(references), STACK)
        ]
        jobs = list(itertools.product(questioned, stacks))
        parts = in_threads(lambda job: job[1].compare(job[0]), jobs)
        return np.concatenate(parts, axis=1).reshape(len(questioned), len(references), -1)

    def evidence(self, claim: Claim) -> np.ndarray:
        return evidence(claim)

    def copies(self, comparisons: np.ndarray) -> np.ndarray:
        """A copy lies on its original stroke for stroke, which no hand achieves."""
        pairs = Pairs.unpacked(comparisons)
        distance = pairs.distances[:, :, :2].mean(axis=(2, 3))
        return pairs.thumbnail_gap[:, :, 0] + 3 * distance < _COPY_GAP

    def summary(self, template: Template) -> np.ndarray:
        vector = stroke_vector(strokes_of(template))
        return vector / np.linalg.norm(vector)


class _Stack:
    """A few references, made ready to be compared with many signatures."""

    def __init__(self, references: Sequence[Template], kinds: Sequence[str]) -> None:
        self._matchers = {
            kind: matcher([Points(template[kind], template["places"]) for template in references])
            for kind in kinds
        }
        self._thumbnails, self._pressures = (
            np.stack([template[name] for template in references], dtype=np.float32)
            for name in ("thumbnail", "pressure")
        )

    def compare(self, template: Template) -> np.ndarray:
        """(1, r, bytes)."""
        found = [
            match(Points(template[kind], template["places"]))
            for kind, match in self._matchers.items()
        ]
        there, back = np.swapaxes(found[0].partners, 0, 1)
        likeness = correlation(self._thumbnails, template["thumbnail"].astype(np.float32))
        pairs = Pairs(
            np.sqrt(np.maximum(1 - likeness, 0))[None],
            (1 - correlation(template["pressure"][back], self._pressures))[None] / 2,
            np.take_along_axis(self._pressures, there, axis=1)[None] / 8 + 0.5,
            np.concatenate([matches.distances for matches in found], axis=1)[None],
        )
        return pairs.packed()
