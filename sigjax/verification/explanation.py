"""A picture of a decision: the questioned signature beside its references."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from sigjax.data.files import is_synthetic_file
from sigjax.data.images import ImageSource, read_image
from sigjax.errors import InputError
from sigjax.features.ink import find_ink
from sigjax.verification.decision import Decision
from sigjax.verification.verifier import Verifier

_PANEL, _GAP, _COLUMNS = (300, 150), 16, 2
_INK, _ALARM, _PAPER = np.array([[40, 52, 72], [230, 60, 20], [255, 255, 255]])
_VERDICTS = {"accept": "Accepted", "reject": "Rejected", "copy": "Rejected as a copy"}


def explain(
    verifier: Verifier,
    references: Sequence[ImageSource],
    questioned: ImageSource,
    decision: Decision,
) -> Image.Image:
    """Strokes are red as far as they stray from the references more than those do themselves."""
    if not verifier.takes_images:
        raise InputError("only a verifier for images can draw strokes")
    enrolled = verifier.enroll(references)
    scorer: Any = getattr(verifier.scorer, "images", verifier.scorer)
    ink, heat = scorer.disagreement(questioned, enrolled.templates)
    width, height = _PANEL
    rows, step = -(-len(enrolled.places) // _COLUMNS), height + 2 * _GAP
    large = (2 * width + _GAP, 2 * height)
    left, top = large[0] + 3 * _GAP, 4 * _GAP
    size = left + _COLUMNS * (width + _GAP), top + max(rows * step, large[1] + 4 * _GAP)
    page = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(page)

    def panel(picture: Image.Image, x: int, y: int, caption: str) -> None:
        page.paste(picture, (x, y))
        draw.rectangle((x, y, x + picture.width, y + picture.height), outline="#c8ced6")
        draw.text((x, y + picture.height + 4), caption, "#555555", ImageFont.load_default(13))

    headline = (
        f"{_VERDICTS[decision.outcome]}: score {decision.score:.2f}, "
        f"threshold {decision.threshold:.2f}"
    )
    headline += "  (synthetic signatures)" * is_synthetic_file(questioned)
    draw.text((_GAP, _GAP), headline, "black", ImageFont.load_default(22))
    caption = "Questioned. Red strokes disagree with the references."
    panel(_drawn(ink, heat, large), _GAP, top, caption)
    for number, place in enumerate(enrolled.places.tolist()):
        row, column = divmod(number, _COLUMNS)
        strokes = find_ink(read_image(references[place]))
        caption = f"Reference {place + 1}" + ", which was copied" * (place == decision.copy_of)
        picture = _drawn(strokes, np.zeros_like(strokes), _PANEL)
        panel(picture, left + column * (width + _GAP), top + row * step, caption)
    return page


def _drawn(ink: np.ndarray, heat: np.ndarray, size: tuple[int, int]) -> Image.Image:
    colour = _INK + np.clip(heat, 0, 1)[..., None] * (_ALARM - _INK)
    pixels = _PAPER + np.clip(ink, 0, 1)[..., None] * (colour - _PAPER)
    inner = size[0] - _GAP, size[1] - _GAP
    fitted = ImageOps.pad(Image.fromarray(pixels.astype(np.uint8)), inner, color="white")
    return ImageOps.expand(fitted, _GAP // 2, "white")
