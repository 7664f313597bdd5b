"""Enrolled people on disk: verification by name, and identification."""

from __future__ import annotations

import dataclasses
import io
import os
import unicodedata
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from sigjax.data.cores import in_threads
from sigjax.data.images import read_image
from sigjax.data.limits import check_limit
from sigjax.errors import InputError
from sigjax.verification.archive import pack, unpack
from sigjax.verification.decision import Decision, Decisions
from sigjax.verification.feature_scorer.views import unit_rows
from sigjax.verification.gallery.store import VERSION, GalleryStore, Transaction
from sigjax.verification.verifier import (
    BATCH,
    FAR_PERCENT,
    MOST_REFERENCES,
    References,
    Signatures,
    Verifier,
)

SHORTLIST = 8  # people who get a full comparison
LONGEST_NAME = 500


class Candidate(NamedTuple):
    name: str
    decision: Decision


@dataclasses.dataclass(frozen=True)
class Identification:
    """The shortlisted people, best first. True when somebody was recognised."""

    candidates: tuple[Candidate, ...]

    @property
    def name(self) -> str | None:
        """Whose signature it is, or None for nobody's. A copy of a reference is nobody's."""
        return self.candidates[0].name if self.candidates[0].decision.accepted else None

    def __bool__(self) -> bool:
        return self.name is not None


