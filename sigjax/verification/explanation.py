"""A picture of a decision: the questioned signature beside its references."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from sigjax.data.cores import in_threads
from sigjax.data.files import is_synthetic_file
from sigjax.data.images import ImageSource, describe, read_image
from sigjax.errors import InputError
from sigjax.features.ink import find_ink
from sigjax.verification.decision import Decision
from sigjax.verification.image_scorer.disagreement import disagreement, reduced
from sigjax.verification.verifier import References, Signatures, Verifier

_PANEL, _GAP, _COLUMNS = (300, 150), 16, 2
_INK, _ALARM, _PAPER = np.array([[40, 52, 72], [230, 60, 20], [255, 255, 255]])
_VERDICTS = {"accept": "Accepted", "reject": "Rejected", "copy": "Rejected as a copy"}


def explain(
    verifier: Verifier, references: Signatures, questioned: ImageSource, decision: Decision
) -> Image.Image:
    """Strokes are red as far as they stray from the references more than those do themselves."""
    return Explainer(verifier, references).draw(questioned, decision)


class Explainer:
    """`explain` for many signatures of one writer, whose references are prepared once."""

    def __init__(self, verifier: Verifier, references: Signatures) -> None:
        if not verifier.takes_images:
            raise InputError("only a verifier for images can draw strokes")
        if isinstance(references, References):
            raise InputError("drawing needs the references' images, not the result of enroll")
        images = verifier.listed(references)
        self._scorer, self._enrolled = verifier.scorer, verifier.enroll(images)
        self._panels = in_threads(_plain, [images[place] for place in self._enrolled.places])

    def draw(self, questioned: ImageSource, decision: Decision) -> Image.Image:
        width, height = _PANEL
        rows, step = -(-len(self._panels) // _COLUMNS), height + 2 * _GAP
        large = (2 * width + _GAP, 2 * height)
        left, top = large[0] + 3 * _GAP, 4 * _GAP
        size = left + _COLUMNS * (width + _GAP), top + max(rows * step, large[1] + 4 * _GAP)
        page = Image.new("RGB", size, "white")
        pen, font = ImageDraw.Draw(page), ImageFont.load_default(13)

        def panel(picture: Image.Image, x: int, y: int, caption: str) -> None:
            page.paste(picture, (x, y))
            pen.rectangle((x, y, x + picture.width, y + picture.height), outline="#c8ced6")
            pen.text((x, y + picture.height + 4), caption, "#555555", font)

        headline = (
            f"{_VERDICTS[decision.outcome]}: score {decision.score:.2f}, "
            f"threshold {decision.threshold:.2f}"
        )
        headline += "  (synthetic signatures)" * is_synthetic_file(questioned)
        pen.text((_GAP, _GAP), headline, "black", ImageFont.load_default(22))
        caption = "Questioned. Red strokes disagree with the references."
        panel(_drawn(*self._disagreement(questioned), large), _GAP, top, caption)
        for number, place in enumerate(self._enrolled.places.tolist()):
            row, column = divmod(number, _COLUMNS)
            caption = f"Reference {place + 1}" + ", which was copied" * (place == decision.copy_of)
            panel(self._panels[number], left + column * (width + _GAP), top + row * step, caption)
        return page

    def _disagreement(self, questioned: ImageSource) -> tuple[np.ndarray, np.ndarray]:
        across = self._scorer.compare(self._scorer.describe([questioned]), self._enrolled.templates)
        return disagreement(_ink(questioned), across, self._enrolled.within)


def _ink(image: ImageSource) -> np.ndarray:
    return find_ink(read_image(image), describe(image))


def _plain(image: ImageSource) -> Image.Image:
    ink = reduced(_ink(image))
    return _drawn(ink, np.zeros_like(ink), _PANEL)


def _drawn(ink: np.ndarray, heat: np.ndarray, size: tuple[int, int]) -> Image.Image:
    colour = _INK + np.clip(heat, 0, 1)[..., None] * (_ALARM - _INK)
    pixels = _PAPER + np.clip(ink, 0, 1)[..., None] * (colour - _PAPER)
    inner = size[0] - _GAP, size[1] - _GAP
    fitted = ImageOps.pad(Image.fromarray(pixels.astype(np.uint8)), inner, color="white")
    return ImageOps.expand(fitted, _GAP // 2, "white")
