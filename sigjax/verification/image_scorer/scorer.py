"""Scoring images by matching their strokes place by place. It needs no training."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np

from sigjax.data.images import ImageSource, describe, read_image
from sigjax.errors import InputError
from sigjax.features.default import stroke_vector
from sigjax.features.extractor import Extractor
from sigjax.features.ink import find_ink
from sigjax.features.strokes import describe_strokes
from sigjax.kernels.matching import Matches, Points, match_references
from sigjax.verification.image_scorer.evidence import (
    NAMES,
    NETWORK_NAMES,
    Pairs,
    correlation,
    evidence,
    place_distances,
    usual_place_distances,
)
from sigjax.verification.image_scorer.templates import LocalNetwork, make_template, strokes_of
from sigjax.verification.scorer import Claim, Template

VERSION = "matching/1"

_BLOCK = 4  # references a call: one compiled shape, and little padding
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

        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
            return list(pool.map(template, signatures))

    def compare(self, questioned: Sequence[Template], references: Sequence[Template]) -> np.ndarray:
        """(q, r, bytes): `Pairs`, packed."""
        kinds = ("looks", "learned") if self._network else ("looks",)
        blocks = [_blocks(references, kind) for kind in kinds]
        thumbnails, pressures = (
            np.stack([template[name] for template in references], dtype=np.float32)
            for name in ("thumbnail", "pressure")
        )

        def row(template: Template) -> np.ndarray:
            found = [
                _match(Points(template[kind], template["places"]), known, len(references))
                for kind, known in zip(kinds, blocks, strict=True)
            ]
            there, back = np.swapaxes(found[0].partners, 0, 1)
            likeness = correlation(thumbnails, template["thumbnail"].astype(np.float32))
            pairs = Pairs(
                np.sqrt(np.maximum(1 - likeness, 0))[None],
                (1 - correlation(template["pressure"][back], pressures))[None] / 2,
                np.take_along_axis(pressures, there, axis=1)[None] / 8 + 0.5,
                np.concatenate([matches.distances for matches in found], axis=1)[None],
            )
            return pairs.packed()

        return np.concatenate([row(template) for template in questioned])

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

    def disagreement(
        self, questioned: ImageSource, references: Sequence[Template]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The questioned ink, and how foreign each of its pixels is, both from 0 to 1.

        Heat starts where three quarters of the references' own places lie, and is full at a
        distance that one in a hundred of them reaches.
        """
        across, within = (
            Pairs.unpacked(self.compare(templates, references)).distances[:, :, 0]
            for templates in (self.describe([questioned]), references)
        )
        usual, rare = np.quantile(usual_place_distances(within), (0.75, 0.99))
        foreign = (place_distances(across)[0] - usual) / max(rare - usual, 0.15)

        ink = find_ink(read_image(questioned), describe(questioned))
        pixels = describe_strokes(ink).pixels
        y, x = np.nonzero(ink)
        reach = 0.02 * np.sqrt(ink.size) + 1
        total, weight = np.zeros((2, len(x)))
        for (point_x, point_y), value in zip(pixels, foreign, strict=True):
            nearness = (1 + ((x - point_x) ** 2 + (y - point_y) ** 2) / reach**2) ** -3
            total += nearness * value
            weight += nearness
        heat = np.zeros_like(ink)
        heat[y, x] = np.clip(total / weight, 0, 1)
        return ink, heat


def _blocks(references: Sequence[Template], kind: str) -> list[Points]:
    padded = [*references, *[references[0]] * (-len(references) % _BLOCK)]
    looks, places = (np.stack([template[name] for template in padded]) for name in (kind, "places"))
    parts = (slice(start, start + _BLOCK) for start in range(0, len(padded), _BLOCK))
    return jax.device_put([Points(looks[part], places[part]) for part in parts])


def _match(asked: Points, blocks: Sequence[Points], count: int) -> Matches:
    found = [match_references(asked, block) for block in blocks]
    return Matches(*(np.concatenate(parts)[:count] for parts in zip(*found, strict=True)))
