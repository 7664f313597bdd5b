"""The file names of the published image sets, which give the writer and the kind."""

import re
from collections.abc import Callable
from typing import NamedTuple

from sigjax.data.dataset import Kind


class Place(NamedTuple):
    """Where an image belongs. `script` tells apart writers of two sets that share numbers."""

    writer: str
    kind: Kind
    script: str = ""


class Layout(NamedTuple):
    """`place` takes an image's folders, outermost first, and its name without the suffix."""

    name: str
    family: str
    example: str
    place: Callable[[list[str], str], Place | None]
    genuine: int = 0  # for each writer of the published set
    distinctive: bool = True  # whether nobody would choose such names by chance


def _numbered(writer: str, forged: object, script: str = "") -> Place:
    return Place(str(int(writer)), Kind.SKILLED if forged else Kind.GENUINE, script)


def _cedar(folders: list[str], stem: str) -> Place | None:
    match = re.fullmatch(r"(?:original|(forgeries))_(\d+)_\d+", stem)
    return _numbered(match[2], match[1]) if match else None


def _bhsig260(folders: list[str], stem: str) -> Place | None:
    if not (match := re.fullmatch(r"([hb])-s-(\d+)-(?:g|(f))-\d+", stem)):
        return None
    # The release has files of Hindi/123 named after writer 124, so the folder decides.
    writer = folders[-1] if folders and folders[-1].isdecimal() else match[2]
    return _numbered(writer, match[3], "Hindi" if match[1] == "h" else "Bengali")


def _gpds(folders: list[str], stem: str) -> Place | None:
    match = re.fullmatch(r"c(f)?-(\d+)-\d+", stem)
    return _numbered(match[2], match[1]) if match else None


def _mcyt(folders: list[str], stem: str) -> Place | None:
    match = re.fullmatch(r"(?:\d{4}_)?(\d{4})(?:v|(f))\d\d", stem)
    return _numbered(match[1], match[2]) if match else None


def _brazilian(folders: list[str], stem: str) -> Place | None:
    match = re.fullmatch(r"a(\d{3})_(\d\d)", stem)
    if not match or not 1 <= (sample := int(match[2])) <= 60:
        return None
    kind = Kind.GENUINE if sample <= 40 else Kind.SIMPLE if sample <= 50 else Kind.SKILLED
    return Place(str(int(match[1])), kind)


def _sigcomp(folders: list[str], stem: str) -> Place | None:
    patterns = (r"(\d{4})?(\d{3})_\d\d?", r"\d\d?_(\d{4})?(\d{3})")
    if not (match := re.fullmatch(patterns[0], stem) or re.fullmatch(patterns[1], stem)):
        return None
    script = re.search("chinese|dutch", "/".join(folders).lower())
    return _numbered(match[2], match[1], script[0].capitalize() if script else "")


# Each knows a published set's file names. To read another set, add a line.
NAMED_LAYOUTS = (
    Layout("CEDAR", "cedar", "original_1_1.png", _cedar, 24),
    Layout("BHSig260", "bhsig260", "H-S-1-G-01.tif", _bhsig260, 24),
    Layout("GPDS", "gpds", "c-001-01.png", _gpds, 24),
    Layout("MCYT", "mcyt", "0002v00.bmp", _mcyt, 15),
    Layout("Brazilian", "brazilian", "a001_01.jpg", _brazilian, 40, distinctive=False),
    Layout("SigComp 2011", "", "001_01.png", _sigcomp, distinctive=False),
)
