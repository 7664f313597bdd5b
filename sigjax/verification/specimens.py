"""From the documents that a user hands in to the signatures that a scorer compares."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sigjax.data.cores import in_threads
from sigjax.documents.boxes import Box
from sigjax.documents.signatures import Signature, signatures_in
from sigjax.verification.calibration import Calibration
from sigjax.verification.scorer import Claim, Scorer, Template

_DOCUMENTS_AT_ONCE = 16
_SAME_NAME = -2.0  # the log-likelihood ratio, against a stranger, down to which two are linked
_CLEAR_LEAD = 0.8  # a rival with more of the leading group's support leaves it open who is meant


class Specimen(NamedTuple):
    """One signature, described."""

    document: int  # its document's place among those that were given
    source: Any  # the image or the vector that was described
    template: Template
    found: Signature | None = None

    @property
    def place(self) -> tuple[int | None, Box | None]:
        """Its page and box, if it was found in a document."""
        return (self.found.page, self.found.box) if self.found else (None, None)


def as_given(scorer: Scorer, sources: Sequence[Any]) -> list[list[Specimen]]:
    """Each source as one signature, with no search: a vector, or an image that is already clean."""
    described = zip(sources, scorer.describe(sources), strict=True)
    return [[Specimen(place, *pair)] for place, pair in enumerate(described)]


def in_documents(
    scorer: Scorer, documents: Sequence[Any], region: Sequence[float] | None, keep_images: bool
) -> list[list[Specimen]]:
    """The signatures of each document, of which there may be none.

    An image can be a whole photo, so without `keep_images` only a few are held at a time.
    """

    def kept(signature: Signature) -> Signature:
        nothing = np.empty((0, 0), np.uint8)
        return (
            signature
            if keep_images
            else dataclasses.replace(signature, image=nothing, scan=nothing)
        )

    specimens: list[list[Specimen]] = []
    for start in range(0, len(documents), _DOCUMENTS_AT_ONCE):
        some = documents[start : start + _DOCUMENTS_AT_ONCE]
        found = in_threads(lambda document: signatures_in(document, region), some)
        scans = [signature.scan for signature in itertools.chain(*found)]
        templates = iter(scorer.describe(scans) if scans else ())
        specimens += (
            [Specimen(place, each.scan, next(templates), each) for each in map(kept, signatures)]
            for place, signatures in enumerate(found, start)
        )
    return specimens


def of_one_writer(
    scorer: Scorer, calibration: Calibration, documents: Sequence[list[Specimen]]
) -> list[list[Specimen]]:
    """Each reference document without a witness's or a co-signer's signature.

    The signatures of all documents are grouped by name, and each document keeps those of its
    best supported group. It keeps none if another of its groups is nearly as well supported.
    """
    if all(len(specimens) < 2 for specimens in documents):
        return list(documents)
    everyone = list(itertools.chain(*documents))
    groups = _groups(scorer, calibration, [specimen.template for specimen in everyone])
    support = np.bincount(groups, [s.found.confidence if s.found else 1 for s in everyone])
    kept = []
    ends = np.cumsum([len(specimens) for specimens in documents])
    for specimens, own in zip(documents, np.split(groups, ends[:-1]), strict=True):
        ranked = sorted(set(own), key=lambda group: -support[group])
        is_open = len(ranked) > 1 and support[ranked[1]] > _CLEAR_LEAD * support[ranked[0]]
        kept.append(
            [] if is_open or not ranked else list(itertools.compress(specimens, own == ranked[0]))
        )
    return kept


def _groups(scorer: Scorer, calibration: Calibration, templates: list[Template]) -> np.ndarray:
    """For each signature, the lowest place among those that a chain of likenesses leads to."""
    within = scorer.compare(templates, templates)
    claim = Claim(templates, templates, within, within)
    alone = (claim.with_references(np.array([place])) for place in range(len(templates)))
    likeness = np.array([calibration.same_name(scorer.evidence(each), 1) for each in alone])
    linked = (likeness + likeness.T) / 2 > _SAME_NAME
    groups = np.arange(len(templates))
    for _ in templates:
        groups = np.where(linked, groups, groups[:, None]).min(axis=1)
    return groups
