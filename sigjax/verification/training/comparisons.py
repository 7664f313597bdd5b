"""A data set's comparisons, each made once however many splits and reference counts use it."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sigjax.data.dataset import Dataset, Kind
from sigjax.evaluation.learning import draw_others
from sigjax.evaluation.splits import generator
from sigjax.evaluation.trials import Attempt
from sigjax.verification.scorer import Claim, Scorer, Template, distinct

RANDOM_FORGERIES = 10  # for each writer
DRAWS = 10  # of references, for each writer and count


class Sample(NamedTuple):
    """Evidence from claims whose truth is known, all with the same number of references."""

    evidence: np.ndarray  # (n, k)
    kinds: np.ndarray  # (n,) values of `Attempt`
    writers: np.ndarray  # (n,) text
    weights: np.ndarray  # (n,)


class Comparisons:
    """Templates and pair comparisons of a set without duplicates, by row number."""

    def __init__(self, scorer: Scorer, dataset: Dataset, takes_images: bool) -> None:
        self.scorer, self.dataset = scorer, dataset
        self.signatures: Any = (
            dataset.images if takes_images and dataset.images else dataset.vectors
        )
        self.genuine = dataset.rows_by_writer()
        self._templates: dict[int, Template] = {}
        self._against: dict[str, dict[int, np.ndarray]] = {}

    def claim(self, questioned: np.ndarray, references: np.ndarray) -> Claim:
        """`references` are genuine rows of one writer."""
        writer = self.dataset.writers[references[0]]
        pool, known = self.genuine[writer], self._against.setdefault(writer, {})
        if new := sorted({*questioned.tolist(), *references.tolist()} - known.keys()):
            table = self.scorer.compare(self.templates(new), self.templates(pool.tolist()))
            known.update(zip(new, table, strict=True))
        columns = np.searchsorted(pool, references)
        across, within = (
            np.stack([known[row][columns] for row in rows.tolist()])
            for rows in (questioned, references)
        )
        return Claim(
            self.templates(questioned.tolist()), self.templates(references.tolist()), across, within
        )

    def templates(self, rows: list[int]) -> list[Template]:
        if new := sorted(set(rows) - self._templates.keys()):
            described = self.scorer.describe([self.signatures[row] for row in new])
            self._templates.update(zip(new, described, strict=True))
        return [self._templates[row] for row in rows]

    def distinct_genuine(self, writer: str) -> np.ndarray:
        """The writer's genuine rows, without the copies that a digest cannot see."""
        own = self.genuine[writer]
        return own[distinct(self.scorer, self.claim(own, own).within)] if len(own) else own

    def forget(self, writer: str) -> None:
        """Free what was kept of a writer whose work is done."""
        for row in self._against.pop(writer, {}):
            self._templates.pop(row, None)

    def samples(
        self, writer: str, counts: Iterable[int], signers: Sequence[str], seed: int = 0
    ) -> dict[int, Sample]:
        """For each count that the writer can spare, evidence from several draws of references.

        Random forgeries come from the others among `signers`, who include the writer.
        """
        dataset, own = self.dataset, self.distinct_genuine(writer)
        rng = generator(seed, "calibration", writer)
        others = draw_others(len(signers), signers.index(writer), RANDOM_FORGERIES, rng)
        random = [rng.choice(self.genuine[signers[other]]) for other in others]
        skilled = np.flatnonzero((dataset.writers == writer) & (dataset.kinds == Kind.SKILLED))
        orders = [rng.permutation(own) for _ in range(DRAWS)]
        found = {}
        for count in (count for count in counts if count < len(own)):
            claims = [
                self.claim(np.r_[order[count:], skilled, random], order[:count]) for order in orders
            ]
            evidence = np.concatenate([self.scorer.evidence(claim) for claim in claims])
            sizes = [len(own) - count, len(skilled), len(random)]
            kinds = np.repeat([Attempt.GENUINE, Attempt.SKILLED, Attempt.RANDOM], sizes)
            weights = 1 / np.repeat(sizes, sizes)  # every writer counts alike in each kind
            found[count] = Sample(
                evidence,
                np.tile(kinds, DRAWS),
                np.full(len(evidence), writer),
                np.tile(weights, DRAWS),
            )
        return found


def pool_samples(parts: Sequence[dict[int, Sample]]) -> dict[int, Sample]:
    """The samples of several writers or data sets as one, for each count."""
    return {
        count: Sample(
            *map(np.concatenate, zip(*(p[count] for p in parts if count in p), strict=True))
        )
        for count in sorted({count for part in parts for count in part})
    }
