"""From evidence to one score, and from a target false-accept rate to a threshold."""

from __future__ import annotations

import dataclasses
import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sigjax.errors import InputError

DEFAULTS = Path(__file__).with_name("defaults.json")
COUNTS = (1, 2, 3, 5, 8, 12, 16)  # of references; those between are interpolated
RATES = (0.001, 0.01, 0.1, 0.2, 0.5, 1.0, 2.0, 3.0, 5.0, 10.0, 20.0, 50.0)  # percent
VETO_SLOPE = 3.0


@dataclasses.dataclass(frozen=True, eq=False)
class Calibration:
    """Constants for each of c numbers of references.

    Attributes:
        names: The k columns of evidence.
        counts: (c,) ascending.
        weights: (c, 2, k + 1): what `fit_fusion` gives.
        thresholds: (c, len(RATES)): the score that this percentage of forgeries reached.
        genuine: (c, 2) mean and deviation of genuine scores.
        measured: Whether skilled forgeries of this very scorer set the thresholds.
    """

    names: tuple[str, ...]
    counts: np.ndarray
    weights: np.ndarray
    thresholds: np.ndarray
    genuine: np.ndarray
    measured: bool = True

    def score(self, evidence: np.ndarray, references: int) -> np.ndarray:
        return fused(evidence, self.at(self.weights, references))

    def same_name(self, evidence: np.ndarray, references: int) -> np.ndarray:
        """The log-likelihood ratio against a stranger's own signature, which is the veto's."""
        weights = self.at(self.weights, references)[1]
        return evidence @ weights[:-1] + weights[-1]

    def threshold(self, references: int, far_percent: float) -> float:
        if not RATES[0] <= far_percent <= RATES[-1]:
            raise InputError(
                f"the target false-accept rate must be from {RATES[0]:g} to {RATES[-1]:g} percent, "
                f"not {far_percent}"
            )
        thresholds = self.at(self.thresholds, references)
        return float(np.interp(np.log(far_percent), np.log(RATES), thresholds))

    def at(self, table: np.ndarray, references: int) -> np.ndarray:
        """The row of one of the tables for any number of references."""
        place = np.interp(np.log(references), np.log(self.counts), np.arange(len(table)))
        below, above = table[math.floor(place)], table[math.ceil(place)]
        return below + place % 1 * (above - below)

    def to_json(self) -> dict[str, Any]:
        return {
            name: value.tolist() if isinstance(value, np.ndarray) else value
            for name, value in vars(self).items()
        }

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Calibration:
        tables = {
            key: np.array(fields[key]) for key in ("counts", "weights", "thresholds", "genuine")
        }
        return cls(tuple(fields["names"]), measured=fields["measured"], **tables)


def shipped(name: str) -> dict[str, Any]:
    """What `experiments.calibrate` fitted: "images", or one of those for vectors."""
    return json.loads(DEFAULTS.read_text(encoding="utf-8"))[name]


def fused(evidence: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The log-likelihood ratio against skilled forgeries, unless it is not this name at all.

    One linear score cannot do both: a stranger's own signature has the fluency that tells
    genuine from forged. So a second, steeper one has a veto, by a soft minimum.
    """
    skilled, random = (evidence @ weights[:, :-1].T + weights[:, -1]).T
    return -np.logaddexp(-skilled, -VETO_SLOPE * random)
