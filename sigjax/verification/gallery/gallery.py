"""Enrolled people on disk: verification by name, and identification."""

from __future__ import annotations

import dataclasses
import io
import itertools
import os
import unicodedata
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from sigjax.data.cores import in_threads
from sigjax.data.images import read_image
from sigjax.data.limits import check_limit
from sigjax.documents.signatures import Signature
from sigjax.errors import InputError
from sigjax.storage import local_path
from sigjax.verification.archive import pack, unpack
from sigjax.verification.decision import Decision, Decisions
from sigjax.verification.feature_scorer.views import unit_rows
from sigjax.verification.gallery.store import VERSION, GalleryStore, Transaction
from sigjax.verification.specimens import Specimen, as_given, of_one_writer
from sigjax.verification.verifier import (
    BATCH,
    FAR_PERCENT,
    MOST_REFERENCES,
    References,
    Region,
    Signatures,
    Verifier,
)

SHORTLIST = 8  # people who get a full comparison
LONGEST_NAME = 500
_FOUND = "sigjax signature"  # a note in a stored PNG that holds one signature and nothing else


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

    The signatures themselves are kept, without the documents around them. So a gallery outlives
    its verifier: one with other templates describes them again on first use.
    """

    def __init__(self, folder: str | os.PathLike, verifier: Verifier | None = None) -> None:
        self.store = GalleryStore(local_path(folder))
        self._verifier = verifier

    @property
    def verifier(self) -> Verifier:
        self._verifier = self._verifier or Verifier()
        return self._verifier

    def people(self) -> dict[str, int]:
        """Each name, and its number of distinct references."""
        with self.store.reading() as store:
            return store.people()

    def enroll(
        self, name: str, references: Signatures, replace: bool = False, region: Region = None
    ) -> int:
        """Add references as `Verifier.enroll` takes them, or with `replace` start afresh.

        Returns:
            The person's number of references.
        """
        name, new = _checked(name), self.verifier.reference_specimens(references, region)
        templates = [specimen.template for specimen in new]
        enrolled = self.verifier.enroll_templates(templates)
        encoded = in_threads(self._encode, [new[place].source for place in enrolled.places])
        with self.store.writing(create=True) as store:
            store.require(self.verifier.takes)
            if earlier := [] if replace else store.signatures(name):
                check_limit(repr(name), len(earlier + encoded), MOST_REFERENCES, "references")
                known = self._current(store, name)
                enrolled = self.verifier.enroll_templates(known.templates + enrolled.templates)
                old, added = np.split(enrolled.places, [sum(enrolled.places < len(known.places))])
                encoded = [encoded[place - len(known.places)] for place in added]
                # A copy goes, but never a whole document, in which a later release may find more.
                used = known.places[old]
                rows = [n for n, data in enumerate(earlier) if n in used or self._is_whole(data)]
                earlier = [earlier[row] for row in rows]
                places = np.r_[np.searchsorted(rows, used), len(rows) + np.arange(len(encoded))]
            else:
                places = np.arange(len(encoded))
            store.put_signatures(name, earlier + encoded)
            self._put(store, name, enrolled._replace(places=places))
        return len(earlier + encoded)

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

    def signatures(self, name: str) -> list[Signature]:
        """The signatures in a person's stored images, as `explain` takes them."""
        with self.store.reading() as store:
            store.require("images")
            specimens = self._stored_specimens(store, _checked(name))
        return [each.found or Signature.of_image(each.source) for each in specimens]

    def enrolled(self, name: str) -> References:
        """A person's references as `Verifier.verify` takes them."""
        name = _checked(name)
        with self.store.reading() as store:
            store.require(self.verifier.takes)
            if store.space_of(name) in (None, self.verifier.space):
                return self._get(store, name)
        with self.store.writing() as store:
            return self._current(store, name)

    def verify(
        self,
        name: str,
        questioned: Signatures,
        far_percent: float = FAR_PERCENT,
        region: Region = None,
    ) -> Decisions:
        """`Verifier.verify` against one person's references."""
        return self.verifier.verify(self.enrolled(name), questioned, far_percent, region)

    def identify(
        self,
        questioned: Signatures,
        far_percent: float = FAR_PERCENT,
        shortlist: int = SHORTLIST,
        region: Region = None,
    ) -> list[Identification]:
        """For each document, the person who best passes verification, if anybody does."""
        if shortlist < 1:
            raise InputError(f"the shortlist must hold at least 1 person, not {shortlist}")
        self.verifier.threshold(1, far_percent)  # refuse a bad rate before the work
        self._refresh()
        documents = self.verifier.listed(questioned, subfolders=True)
        found: list[Identification] = []
        for start in range(0, len(documents), BATCH):
            batch = self.verifier.specimens(documents[start : start + BATCH], region)
            candidates: list[list[Candidate]] = [[] for _ in batch]
            with self.store.reading() as store:
                for name, rows in self._shortlisted(store, batch, shortlist).items():
                    asked = [batch[row] for row in rows]
                    decisions = self.verifier.decide(self._get(store, name), asked, far_percent)
                    for row, decision in zip(rows, decisions, strict=True):
                        candidates[row].append(Candidate(name, decision))
            found += map(_ranked, candidates)
        return found

    def _shortlisted(
        self, store: Transaction, documents: list[list[Specimen]], shortlist: int
    ) -> dict[str, list[int]]:
        """The people who are among the likest to any of these documents, and to which."""
        templates = [specimen.template for specimen in itertools.chain(*documents)]
        summaries = np.array(in_threads(self.verifier.scorer.summary, templates), np.float32)
        names, likeness = [], []
        for people, theirs in store.summaries(self.verifier.space):
            names += people
            likeness.append(summaries.reshape(-1, theirs.shape[1]) @ theirs.T)
        if not names:
            raise InputError(f"{self.store.folder}: nobody is enrolled")
        rows: dict[str, list[int]] = {}
        ends = np.cumsum([len(specimens) for specimens in documents])
        for row, own in enumerate(np.split(np.hstack(likeness), ends[:-1])):
            for person in np.argsort(-own.max(axis=0, initial=-1))[:shortlist]:
                rows.setdefault(names[person], []).append(row)
        return rows

    def _refresh(self) -> None:
        """Describe again whoever was enrolled with other templates."""
        with self.store.reading() as store:
            store.require(self.verifier.takes)
            stale = store.described_otherwise(self.verifier.space)
        for name in stale:
            with self.store.writing() as store:
                if store.space_of(name):  # else deleted meanwhile
                    self._current(store, name)

    def _current(self, store: Transaction, name: str) -> References:
        """A person's references, described and stored again if their templates are another's."""
        if store.space_of(name) == self.verifier.space:
            return self._get(store, name)
        enrolled = self.verifier.enroll_specimens(self._stored_specimens(store, name))
        self._put(store, name, enrolled)
        return enrolled

    def _stored_specimens(self, store: Transaction, name: str) -> list[Specimen]:
        """A person's stored signatures. If none is found in them, they count as they are."""
        verifier, stored = self.verifier, store.signatures(name, known=True)
        sources = in_threads(self._decode, stored)
        if verifier.takes_images:
            documents = [
                image if self._is_whole(data) else Signature.of_image(image)
                for data, image in zip(stored, sources, strict=True)
            ]
            found = of_one_writer(
                verifier.scorer,
                verifier.calibration,
                verifier.specimens(documents, keep_images=True),
            )
            if any(found):
                return list(itertools.chain(*found))
        return list(itertools.chain(*as_given(verifier.scorer, sources)))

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
        space = self.verifier.space
        header, arrays = unpack(store.templates(name, space), VERSION, str(self.store.path))
        within = arrays.pop("within")
        places = np.array(header.get("places", range(len(within))))
        templates = [
            {key.removeprefix("template_"): stack[row] for key, stack in arrays.items()}
            for row in range(len(within))
        ]
        return References(space, templates, within, places, header.get("order"))

    def _is_whole(self, data: bytes) -> bool:
        """Whether this stored reference is an image as it was handed in, print and all."""
        return self.verifier.takes_images and _FOUND not in _opened(data).info

    def _encode(self, signature: Any) -> bytes:
        if not self.verifier.takes_images:
            return np.asarray(signature, "<f4").tobytes()
        buffer, notes = io.BytesIO(), PngInfo()
        notes.add_text(_FOUND, "")
        Image.fromarray(signature).save(buffer, "PNG", compress_level=3, pnginfo=notes)
        return buffer.getvalue()

    def _decode(self, data: bytes) -> np.ndarray:
        if not self.verifier.takes_images:
            return np.frombuffer(data, "<f4")
        return read_image(_opened(data))


def _opened(data: bytes) -> Image.Image:
    return Image.open(io.BytesIO(data), formats=["PNG"])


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
