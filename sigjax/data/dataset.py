"""Labelled signatures, as images or as feature vectors."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from sigjax.errors import InputError


class Kind(enum.IntEnum):
    """What a signature is. The values are those of sigver's `yforg`."""

    GENUINE = 0
    SKILLED = 1
    SIMPLE = 2


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """One row a signature. It holds `images`, `features` or both.

    Attributes:
        name: What tables call this set.
        writers: (n,) text: whose name each signature bears. Ids stay as written, such as "007".
        kinds: (n,) values of `Kind`.
        samples: (n,) text: where each row came from, for messages.
        digests: (n,) text: a hash of each row's content. Copies share one.
        parts: (n,) text: "development", "validation", "exploitation", or "" in an undivided set.
        features: (n, d) float32.
        images: Paths, or arrays with dark ink on light paper.
        feature_space: Name and version of what made `features`; "" if the files do not say.
        family: "gpds", "brazilian", "mcyt", "cedar" or "bhsig260", which selects a protocol;
            "" for any other set.
        layout: The layout that was recognised, in words.
        synthetic: Whether a generator made the data, in which case it supports no accuracy claim.
        learned_from: Writers on whom the extractor of `features` was trained, and so never tested.
        feature_names: A name for each column of `features`, if they have any.
    """

    name: str
    writers: np.ndarray
    kinds: np.ndarray
    samples: np.ndarray
    digests: np.ndarray
    parts: np.ndarray
    features: np.ndarray | None = None
    images: tuple[Path | np.ndarray, ...] | None = None
    feature_space: str = ""
    family: str = ""
    layout: str = ""
    synthetic: bool = False
    learned_from: tuple[str, ...] = ()
    feature_names: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.writers)

    def __repr__(self) -> str:
        counts = ", ".join(
            f"{count:,} {kind.name.lower()}"
            for kind in Kind
            if (count := np.count_nonzero(self.kinds == kind))
        )
        content = "images" if self.features is None else f"{self.features.shape[1]:,} features"
        facts = ["synthetic"] * self.synthetic + [self.layout] * bool(self.layout) + [content]
        writers = f"{len(self.writer_ids):,} writer" + "s" * (len(self.writer_ids) != 1)
        return f"{self.name} ({', '.join(facts)}): {writers}, {counts}"

    @property
    def writer_ids(self) -> list[str]:
        """The distinct writers, in the order of the rows."""
        return list(dict.fromkeys(self.writers.tolist()))

    @property
    def vectors(self) -> np.ndarray:
        """`features`, for code that cannot do without them."""
        if self.features is None:
            raise InputError(f"{self.name} holds images: extract features first")
        return self.features

    def rows_by_writer(self, kind: Kind = Kind.GENUINE) -> dict[str, np.ndarray]:
        """Every writer's row numbers of one kind; empty for a writer who has none."""
        if not len(self):
            return {}
        # A writer's rows nearly always follow one another, so this goes run by run.
        starts = np.flatnonzero(np.append(True, self.writers[1:] != self.writers[:-1]))
        rows = np.flatnonzero(self.kinds == kind)
        runs = np.split(rows, np.searchsorted(rows, starts[1:]))
        found: dict[str, list[np.ndarray]] = {}
        for writer, run in zip(self.writers[starts].tolist(), runs, strict=True):
            found.setdefault(writer, []).append(run)
        return {writer: np.concatenate(own) for writer, own in found.items()}

    def take(self, rows: np.ndarray) -> Dataset:
        """The rows that an index array or a mask picks."""
        rows = np.arange(len(self))[rows]
        return dataclasses.replace(
            self,
            writers=self.writers[rows],
            kinds=self.kinds[rows],
            samples=self.samples[rows],
            digests=self.digests[rows],
            parts=self.parts[rows],
            features=None if self.features is None else self.features[rows],
            images=None if self.images is None else tuple(self.images[row] for row in rows),
        )

    def select(
        self,
        writers: Iterable[int | str] | None = None,
        parts: str | Iterable[str] | None = None,
    ) -> Dataset:
        """The rows of these writers and parts.

        A number matches an id by value (7 finds "007"), and text matches as written. Ids that the
        set lacks are passed over, because real sets have gaps.
        """
        keep = np.ones(len(self), bool)
        if writers is not None:
            wanted = {writers} if isinstance(writers, str) else set(writers)
            found = [
                writer
                for writer in self.writer_ids
                if writer in wanted or (writer.isdecimal() and int(writer) in wanted)
            ]
            keep &= np.isin(self.writers, found)
        if parts is not None:
            keep &= np.isin(self.parts, [parts] if isinstance(parts, str) else list(parts))
        if not keep.any():
            raise InputError(f"{self.name} has none of the writers or parts asked for")
        return self.take(keep)

    def distinct_rows(self) -> np.ndarray:
        """Row numbers without copies. Of several copies the first genuine one stays."""
        genuine_first = np.argsort(self.kinds, kind="stable")
        _, first = np.unique(self.digests[genuine_first], return_index=True)
        return np.sort(genuine_first[first])

    def without_duplicates(self) -> Dataset:
        """This set with one row for each distinct signature."""
        rows = self.distinct_rows()
        return self if len(rows) == len(self) else self.take(rows)
