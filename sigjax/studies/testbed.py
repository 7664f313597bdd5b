"""A data set under a protocol: its splits and trials, and the rows that a model earns on them."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sigjax.data.dataset import Kind
from sigjax.data.families import SHAPES
from sigjax.errors import InputError
from sigjax.evaluation.learning import learning_rows
from sigjax.evaluation.metrics import error_rates
from sigjax.evaluation.protocols import PROTOCOLS, SPARE_GENUINE, protocol_for, short_writers
from sigjax.evaluation.significance import LEVEL, wilcoxon
from sigjax.evaluation.splits import Split, fixed_split, generator, split_writers
from sigjax.evaluation.trials import Trials, draw_trials
from sigjax.studies.configs.dichotomy import VerificationConfig
from sigjax.studies.dichotomizers import Dichotomizer
from sigjax.studies.inputs import Features, has_published_features, listed
from sigjax.studies.tables import Tables


class Testbed:
    """Everything about a data set that stays the same from one model to the next."""

    __test__ = False  # not a pytest class

    def __init__(self, features: Features, config: VerificationConfig) -> None:
        self.dataset, self.seen, self.config = features.dataset, features.seen, config
        self.protocol = protocol_for(self.dataset, config.protocol, config.references)
        self.fixed = fixed_split(self.dataset, self.protocol) if config.split == "auto" else None

    @property
    def can_train(self) -> bool:
        """False for a set of exploitation writers alone, whom training never touches."""
        return self.fixed is None or bool(self.fixed.train)

    def split(self, replication: int) -> Split:
        """One replication's training and test writers."""
        seed, folds = self.config.seed, self.fixed is None
        return split_writers(self.dataset, self.protocol, seed, replication, self.seen, folds)

    def trials(self, replication: int) -> Trials:
        """One replication's references and questioned signatures."""
        rng = generator(self.config.seed, "trials", replication)
        return draw_trials(self.dataset, self.split(replication).test, self.protocol, rng)

    def check(self) -> None:
        """Refuse a set that a replication would fail on, before any is run."""
        for replication in range(1 if self.fixed else min(2, self.config.replications)):
            split = self.split(replication)
            if self._barred and len(split.test) < 2:
                raise InputError(
                    f"{self.dataset.name}: too few usable writers: {len(self._barred)} cannot be "
                    "tested, because the extractor was trained on them"
                )
            self.trials(replication)
            if self.can_train:
                learning_rows(self.dataset, split.train)

    def evaluate(
        self,
        models: Mapping[str, Dichotomizer],
        replication: int,
        sources: Mapping[str, str] | None = None,
    ) -> Tables:
        """A row of results and the raw scores for each model, all on the same trials."""
        trials = self.trials(replication)
        scores_of = functools.cache(
            lambda model: model.score(self.dataset, trials, self.config.fusion)
        )
        rows, frames = [], []
        for name, model in models.items():
            scores = scores_of(model)
            keys = {"dataset": self.dataset.name, "model": name, "replication": replication}
            rows.append(
                keys
                | ({"source": sources[name]} if sources else {})
                | error_rates(scores, trials.kinds, trials.claims)
                | model.sizes
                | {"retained": model.retained}
                | {"references": self.protocol.references}
            )
            raw = trials.frame(self.dataset, scores)
            frames.append(raw.assign(**keys)[[*keys, *raw]])
        return Tables(pd.DataFrame(rows), {"scores": pd.concat(frames, ignore_index=True)})

    def notes(self) -> list[str]:
        """Who is not tested, and why."""
        name, protocol = self.dataset.name, self.protocol
        tested = set(self._candidates) - set(self._barred)
        short = [writer for writer in short_writers(self.dataset, protocol) if writer in tested]
        tested -= set(short)
        forged = set(self.dataset.writers[self.dataset.kinds == Kind.SKILLED].tolist())
        unforged = [w for w in self._candidates if w in tested and w not in forged]
        notes = []
        if self._barred:
            notes.append(
                f"{name}: not tested, because the extractor was trained on them: writers "
                f"{listed(self._barred)}."
            )
        if short:
            notes.append(
                f"{name}: not tested, for want of {protocol.references + SPARE_GENUINE} distinct "
                f"genuine signatures: writers {listed(short)}."
            )
        if not tested & forged:
            notes.append(
                f"{name} has no skilled forgeries to test. Its error rates are against an easier "
                "kind, which the column `forgeries` names."
            )
        elif unforged:
            notes.append(
                f"{name}: not in the error rates, for want of skilled forgeries: writers "
                f"{listed(unforged)}."
            )
        return notes

    def facts(self) -> dict[str, Any]:
        """What a report says about the protocol. `paper` names the paper's set, if this is it."""
        return {
            "protocol": self.protocol.name,
            "learning": self.protocol.learning,
            "references": self.protocol.references,
            "fusion": self.config.fusion,
            "fixed": self.fixed and [len(self.fixed.train), len(self.fixed.test)],
            "paper": self.dataset.family if self._is_the_papers else "",
            "signet": has_published_features(self.dataset),
        }

    @property
    def _candidates(self) -> list[str]:
        return self.fixed.test if self.fixed else self.dataset.writer_ids

    @functools.cached_property
    def _barred(self) -> list[str]:
        seen = set(self.seen)
        return [writer for writer in self._candidates if writer in seen]

    @property
    def _is_the_papers(self) -> bool:
        dataset, config = self.dataset, self.config
        if dataset.synthetic or self._barred or dataset.family not in SHAPES:
            return False
        genuine = np.median([len(rows) for rows in dataset.rows_by_writer().values()])
        # In a published set of several groups, the first is the one that is tested.
        groups = SHAPES[dataset.family]
        tested = groups[0].writers if len(groups) > 1 else 0
        return (
            len(dataset.writer_ids) == sum(group.writers for group in groups)
            and (len(self.fixed.test) if self.fixed else 0) == tested
            and genuine == groups[0].genuine
            and self.protocol == PROTOCOLS[dataset.family]
            and (config.fusion, config.C, config.max_passes) == ("max", 1, 1)
            and config.gamma in (None, 1 / dataset.vectors.shape[1])
        )


def compare_models(results: pd.DataFrame, pairs: Sequence[tuple[str, str]]) -> pd.DataFrame:
    """Wilcoxon's test on the user-threshold EER of each (model, baseline) that a data set has."""
    rows = []
    for name, own in results.groupby("dataset", sort=False):
        rates = own.pivot(index="replication", columns="model", values="eer_user")
        for model, baseline in pairs:
            if model in rates and baseline in rates:
                difference = (rates[model] - rates[baseline]).mean()
                p_value = wilcoxon(rates[model], rates[baseline])
                rows.append(
                    (name, model, baseline, len(rates), difference, p_value, p_value < LEVEL)
                )
    columns = [
        "dataset",
        "model",
        "baseline",
        "replications",
        "difference",
        "p_value",
        "significant",
    ]
    return pd.DataFrame(rows, columns=columns)
