"""A picture of a decision: the questioned signature, its references, and where it was found."""

import itertools

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from sigjax.data.cores import in_threads
from sigjax.data.files import is_synthetic_file
from sigjax.data.images import ImageSource, read_pages
from sigjax.data.pixels import Page, page_of_array
from sigjax.documents.boxes import cut, enlarged
from sigjax.documents.networks import darkness_of
from sigjax.documents.signatures import Signature
from sigjax.errors import InputError
from sigjax.features.ink import find_ink, full_darkness
from sigjax.verification.decision import Decision
from sigjax.verification.image_scorer.disagreement import disagreement, reduced
from sigjax.verification.specimens import Specimen
from sigjax.verification.verifier import References, Region, Signatures, Verifier

_PANEL, _GAP, _COLUMNS = (300, 150), 16, 2
_LARGE = (2 * _PANEL[0] + _GAP, 2 * _PANEL[1])
_INK, _ALARM, _PAPER, _PRINT = np.array([[40, 52, 72], [230, 60, 20], [255] * 3, [90, 190, 235]])
_VERDICTS = {"accept": "Accepted", "reject": "Rejected", "copy": "Rejected as a copy"}


def explain(
    verifier: Verifier,
    references: Signatures,
    questioned: ImageSource | Signature,
    decision: Decision,
    region: Region = None,
) -> Image.Image:
    """Draw a decision of `verifier.verify`, from the arguments that it was given.

    Returns:
        An image of the signature, with unusual strokes in red, beside its references. Below are
        its place on the page, and the print that was removed from around it.
    """
    return Explainer(verifier, references).draw(questioned, decision, region)


class Explainer:
    """`explain` for many documents of one writer, whose references are prepared once."""

    def __init__(self, verifier: Verifier, references: Signatures) -> None:
        if not verifier.takes_images:
            raise InputError("only a verifier for images can draw strokes")
        if isinstance(references, References):
            raise InputError("drawing needs the references' images, not the result of enroll")
        specimens = verifier.reference_specimens(references)
        self._verifier = verifier
        self._enrolled = verifier.enroll_templates([each.template for each in specimens])
        self._references = [specimens[place] for place in self._enrolled.places]
        self._panels = in_threads(_plain, self._references)

    def draw(
        self, questioned: ImageSource | Signature, decision: Decision, region: Region = None
    ) -> Image.Image:
        width, height = _PANEL
        rows, step = -(-len(self._panels) // _COLUMNS), height + 2 * _GAP
        left, top = _LARGE[0] + 3 * _GAP, 4 * _GAP
        lower = top + max(rows * step, _LARGE[1] + 4 * _GAP)
        size = left + _COLUMNS * (width + _GAP), lower + _LARGE[1] + 2 * _GAP
        sheet = Image.new("RGB", size, "white")
        pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(13)

        def panel(picture: Image.Image, x: int, y: int, caption: str) -> None:
            sheet.paste(picture, (x, y))
            pen.rectangle((x, y, x + picture.width, y + picture.height), outline="#c8ced6")
            pen.text((x, y + picture.height + 4), caption, "#555555", font)

        headline = _headline(decision) + "  (synthetic signatures)" * is_synthetic_file(questioned)
        pen.text((_GAP, _GAP), headline, "black", ImageFont.load_default(22))
        for number, (place, *_) in enumerate(self._references):
            row, column = divmod(number, _COLUMNS)
            caption = f"Reference {place + 1}" + ", which was copied" * (place == decision.copy_of)
            panel(self._panels[number], left + column * (width + _GAP), top + row * step, caption)

        (specimens,) = self._verifier.specimens([questioned], region, keep_images=True)
        places = [each.place for each in specimens]
        if decision.page and (decision.page, decision.box) not in places:
            raise InputError("this decision is about another document, or another region of it")
        specimens.sort(key=lambda each: each.place != (decision.page, decision.box))
        judged = specimens[0] if specimens and decision.outcome != "unsigned" else None
        if isinstance(questioned, Signature):
            page = page_of_array(questioned.image)
        else:
            number = judged.found.page if judged and judged.found else 1
            page = next(itertools.islice(read_pages(questioned), number - 1, None))
        if not (judged and judged.found):
            panel(_located(page, None), _GAP, top, "Questioned, page 1.")
            return sheet.crop((0, 0, size[0], lower))

        across = self._verifier.scorer.compare([judged.template], self._enrolled.templates)
        strokes = disagreement(find_ink(judged.source), across, self._enrolled.within)
        caption = "Questioned. Red strokes disagree with the references."
        panel(_drawn(*strokes, _LARGE), _GAP, top, caption)
        if isinstance(questioned, Signature):  # its document is not at hand
            return sheet.crop((0, 0, size[0], lower))
        box = np.rint(np.array(judged.found.box) * np.tile(page.stretch, 2)).astype(int)
        panel(_located(page, box), _GAP, lower, f"Found on page {judged.found.page}, in the box.")
        caption = "What is blue was removed: print, and other writing."
        panel(_removed(page, box, judged.found.image), left, lower, caption)
        return sheet


def _headline(decision: Decision) -> str:
    if decision.outcome == "unsigned":
        return "Unsigned: no signature was found"
    numbers = f"score {decision.score:.2f}, threshold {decision.threshold:.2f}"
    return f"{_VERDICTS[decision.outcome]}: {numbers}"


def _located(page: Page, box: np.ndarray | None) -> Image.Image:
    picture = ImageOps.contain((page.colour or Image.fromarray(page.grey)).convert("RGB"), _LARGE)
    if box is not None:
        corners = box * picture.width / page.grey.shape[1] + (-2, -2, 2, 2)
        ImageDraw.Draw(picture).rectangle(corners.tolist(), outline="#1a9850", width=2)
    return ImageOps.pad(picture, _LARGE, color="#eef0f3")


def _removed(page: Page, box: np.ndarray, image: np.ndarray) -> Image.Image:
    window = enlarged(box, 0.2, page.grey.shape)
    everything = darkness_of(cut(page.grey, window))
    pen = np.zeros_like(everything)
    inner = cut(pen, box - np.tile(window[:2], 2))
    inner[:] = 255 - np.asarray(Image.fromarray(image).resize(inner.shape[::-1]))
    everything, kept = (reduced(part / max(full_darkness(pen), 1)) for part in (everything, pen))
    share = np.clip(kept, 0, 1) / np.clip(everything, 0.01, 1)
    return _drawn(everything, 1.25 - 1.5 * share, _LARGE, _PRINT)


def _plain(specimen: Specimen) -> Image.Image:
    ink = reduced(find_ink(specimen.source))
    return _drawn(ink, np.zeros_like(ink), _PANEL)


def _drawn(
    ink: np.ndarray, heat: np.ndarray, size: tuple[int, int], hot: np.ndarray = _ALARM
) -> Image.Image:
    colour = _INK + np.clip(heat, 0, 1)[..., None] * (hot - _INK)
    pixels = _PAPER + np.clip(ink, 0, 1)[..., None] * (colour - _PAPER)
    inner = size[0] - _GAP, size[1] - _GAP
    fitted = ImageOps.pad(Image.fromarray(pixels.astype(np.uint8)), inner, color="white")
    return ImageOps.expand(fitted, _GAP // 2, "white")
