"""Every signature in a document, with its place and its ink."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np

from sigjax.data.images import ImageSource, read_image, read_pages
from sigjax.data.pixels import Page
from sigjax.documents.boxes import Box, areas, checked_region, enlarged, region_on, shared_areas
from sigjax.documents.detection import COMPLETE, MIN_CONFIDENCE, find_candidates
from sigjax.documents.extent import Ink, completed, ink_in_box, ink_in_field, lone_ink
from sigjax.errors import InputError

VERSION = "documents/1"  # changes with the weights, so that a gallery describes its references anew

_MOSTLY_PEN = 0.35  # the share taken for print up to which a lone mark is a signature after all
_AROUND_REGION = 0.4  # of its size: a signature often strays out of its field


@dataclasses.dataclass(frozen=True, eq=False)
class Signature:
    """A signature that was found in a document. A `Verifier` takes it in place of an image.

    Attributes:
        page: The page that it is on, counted from 1.
        box: Its (left, top, right, bottom), in the pixels of the upright page.
        confidence: From 0 to 1: how sure it is that this is a signature.
        image: (h, w) uint8 grey of the box: the pen's ink alone, on white.
        scan: What is matched. It is `image`, or the whole page if that holds nothing else.
    """

    page: int
    box: Box
    confidence: float
    image: np.ndarray = dataclasses.field(repr=False)
    scan: np.ndarray = dataclasses.field(repr=False)

    @classmethod
    def of_image(cls, image: ImageSource) -> "Signature":
        """Take a whole image as one signature, so that nothing is searched for or removed."""
        grey = read_image(image)
        return cls(1, (0, 0, grey.shape[1], len(grey)), 1.0, grey, grey)


def find_signatures(
    document: ImageSource,
    min_confidence: float = MIN_CONFIDENCE,
    region: Sequence[float] | None = None,
) -> list[Signature]:
    """Find the signatures in a document, and separate their ink from the print around it.

    Args:
        document: An image or a PDF, of any number of pages up to 100: a path, bytes, a binary
            file object, a PIL image or an array.
        min_confidence: From 0 to 1. A lower value finds more signatures, and more that are none.
        region: The (left, top, right, bottom) of each page in which a signature's centre must
            lie. It is in pixels or, if no value is above 1, in shares of the width and height.

    Returns:
        The signatures in reading order, page by page. The list is empty if there are none.

    Raises:
        InputError: The document is damaged, locked or too large, or the region is no box.

    Example:
        >>> signature = sigjax.synthetic_signatures(1, 1, 0).images[0]
        >>> page = sigjax.synthetic_document("cheque", signature)
        >>> [signature.page for signature in sigjax.find_signatures(page)]
        [1]
    """
    if not 0 <= min_confidence <= 1:
        raise InputError(f"min_confidence must be from 0 to 1, not {min_confidence}")
    area = None if region is None else checked_region(region)
    found = []
    for number, page in enumerate(read_pages(document), 1):
        stretch = np.tile(page.stretch, 2)
        inks = (
            _on_page(page, min_confidence)
            if area is None
            else _in_region(page, min_confidence, area)
        )
        for ink, confidence in _in_reading_order(list(inks)):
            left, top, right, bottom = (ink.box / stretch).tolist()
            box = int(left), int(top), int(np.ceil(right)), int(np.ceil(bottom))
            found.append(Signature(number, box, confidence, ink.image, ink.scan))
    return found


def signatures_in(
    document: ImageSource | Signature, region: Sequence[float] | None = None
) -> list[Signature]:
    """`find_signatures`, except that a signature that was found earlier is taken as it is."""
    return (
        [document] if isinstance(document, Signature) else find_signatures(document, region=region)
    )


def _on_page(page: Page, min_confidence: float) -> list[tuple[Ink, float]]:
    candidates, darkness = find_candidates(page.grey)
    best = max([MIN_CONFIDENCE, *(candidate.confidence for candidate in candidates)])
    sure = [candidate.box for candidate in candidates if candidate.confidence >= MIN_CONFIDENCE]
    # Whoever hands in a crop or a field with one piece of writing means it as a signature.
    if lone := lone_ink(page, darkness, np.reshape(sure, (-1, 4))):
        return [(lone, best)] * (best >= min_confidence)
    found: list[tuple[Ink, float]] = []

    def add(ink: Ink | None, confidence: float) -> None:
        taken = np.reshape([earlier.box for earlier, _ in found], (-1, 4))
        if (
            ink
            and (
                shared_areas(ink.box, taken) < 0.6 * np.minimum(areas(taken), areas(ink.box))
            ).all()
        ):
            found.append((ink, confidence))  # else it led to the same ink as a surer one

    if len(sure) == 1 and best < COMPLETE:
        candidates[0] = candidates[0]._replace(box=completed(page, sure[0]))
    for box, confidence in candidates[: len(sure)]:
        add(ink_in_box(page, box), confidence)
    if not found:
        field = ink_in_field(page) or lone_ink(page, darkness, np.empty((0, 4)), _MOSTLY_PEN)
        add(field, MIN_CONFIDENCE)
    for box, confidence in candidates[len(sure) :]:
        if confidence >= min_confidence:
            add(ink_in_box(page, box), confidence)
    return [(ink, confidence) for ink, confidence in found if confidence >= min_confidence]


def _in_region(
    page: Page, min_confidence: float, region: np.ndarray
) -> Iterator[tuple[Ink, float]]:
    area = region_on(page, region)
    left, top, right, bottom = enlarged(area, _AROUND_REGION, page.grey.shape).tolist()
    if left >= right or top >= bottom:  # the pages of one document may differ in size
        return
    colour = page.colour and page.colour.crop((left, top, right, bottom))
    for ink, confidence in _on_page(
        Page(page.grey[top:bottom, left:right], colour), min_confidence
    ):
        box = ink.box + np.array([left, top, left, top])
        centre = (box[:2] + box[2:]) / 2
        if (area[:2] <= centre).all() and (centre <= area[2:]).all():
            yield ink._replace(box=box), confidence


def _in_reading_order(found: list[tuple[Ink, float]]) -> Iterator[tuple[Ink, float]]:
    """Row by row: a signature is in the row of the highest one that reaches below its middle."""
    while found:
        bottom = min(found, key=lambda item: item[0].box[1] + item[0].box[3])[0].box[3]
        row = [item for item in found if item[0].box[1] + item[0].box[3] <= 2 * bottom]
        found = [item for item in found if item[0].box[1] + item[0].box[3] > 2 * bottom]
        yield from sorted(row, key=lambda item: item[0].box[0])
