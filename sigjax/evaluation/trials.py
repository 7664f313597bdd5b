"""Test writers' references, and the signatures that are questioned in their name."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from sigjax.data.dataset import Dataset, Kind
from sigjax.errors import InputError
from sigjax.evaluation.learning import draw_others
from sigjax.evaluation.protocols import SPARE_GENUINE, Protocol

if TYPE_CHECKING:
    import pandas as pd


class Attempt(enum.IntEnum):
    """What a questioned signature is to the claimed writer. It extends `Kind`."""

    GENUINE = 0
    SKILLED = 1
    SIMPLE = 2
    RANDOM = 3


@dataclasses.dataclass(frozen=True, eq=False)
class Trials:
    """Claims to be checked, as row numbers of a data set.

    Attributes:
        writers: (w,) ids of the writers who are tested.
        references: (w, r) each writer's reference rows, in random order.
        questioned: (n,) rows.
        claims: (n,) ascending: the place in `writers` of the writer who is claimed.
        kinds: (n,) values of `Attempt`.
    """

    writers: np.ndarray
    references: np.ndarray
    questioned: np.ndarray
    claims: np.ndarray
    kinds: np.ndarray

    def with_references(self, count: int) -> Trials:
        """The same questions with fewer references."""
        if not 1 <= count <= (drawn := self.references.shape[1]):
            raise InputError(f"cannot use {count} references of the {drawn} that were drawn")
        return dataclasses.replace(self, references=self.references[:, :count])

    def pairs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each comparison: the questioned row, the reference row and the trial's number."""
        trial = np.repeat(np.arange(len(self.questioned)), self.references.shape[1])
        return self.questioned[trial], self.references[self.claims].ravel(), trial

    def frame(self, dataset: Dataset, scores: np.ndarray) -> pd.DataFrame:
        """The raw scores, one row a trial."""
        import pandas as pd

        return pd.DataFrame(
            {
                "writer": self.writers[self.claims],
                "sample": dataset.samples[self.questioned],
                "kind": np.array([kind.name.lower() for kind in Attempt])[self.kinds],
                "score": scores,
            }
        )


def draw_trials(
    dataset: Dataset, writers: Sequence[str], protocol: Protocol, rng: np.random.Generator
) -> Trials:
    """Draw references and questioned signatures at random, from a set without duplicates."""
    genuine, skilled, simple = (dataset.rows_by_writer(kind) for kind in Kind)
    needed = protocol.references + SPARE_GENUINE
    tested = [writer for writer in writers if len(genuine[writer]) >= needed]
    if len(tested) < 2:
        raise InputError(
            f"{dataset.name}: too few usable writers: testing with {protocol.references} "
            f"references needs 2 writers with {needed} distinct genuine signatures, and "
            f"{len(tested)} of the {len(writers)} test writers have that many"
        )
    references, blocks = [], []
    for claim, writer in enumerate(tested):
        enrolled, spare = np.split(rng.permutation(genuine[writer]), [protocol.references])
        references.append(enrolled)
        others = [genuine[tested[i]] for i in draw_others(len(tested), claim, protocol.random, rng)]
        questioned = {
            Attempt.GENUINE: spare[: protocol.genuine],
            Attempt.SKILLED: rng.permutation(skilled[writer])[: protocol.skilled],
            Attempt.SIMPLE: rng.permutation(simple[writer])[: protocol.simple],
            Attempt.RANDOM: np.array([rows[rng.integers(len(rows))] for rows in others]),
        }
        blocks += [(row, claim, kind) for kind, rows in questioned.items() for row in rows]
    rows, claims, kinds = np.array(blocks, np.int64).T
    return Trials(np.array(tested), np.array(references), rows, claims, kinds)
