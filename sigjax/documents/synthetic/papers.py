"""Synthetic forms to put any signature on, for examples, tests and measurements.

They share no layout, pattern or font with the documents that the networks learn from.
"""

import functools
import zlib
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from matplotlib import get_data_path
from PIL import Image, ImageDraw, ImageFont

from sigjax.data.images import ImageSource, read_image
from sigjax.documents.networks import darkness_of, resized
from sigjax.documents.synthetic.wording import pick
from sigjax.errors import InputError
from sigjax.features.ink import full_darkness

_FONTS = ("STIXGeneral", "STIXGeneralBol", "STIXGeneralItalic", "cmr10", "cmss10", "cmtt10")
_CAPTIONS = ("Signature of the holder", "AUTHORISED SIGNATURE", "Signed by the tenant", "Drawer")
_SENTENCE = "This is a synthetic letter, and the terms that it sets out bind nobody at all. "
_SIGNATURE = 28  # millimetres for the root of the area of a signature's box
_FIELD, _CHEQUE, _A4 = (100, 52), (175, 80), (210, 297)


class _Form:
    """A sheet to print on. Places and sizes are in millimetres."""

    def __init__(self, size: tuple[int, int], scale: float, seed: int) -> None:
        self.size, self.scale, self.random = size, scale, np.random.default_rng(seed)
        self.image = Image.new("RGB", (round(size[0] * scale), round(size[1] * scale)), "white")
        self.draw = ImageDraw.Draw(self.image)
        self.font = pick(_FONTS, self.random)
        self.ink: tuple[int, ...] = (int(self.random.integers(70)),) * 3
        self.rule = self.random.uniform(0.15, 0.4)
        self.field = size[0] / 2, size[1] / 2  # where the signature's middle goes

    def text(self, words: str, x: float, y: float, size: float, anchor: str = "ls") -> None:
        font = _font(self.font, round(size * self.scale))
        self.draw.text((x * self.scale, y * self.scale), words, self.ink, font, anchor)

    def line(self, *points: tuple[float, float] | np.ndarray) -> None:
        width = max(1, round(self.rule * self.scale))
        self.draw.line((np.vstack(points) * self.scale).ravel().tolist(), self.ink, width)

    def tint(self, lightest: int, darkest: int) -> tuple[int, ...]:
        """A colour whose channels lie between these levels."""
        return tuple(self.random.permutation(np.linspace(darkest, lightest, 3, dtype=int)).tolist())


def _line(form: _Form) -> float:
    (x, y), reach = form.field, form.random.uniform(33, 46)
    y += form.random.uniform(1, 5)
    form.line((x - reach, y), (x + reach, y))
    return y


def _caption(form: _Form) -> None:
    size = form.random.uniform(2.8, 4)
    form.text(pick(_CAPTIONS, form.random), form.field[0], _line(form) + size + 0.5, size, "ms")


def _ruled(form: _Form, squared: bool = False) -> None:
    pitch = form.random.uniform(4, 6) if squared else form.random.uniform(7, 10)
    level, (width, height) = int(form.random.integers(110, 200)), form.size
    form.ink, form.rule = (level, level + 15, level + 40), form.random.uniform(0.1, 0.25)
    for place in np.arange(form.random.uniform(0, pitch), width, pitch):
        form.line((0, place), (width, place))
        if squared:
            form.line((place, 0), (place, height))


def _stamp(form: _Form) -> None:
    random, radius = form.random, form.random.uniform(12, 17)
    x, y = form.field + random.uniform((-16, -4), (16, 4))
    form.ink, form.rule = form.tint(190, 60), random.uniform(0.4, 0.7)
    turn = np.linspace(0, 2 * np.pi, 120)
    form.line(np.c_[x + radius * np.cos(turn), y + radius * np.sin(turn)])
    for row, words in enumerate(("SPECIMEN", "REGISTRY", f"No. {random.integers(9999)}")):
        form.text(words, x, y + (row - 1) * 0.38 * radius, 0.3 * radius, "mm")
    centre = x * form.scale, y * form.scale
    angle = random.uniform(-20, 20)
    form.image = form.image.rotate(
        angle, Image.Resampling.BILINEAR, center=centre, fillcolor="white"
    )


def _pattern(form: _Form, darkest: int = 150) -> None:
    """Interlaced curves, each the sum of two waves."""
    random, (width, height), kept = form.random, form.size, (form.ink, form.rule)
    form.ink, form.rule = form.tint(230, darkest), 0.12
    x, (long, short) = np.linspace(0, width, 4 * width), random.uniform((5, 1.5), (9, 3))
    for number, y in enumerate(np.arange(-6, height + 6, random.uniform(1.3, 2.5))):
        form.line(np.c_[x, y + 4 * np.sin(x / long + 0.4 * number) + np.cos(x / short - number)])
    form.ink, form.rule = kept


