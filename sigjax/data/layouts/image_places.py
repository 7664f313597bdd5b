"""Whose signature an image is, and of what kind, from its name and its folders."""

import itertools
import re
from collections import Counter
from pathlib import Path

from sigjax.data.dataset import Kind
from sigjax.data.families import part_named
from sigjax.data.layouts.image_names import NAMED_LAYOUTS, Layout, Place
from sigjax.data.layouts.kind_words import kind_named
from sigjax.errors import InputError

_SPLITS = {"train", "training", "test", "testing", "val", "valid", "dev"}
_SOUNDS_FORGED = re.compile(r"(?<![a-z])(forg|forged|forgery|forgeries|fakes?|skilled)(?![a-z])")
_SOUNDS_LIKE_A_SET = re.compile(r"(train|training|test|testing|validation|data)[-_ ]?(set|data).*")
_MANY_NAMES = 4  # series of numbered files; fewer may be one writer's sittings


def _split_kind(folder: str) -> tuple[str, Kind | None]:
    """("049", SKILLED) for "049_forg"."""
    match = re.fullmatch(r"(.+?)[-_ ]([a-z]{3,})", folder, re.IGNORECASE)
    kind = kind_named(match[2]) if match else None
    return (match[1], kind) if match and kind is not None else (folder, None)


def _without_splits(folders: list[str]) -> list[str]:
    return list(itertools.dropwhile(lambda f: f.lower() in _SPLITS or part_named(f), folders))


def _by_folders(folders: list[str], stem: str) -> Place | None:
    """One folder names the writer; the others, or its ending, may name the kind."""
    folders = _without_splits(folders)
    kinds = [kind_named(folder) for folder in folders]
    others = [folder for folder, kind in zip(folders, kinds, strict=True) if kind is None]
    if len(others) != 1:
        return None
    writer, ending = _split_kind(others[0])
    named = {kind for kind in (*kinds, ending) if kind is not None}
    if Kind.GENUINE in named and len(named) > 1:
        return None
    kind = max(named, default=Kind.GENUINE)  # Forgery/Simple is simple
    if kind == Kind.GENUINE and _SOUNDS_FORGED.search(f"{writer}/{stem}".lower()):
        return None
    return Place(writer, kind)


_FOLDERS = Layout(
    "a folder a writer", "", "<writer>/genuine/* and <writer>/forgery/*, or <writer>/*", _by_folders
)


def place_images(root: Path, files: list[str]) -> tuple[Layout, list[Place]]:
    """Recognise the layout of the images `files` under `root`, and place every one of them."""
    split = (file.split("/") for file in files)
    paths = [(folders, name.rpartition(".")[0].lower()) for *folders, name in split]
    by_folders = _without_wrapper(paths)
    layout, places = _FOLDERS, by_folders
    sample = paths[:: max(1, len(paths) // 200)]
    for named in NAMED_LAYOUTS:
        if 2 * sum(named.place(*path) is not None for path in sample) >= len(sample):
            by_name = [named.place(*path) for path in paths]
            if not _is_coincidence(named, by_name, by_folders):
                layout, places = named, by_name
                break
    if lost := [file for file, place in zip(files, places, strict=True) if place is None]:
        more = f" (and {len(lost) - 1:,} more)" * (len(lost) > 1)
        raise InputError(
            f"{root / lost[0]}{more}: cannot tell whose signature this is, or of what kind; "
            f"expected {'names like ' * (layout is not _FOLDERS)}{layout.example}, "
            "or a CSV of path, writer, kind"
        )
    placed = [place for place in places if place is not None]
    if layout is not _FOLDERS:
        _check_folders_agree(root, files, placed)
    else:
        _check_folders_are_writers(root, files, placed)
    return layout, placed


def _without_wrapper(paths: list[tuple[list[str], str]]) -> list[Place | None]:
    """Place by folders. A lone writer's folder looks like a wrapper, so both are tried."""
    places = _all_by_folders(paths)
    while None in places and len({tuple(folders[:1]) for folders, _ in paths}) == 1 and paths[0][0]:
        paths = [(folders[1:], stem) for folders, stem in paths]
        places = min(places, _all_by_folders(paths), key=lambda found: found.count(None))
    return places


def _all_by_folders(paths: list[tuple[list[str], str]]) -> list[Place | None]:
    """An image that lies outside the genuine and forgery folders beside it is of no known kind."""
    folders = {tuple(folders) for folders, _ in paths}
    divided = {
        path[:at] for path in folders for at in range(len(path)) if kind_named(path[at]) is not None
    }
    loose = {
        path
        for path in folders
        if (path in divided or path[:-1] in divided) and all(kind_named(f) is None for f in path)
    }
    return [None if tuple(path[0]) in loose else _by_folders(*path) for path in paths]


def _is_coincidence(
    layout: Layout, by_name: list[Place | None], by_folders: list[Place | None]
) -> bool:
    """Whether files just happen to be named like SigComp's or the Brazilian set's.

    Those names are little but numbers, so a folder for each writer can overrule them.
    """
    if layout.distinctive or None in by_folders:
        return False
    pairs = [
        (named, filed) for named, filed in zip(by_name, by_folders, strict=True) if named and filed
    ]
    links = {(named.writer, filed.writer) for named, filed in pairs}
    names, folders = map(set, zip(*links, strict=True))
    names_forge = any(named.kind != Kind.GENUINE for named, _ in pairs)
    if len(folders) == 1 or (names_forge and len(links) > 2 * len(folders)):
        return False  # the folders are not writers
    folders_forge = any(filed and filed.kind != Kind.GENUINE for filed in by_folders)
    return folders_forge or not len(links) == len(names) == len(folders)


def _check_folders_are_writers(root: Path, files: list[str], places: list[Place]) -> None:
    """Refuse a folder of many people's signatures that was taken for one writer's."""
    several = len({place.writer for place in places}) > 1
    series: dict[str, Counter[str]] = {}
    for file, (writer, kind, _) in zip(files, places, strict=True):
        numbered = re.fullmatch(r"(.+)[-_ ]\d{1,3}\.\w+", file.rpartition("/")[2])
        if numbered and kind == Kind.GENUINE:
            series.setdefault(writer, Counter())[numbered[1]] += 1
    for writer in dict.fromkeys(place.writer for place in places):
        names = sum(count > 1 for count in series.get(writer, Counter()).values())
        if _SOUNDS_LIKE_A_SET.fullmatch(writer.lower()) or (names >= _MANY_NAMES and not several):
            raise InputError(
                f"{root}: {writer!r} seems to hold several people's signatures; expected "
                f"{_FOLDERS.example}, or a CSV of path, writer, kind"
            )


def _check_folders_agree(root: Path, files: list[str], places: list[Place]) -> None:
    said: dict[str, set[Kind | None]] = {}
    for file, place in zip(files, places, strict=True):
        folder = file.rpartition("/")[0]
        if folder not in said:
            names = folder.split("/")
            said[folder] = {*map(kind_named, names), _split_kind(names[-1])[1]} - {None}
        if said[folder] and (Kind.GENUINE in said[folder]) != (place.kind == Kind.GENUINE):
            raise InputError(
                f"{root / file}: its name says {place.kind.name.lower()}, but its folder does not"
            )
