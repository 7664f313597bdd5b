"""The marks that synthetic documents are put together from: type, handwriting and real scans."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from sigjax.documents.boxes import shared_areas
from sigjax.documents.synthetic import handwriting
from sigjax.documents.synthetic.wording import find_fonts, phrase, pick, render, trimmed

BUNDLED_FONTS = ("DejaVuSans.ttf", "DejaVuSans-*", "DejaVuSansMono*", "DejaVuSerif.ttf")
TYPE_SIZE = 36  # pixels of the font in which all type is kept

_SIGNATURES, _WORDS, _LINES_A_FONT = 12_000, 1_200, 10
_TEXT_KINDS = ("name", "caption", "prose", "date", "number", "amount", "note")


class RealPage(NamedTuple):
    """A scanned page, as (h, w) uint8 grey, and the (n, 4) boxes of its signatures.

    `decoys` are the (m, 4) boxes of its other large marks, such as logos and handwritten notes.
    """

    grey: np.ndarray
    boxes: np.ndarray
    decoys: np.ndarray

    @classmethod
    def of(cls, grey: np.ndarray, boxes: np.ndarray) -> "RealPage":
        stats = cv2.connectedComponentsWithStats((grey < 160).view(np.uint8))[2][1:]
        marks = np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]])
        sizes = stats[:, 2:4] / len(grey)
        is_large = (sizes.min(axis=1) > 0.016) & (sizes.max(axis=1) < 0.3)
        return cls(
            grey, boxes, marks[is_large & (sum(shared_areas(box, marks) for box in boxes) == 0)]
        )


class Stock:
    """Marks as (h, w) uint8 coverage. Each is made on first use, from the seed and its number.

    Args:
        seed: Another seed gives other marks.
        print_fonts: File name patterns of the fonts that print is set in.
        hand_fonts: Those of the fonts whose centre lines a pen follows.
        signatures: Real signatures with nothing else around them, as coverage.
        overlapped: Real signatures that print touches. They cannot teach the separator.
        pages: Real pages.
    """

    def __init__(
        self,
        seed: int = 0,
        print_fonts: Sequence[str] = BUNDLED_FONTS,
        hand_fonts: Sequence[str] = BUNDLED_FONTS[:1],
        signatures: Sequence[np.ndarray] = (),
        overlapped: Sequence[np.ndarray] = (),
        pages: Sequence[RealPage] = (),
    ) -> None:
        self.print_fonts, self.hand_fonts = find_fonts(print_fonts), find_fonts(hand_fonts)
        self.pages, self._signatures, self._overlapped = pages, signatures, overlapped

        @functools.cache
        def mark(make: Callable[..., np.ndarray], number: int, *details: str) -> np.ndarray:
            kind = _TEXT_KINDS.index(details[0]) if details else len(_TEXT_KINDS)
            return make(np.random.default_rng([seed, kind, number]), *details)

        self._mark = mark

    def font(self, random: np.random.Generator) -> tuple[str, str]:
        """A script, mostly Latin, and a font's file for it."""
        script = pick(list(self.print_fonts), random) if random.random() < 0.15 else "latin"
        return script, pick(self.print_fonts[script], random)

    def type(self, kind: str, font: tuple[str, str], random: np.random.Generator) -> np.ndarray:
        """A printed `phrase` of this kind."""
        first = _LINES_A_FONT * self.print_fonts[font[0]].index(font[1])
        return self._mark(self._type, first + int(random.integers(_LINES_A_FONT)), kind, *font)

    def words(self, kind: str, random: np.random.Generator) -> np.ndarray:
        """A handwritten `phrase` of this kind."""
        return self._mark(self._words, int(random.integers(_WORDS)), kind)

    def signature(self, random: np.random.Generator, exact: bool = False) -> np.ndarray:
        """A signature. With `exact`, it is certain to hold nothing but pen."""
        if self._overlapped and not exact and random.random() < 0.2:
            return self._mark(self._overlapped_signature, int(random.integers(_SIGNATURES // 6)))
        return self._mark(self._signature, int(random.integers(_SIGNATURES)))

    def _type(self, random: np.random.Generator, kind: str, script: str, font: str) -> np.ndarray:
        text = phrase(kind, random, script if kind not in ("date", "number") else "latin")
        capitals = random.random() < (0.1 if kind == "prose" else 0.4)
        return render(text.upper() if capitals else text, font, TYPE_SIZE)

    def _words(self, random: np.random.Generator, kind: str) -> np.ndarray:
        if kind in ("amount", "note") and random.random() < 0.3:
            trace = handwriting.cursive_words(random)
        else:
            text, font = phrase(kind, random), pick(self.hand_fonts["latin"], random)
            text = text.upper() if random.random() < 0.15 else text
            trace = handwriting.from_font(text, font, random.uniform(0, 0.4), random)
        return handwriting.inked(trace, random, is_text=True)

    def _signature(self, random: np.random.Generator) -> np.ndarray:
        kind, flourish = random.random(), random.random()
        if kind < 0.2 and self._signatures:
            return _real(pick(self._signatures, random), random)
        if kind < 0.38:
            trace = handwriting.cursive_name(random)
        elif kind < 0.68:
            shapes = *[handwriting.scribble, handwriting.sweeps] * 2, handwriting.in_parts
            trace = pick(shapes, random)(random)
        else:
            script = "latin" if kind < 0.8 else pick(list(self.hand_fonts), random)
            font, haste = pick(self.hand_fonts[script], random), random.uniform(0.6, 1.4)
            if script not in ("latin", "cyrillic"):  # these are signed much as they are written
                haste, flourish = haste - 0.6, flourish + 0.2
            name = phrase("name", random, script).replace(" ", " " * pick((1, 1, 2, 4), random))
            trace = handwriting.from_font(name, font, haste, random)
            flourish -= 0.15
        for _ in range(int(flourish < 0.25) + int(flourish < 0.05)):
            trace = handwriting.flourished(trace, random)
        return handwriting.inked(trace, random)

    def _overlapped_signature(self, random: np.random.Generator) -> np.ndarray:
        return _real(pick(self._overlapped, random), random)


def _real(coverage: np.ndarray, random: np.random.Generator) -> np.ndarray:
    if random.random() < 0.6:
        return handwriting.inked(handwriting.from_scan(coverage, random), random)
    return trimmed(cv2.GaussianBlur(coverage, (0, 0), random.uniform(0.3, 0.9)))
