"""Made-up text for synthetic documents, and its picture in a font."""

import fnmatch
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np
from matplotlib import font_manager, get_data_path
from matplotlib.ft2font import FT2Font
from PIL import Image, ImageDraw, ImageFont

from sigjax.errors import InputError

_Item = TypeVar("_Item")

_CAPTIONS = (  # noqa: SIM905
    "Signature,Authorized signature,Authorised signatory,Sign here,Please sign above,Date,Name,"
    "Print name,Title,Witness,Sincerely,Yours faithfully,Very truly yours,Pay to the order of,"
    "Pay,Or bearer,Dollars,Rupees,Amount,Memo,For,Account no.,Received,Approved,Paid,Director,"
    "Vice President,Manager,Applicant,Address,Unterschrift,Firma,Assinatura,Specimen,X,$,By:,MP"
).split(",")
_NUMBERS = (  # noqa: SIM905
    "one two three four five six seven eight nine ten eleven twelve fifteen twenty thirty forty "
    "fifty sixty seventy eighty ninety hundred hundred thousand thousand and and lakh only "
    "dollars"
).split()
_MONTHS = "Jan February March April May June July Aug Sept October Nov December".split()  # noqa: SIM905
# Each script's consonants, and the vowels that may follow one.
ALPHABETS = {
    "latin": ("bcddfghhjkllmmnnnprrrssstttvwyz", ("a", "e", "e", "i", "o", "u", "ou", "ea", "")),
    "cyrillic": ("бвгджзклмнпрстфхчш", tuple("аеиоуыя")),
    "devanagari": ("कखगचजटडतदनपबभमयरलवशसह", ("", "", *"ािीुेों")),
    "bengali": ("কখগচজটডতদনপবভমযরলশসহ", ("", "", *"ািীুেো")),
    "arabic": ("بتجحدرزسشصطعفقكلمنه", ("", "", *"اوي")),
    "chinese": ("王李张刘陈杨黄赵吴周徐孙马朱胡林明华文海金山日期签名行", ("",)),
}


def pick(items: Sequence[_Item], random: np.random.Generator) -> _Item:
    """One of the items, all being equally likely."""
    return items[int(random.integers(len(items)))]


def phrase(kind: str, random: np.random.Generator, script: str = "latin") -> str:
    """Make up a "name", "caption", "prose", "date", "number", "amount" or "note"."""
    consonants, vowels = ALPHABETS[script]

    def words(count: int, shortest: int = 1) -> list[str]:
        return [
            "".join(pick(consonants, random) + pick(vowels, random) for _ in range(length))
            for length in random.integers(shortest, 5, count)
        ]

    if kind == "name":
        names = [word.title() for word in words(pick((1, 2, 2, 2, 3), random), 2)]
        if script in ("latin", "cyrillic") and len(names) > 1 and random.random() < 0.4:
            names[-2] = names[-2][0] + "."
        return " ".join(names)
    if kind == "date":
        day, month, year = random.integers((1, 1, 1950), (29, 13, 2040))
        mark = pick("//-.", random)
        return pick(
            (
                f"{day:02}{mark}{month:02}{mark}{year}",
                f"{month}{mark}{day}{mark}{year % 100:02}",
                f"{day} {_MONTHS[month - 1]} {year}",
                f"{_MONTHS[month - 1]} {day}, {year}",
            ),
            random,
        )
    if kind == "number":
        value = int(10 ** random.uniform(1.5, 9))
        return pick((f"{value}", f"{value % 10**5:,}.00", f"{value % 10**6:,}/-"), random)
    if kind == "amount":
        return " ".join(pick(_NUMBERS, random) for _ in range(random.integers(2, 7))).capitalize()
    if kind == "caption" and script == "latin" and random.random() < 0.7:
        return pick(_CAPTIONS, random)
    return " ".join(words(18 if kind == "prose" else int(random.integers(1, 5)))).capitalize()


def find_fonts(patterns: Sequence[str]) -> dict[str, list[str]]:
    """Find fonts among the system's and Matplotlib's.

    Args:
        patterns: File names, such as "Liberation*".

    Returns:
        For each script of `ALPHABETS` that any of them can write, the files of those that can.
    """
    bundled = map(str, (Path(get_data_path()) / "fonts" / "ttf").glob("*.ttf"))
    files = {Path(file).name: file for file in (*font_manager.findSystemFonts(), *bundled)}
    fonts: dict[str, list[str]] = {}
    for pattern in patterns:
        if not (names := sorted(fnmatch.filter(files, pattern))):
            raise InputError(f"no installed font's file is called {pattern}")
        for name in names:
            known = FT2Font(files[name]).get_charmap()
            for script, (consonants, _) in ALPHABETS.items():
                if all(ord(letter) in known for letter in consonants):
                    fonts.setdefault(script, []).append(files[name])
    if "latin" not in fonts:
        raise InputError(f"none of the fonts {', '.join(patterns)} has Latin letters")
    return fonts


def render(text: str, font_file: str, size: int) -> np.ndarray:
    """The text's coverage as uint8, cropped to its letters. `size` is the font's, in pixels."""
    font = _font(font_file, size)
    image = Image.new("L", (int(font.getlength(text)) + 2 * size, 3 * size))
    ImageDraw.Draw(image).text((size, 2 * size), text, 255, font, anchor="ls")
    return trimmed(np.asarray(image))


def trimmed(coverage: np.ndarray) -> np.ndarray:
    """A copy without the empty margins. At least one pixel is left."""
    left, top, width, height = cv2.boundingRect((coverage > 24).view(np.uint8))
    return coverage[top : top + max(height, 1), left : left + max(width, 1)].copy()


@functools.cache
def _font(file: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(file, size)