def _cheque(form: _Form) -> None:
    _pattern(form, 205)
    form.text("SYNTHETIC SAVINGS BANK", 8, 11, 5)
    form.text("Not a real cheque", 8, 16, 2.8)
    for words, left, y, right in (
        ("Dated", 122, 14, 168),
        ("Payee", 8, 28, 120),
        ("Sum", 8, 38, 168),
    ):
        form.text(words, left, y, 3.4)
        form.line((left + 12, y), (right, y))
    form.line((126, 20), (168, 20), (168, 30), (126, 30), (126, 20))
    form.text(" ".join(map(str, form.random.integers(10**5, 10**7, 3))), 12, 76, 4.4)
    form.field = 124, 56
    _caption(form)


def _letter(form: _Form) -> None:
    form.text("A Synthetic Letter", 105, 30, 8, "ms")
    form.line((20, 36), (190, 36))
    lines = int(form.random.integers(12, 26))
    for row in range(lines):
        form.text((_SENTENCE * 3)[row * 7 % 60 :][:74].strip(), 25, 55 + 6 * row, 4)
    form.text("With kind regards,", 110, 64 + 6 * lines, 4)
    form.field = 135, 80 + 6 * lines
    form.text("The Secretary", 110, form.field[1] + 13, 4)


# How each paper is printed, its size, and the dots to the inch of one that is a whole document.
PAPERS: dict[str, tuple[Callable[[_Form], object], tuple[int, int], int | None]] = {
    "clean": (lambda _: None, _FIELD, None),
    "line": (_line, _FIELD, None),
    "caption": (_caption, _FIELD, None),
    "lined": (_ruled, _FIELD, None),
    "squared": (functools.partial(_ruled, squared=True), _FIELD, None),
    "stamp": (_stamp, _FIELD, None),
    "pattern": (_pattern, _FIELD, None),
    "cheque": (_cheque, _CHEQUE, 300),
    "bilevel_cheque": (_cheque, _CHEQUE, 200),
    "letter": (_letter, _A4, 300),
}


def synthetic_document(
    paper: str, signature: ImageSource | None = None, seed: int = 0
) -> Image.Image:
    """Print a synthetic form, and put a signature on it.

    Args:
        paper: A field to sign in: "clean", "line", "caption", "lined", "squared", "stamp" or
            "pattern". Or a whole "cheque" or "letter" at 300 dpi, or a "bilevel_cheque" at 200.
        signature: An image of a signature on bare paper. Without one, the form is unsigned.
        seed: Random seed for the form's font, colours and measures.

    Returns:
        An RGB image, or one of mode "1" for "bilevel_cheque".
    """
    if paper not in PAPERS:
        raise InputError(f"paper must be one of {', '.join(PAPERS)}, not {paper!r}")
    print_on, size, dpi = PAPERS[paper]
    pen = None if signature is None else _trimmed_darkness(read_image(signature))
    own_scale = (
        11.8 if pen is None else max(pen.size**0.5 / _SIGNATURE, *(pen.shape / np.array([34, 70])))
    )
    form = _Form(size, dpi / 25.4 if dpi else own_scale, seed)
    print_on(form)
    light = cv2.GaussianBlur(np.asarray(form.image), (3, 3), 0.6)
    if pen is not None:
        shift = np.random.default_rng(zlib.crc32(pen.tobytes())).uniform(-1, 1, 2) * (5, 2)
        pen = resized(pen, *np.rint(np.array(pen.shape[::-1]) * form.scale / own_scale).astype(int))
        left, top = ((form.field + shift) * form.scale - np.array(pen.shape[::-1]) / 2).astype(int)
        under = light[top : top + len(pen), left : left + pen.shape[1]]
        under[:] = cv2.multiply(under, cv2.merge([255 - pen] * 3), scale=1 / 255)
    if paper == "bilevel_cheque":
        return Image.fromarray(cv2.cvtColor(light, cv2.COLOR_RGB2GRAY) > 205)
    return Image.fromarray(light)


def _trimmed_darkness(grey: np.ndarray) -> np.ndarray:
    darkness = darkness_of(grey)
    marked = darkness > max(0.25 * full_darkness(darkness), 12)
    if not marked.any():
        raise InputError("the signature to put on the form is blank")
    left, top, width, height = cv2.boundingRect(marked.view(np.uint8))
    return darkness[top : top + height, left : left + width]


@functools.cache
def _font(name: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(get_data_path(), "fonts", "ttf", f"{name}.ttf"), max(size, 1))