class Gallery:
    """People and their references, in a folder that only its owner can read.

    The references themselves are kept, so a gallery outlives its verifier: one with other
    templates describes them again on first use.
    """

    def __init__(self, folder: str | os.PathLike, verifier: Verifier | None = None) -> None:
        self.store = GalleryStore(Path(folder).expanduser())
        self._verifier = verifier

    @property
    def verifier(self) -> Verifier:
        self._verifier = self._verifier or Verifier()
        return self._verifier

    def people(self) -> dict[str, int]:
        """Each name, and its number of distinct references."""
        with self.store.reading() as store:
            return store.people()

    def enroll(self, name: str, references: Signatures, replace: bool = False) -> int:
        """Add references, or with `replace` start afresh. Returns the person's number of them."""
        name, signatures = _checked(name), self.verifier.listed(references)
        enrolled = self.verifier.enroll(signatures)
        stored = in_threads(self._encode, [signatures[place] for place in enrolled.places])
        with self.store.writing(create=True) as store:
            store.require(self.verifier.takes)
            if earlier := [] if replace else store.signatures(name):
                stored = earlier + stored
                check_limit(repr(name), len(stored), MOST_REFERENCES, "references")
                known = self._current(store, name).templates
                if len(known) < len(earlier):  # this verifier takes some of them for copies
                    known = self.verifier.scorer.describe(in_threads(self._decode, earlier))
                enrolled = self.verifier.enroll_templates(known + enrolled.templates)
                stored = [stored[place] for place in enrolled.places]
            store.put_signatures(name, stored)
            self._put(store, name, enrolled._replace(places=np.arange(len(stored))))
        return len(stored)

    def delete(self, *names: str) -> None:
        """Erase all that is stored of these people, or nothing if one of them is unknown."""
        with self.store.writing() as store:
            for name in dict.fromkeys(map(_checked, names)):
                store.delete(name)

    def references(self, name: str) -> list[np.ndarray]:
        """A person's stored references: grey images, or vectors."""
        with self.store.reading() as store:
            store.require(self.verifier.takes)
            return in_threads(self._decode, store.signatures(_checked(name), known=True))

    def enrolled(self, name: str) -> References:
        """A person's references as `Verifier.verify` takes them."""
        name = _checked(name)
        with self.store.reading() as store:
            store.require(self.verifier.takes)
            if store.space_of(name) in (None, self.verifier.scorer.space):
                return self._get(store, name)
        with self.store.writing() as store:
            return self._current(store, name)

    def verify(
        self, name: str, questioned: Signatures, far_percent: float = FAR_PERCENT
    ) -> Decisions:
        """`Verifier.verify` against one person's references."""
        return self.verifier.verify(self.enrolled(name), questioned, far_percent)

    def identify(
        self, questioned: Signatures, far_percent: float = FAR_PERCENT, shortlist: int = SHORTLIST
    ) -> list[Identification]:
        """For each signature, the person who best passes verification, if anybody does."""
        if shortlist < 1:
            raise InputError(f"the shortlist must hold at least 1 person, not {shortlist}")
        self.verifier.threshold(1, far_percent)  # refuse a bad rate before the work
        self._refresh()
        scorer, signatures = self.verifier.scorer, self.verifier.listed(questioned)
        found: list[Identification] = []
        for start in range(0, len(signatures), BATCH):
            templates = scorer.describe(signatures[start : start + BATCH])
            summaries = np.array(in_threads(scorer.summary, templates), np.float32)
            candidates: list[list[Candidate]] = [[] for _ in templates]
            with self.store.reading() as store:
                for name, rows in self._shortlisted(store, summaries, shortlist).items():
                    asked = [templates[row] for row in rows]
                    decisions = self.verifier.decide(self._get(store, name), asked, far_percent)
                    for row, decision in zip(rows, decisions, strict=True):
                        candidates[row].append(Candidate(name, decision))
            found += map(_ranked, candidates)
        return found

    def _shortlisted(
        self, store: Transaction, summaries: np.ndarray, shortlist: int
    ) -> dict[str, list[int]]:
        """The people who are among the likest to any of these summaries, and to which."""
        names, likeness = [], []
        for people, theirs in store.summaries(self.verifier.scorer.space):
            names += people
            likeness.append(summaries @ theirs.T)
        if not names:
            raise InputError(f"{self.store.folder}: nobody is enrolled")
        rows: dict[str, list[int]] = {}
        for row, own in enumerate(np.hstack(likeness)):
            for person in np.argsort(-own)[:shortlist]:
                rows.setdefault(names[person], []).append(row)
        return rows

    def _refresh(self) -> None:
        """Describe again whoever was enrolled with other templates."""
        with self.store.reading() as store:
            store.require(self.verifier.takes)
            stale = store.described_otherwise(self.verifier.scorer.space)
        for name in stale:
            with self.store.writing() as store:
                if store.space_of(name):  # else deleted meanwhile
                    self._current(store, name)

    def _current(self, store: Transaction, name: str) -> References:
        """A person's references, described and stored again if their templates are another's."""
        if store.space_of(name) == self.verifier.scorer.space:
            return self._get(store, name)
        enrolled = self.verifier.enroll(
            in_threads(self._decode, store.signatures(name, known=True))
        )
        self._put(store, name, enrolled)
        return enrolled

    def _put(self, store: Transaction, name: str, enrolled: References) -> None:
        summaries = in_threads(self.verifier.scorer.summary, enrolled.templates)
        arrays = {
            f"template_{key}": np.stack([template[key] for template in enrolled.templates])
            for key in enrolled.templates[0]
        }
        arrays["within"] = enrolled.within
        summary = unit_rows(np.array(summaries, np.float32).mean(axis=0))
        header = {"places": enrolled.places.tolist(), "order": enrolled.order}
        store.put_templates(name, enrolled.space, summary, pack(VERSION, header, arrays))

    def _get(self, store: Transaction, name: str) -> References:
        space = self.verifier.scorer.space
        header, arrays = unpack(store.templates(name, space), VERSION, str(self.store.path))
        within = arrays.pop("within")
        places = np.array(header.get("places", range(len(within))))
        templates = [
            {key.removeprefix("template_"): stack[row] for key, stack in arrays.items()}
            for row in range(len(within))
        ]
        return References(space, templates, within, places, header.get("order"))

    def _encode(self, signature: Any) -> bytes:
        if not self.verifier.takes_images:
            return np.asarray(signature, "<f4").tobytes()
        buffer = io.BytesIO()
        Image.fromarray(read_image(signature)).save(buffer, "PNG", compress_level=3)
        return buffer.getvalue()

    def _decode(self, data: bytes) -> np.ndarray:
        if not self.verifier.takes_images:
            return np.frombuffer(data, "<f4")
        return read_image(Image.open(io.BytesIO(data), formats=["PNG"]))


def _ranked(candidates: list[Candidate]) -> Identification:
    def merit(candidate: Candidate) -> tuple[bool, bool, float, str]:
        name, decision = candidate
        return decision.is_copy, decision.accepted, decision.score, name

    return Identification(tuple(sorted(candidates, key=merit, reverse=True)))


def _checked(name: str) -> str:
    """The name in one spelling, so that an accent matches however it was typed."""
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"a person's name must be text that is not blank, not {name!r}")
    if any(unicodedata.category(character) == "Cs" for character in name):
        raise InputError(f"the name {name!r} is not valid Unicode")
    check_limit("a name", len(name), LONGEST_NAME, "characters")
    return unicodedata.normalize("NFC", name)
