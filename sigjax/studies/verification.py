"""The Verifier beside Souza et al.'s and Hafemann et al.'s SVMs, on the same trials."""

import dataclasses
import functools
from typing import Any

import numpy as np
import pandas as pd

from sigjax.data.dataset import Dataset
from sigjax.errors import InputError
from sigjax.evaluation.metrics import error_rates
from sigjax.evaluation.protocols import protocol_for
from sigjax.evaluation.splits import generator
from sigjax.evaluation.trials import Attempt, Trials
from sigjax.studies.configs.dichotomy import SvmConfig
from sigjax.studies.configs.verification import BASELINES, VERIFIERS, VerificationStudyConfig
from sigjax.studies.inputs import Features, listed, open_dataset, open_features
from sigjax.studies.run import Run
from sigjax.studies.tables import Tables
from sigjax.studies.verifying.operating_point import intervals, rates_at
from sigjax.studies.verifying.trials import VerifierTrials, shipped_fingerprint
from sigjax.studies.verifying.writer_sides import load_sides, testbed_for

_COUNTS = (1, 3, 5)


def verification(config: VerificationStudyConfig, run: Run | None = None) -> Tables:
    """A row for each model, number of references and replication.

    The extra tables are "scores", with a column MODEL@REFERENCES each; "intervals"; "ablation".
    """
    run = run or Run()
    dataset = load_sides(config, run, writers=10, genuine=8, skilled=6)
    study = _Study(dataset, config, run)
    run.begin(study.dataset, also=shipped_fingerprint())
    tables = run.steps("Replications", config.replications, study.replicate)
    tables.extra["intervals"] = intervals(tables.extra["scores"], generator(config.seed, "writers"))
    tables.facts |= {"far": config.far, "fixed": study.testbed.fixed is not None}
    tables.notes += study.testbed.notes()
    return run.finish(tables)


class _Study:
    def __init__(self, source: Dataset, config: VerificationStudyConfig, run: Run) -> None:
        if config.models == ("verifier",) and config.extractor in ("", "default"):
            features = Features(open_dataset(source, run))  # nothing needs extracting
        else:
            features = open_features(source, config.extractor, run)
        self.config, self.dataset = config, features.dataset
        dataset = self.dataset
        most = min(12, protocol_for(dataset).references)
        self.counts = sorted({*config.references} or {most, *(c for c in _COUNTS if c < most)})
        if source.features is None:  # a verifier is given the images
            dataset = dataclasses.replace(dataset, features=None, feature_space="")
        self.verifiers = VerifierTrials(dataset, config, run)
        self.models = list(dict.fromkeys(config.models)) or [*self.verifiers.usual, *BASELINES]
        if calibrated := self.verifiers.calibrated_on(features.dataset):
            if config.test_seen:
                run.note(f"The default verifier was calibrated on writers {listed(calibrated)}.")
            else:
                features = Features(features.dataset, (*features.seen, *calibrated))
        self.testbed = testbed_for(features, config, self.counts[-1])
        untrained = self.verifiers.is_default and self.models == ["verifier"]
        if not self.testbed.can_train and not untrained:
            raise InputError(f"{dataset.name}: all its writers are kept for testing, so none train")
        self.testbed.check()

    def replicate(self, replication: int) -> Tables:
        trials, train = self._trials(replication), tuple(self.testbed.split(replication).train)
        keys = {"dataset": self.dataset.name, "replication": replication}
        frame = trials.frame(self.dataset, np.zeros(len(trials.kinds))).drop(columns="score")
        rows, extra = [], {}
        for model in self.models:
            for count, (scores, accepted) in self._score(model, train, trials, replication).items():
                frame[f"{model}@{count}"] = scores.astype(np.float32)
                row = _row(keys, model, count, trials, scores)
                rows.append(row | ({} if accepted is None else rates_at(accepted, trials.kinds)))
        if self.config.ablation and set(self.models) & set(VERIFIERS):
            variants = self.verifiers.ablation(self.models, train, trials)
            count = self.counts[-1]
            ablated = [_row(keys, name, count, trials, scores) for name, scores in variants.items()]
            extra = {"ablation": pd.DataFrame(ablated)} if ablated else {}
        scores_table = frame.assign(**keys)[[*keys, *frame]]
        return Tables(pd.DataFrame(rows), {"scores": scores_table, **extra})

    def _trials(self, replication: int) -> Trials:
        trials = self.testbed.trials(replication)
        if self.testbed.fixed and self.dataset.images is not None:
            # Fresh random forgeries in every replication would treble the images to be compared.
            random = trials.kinds == Attempt.RANDOM
            trials.questioned[random] = self.testbed.trials(0).questioned[random]
        return trials

    def _score(
        self, model: str, train: tuple[str, ...], trials: Trials, replication: int
    ) -> dict[int, tuple[np.ndarray, np.ndarray | None]]:
        """Scores for each number of references, and decisions if the model has a threshold."""
        if model in VERIFIERS:
            decide = functools.partial(self.verifiers.decide, model, train)
            return {count: decide(trials.with_references(count)) for count in self.counts}
        from sigjax.studies.dichotomizers import train_dichotomizers
        from sigjax.studies.verifying.writer_svms import WriterSvms

        seed, signatures = self.config.seed, self.testbed.protocol.learning
        if model == "wd_svm":
            rng = generator(seed, model, replication)
            scores = WriterSvms(self.dataset, train, signatures, rng).score(trials, self.counts)
            return {count: (values, None) for count, values in scores.items()}
        svm = train_dichotomizers(
            self.dataset, train, signatures, ["svm"], SvmConfig(seed=seed), replication
        )["svm"]
        # Each further group of references can only raise the maximum so far.
        groups = np.split(trials.references, self.counts[:-1], axis=1)
        maxima = [
            svm.score(self.dataset, dataclasses.replace(trials, references=g)) for g in groups
        ]
        running = np.maximum.accumulate(maxima)
        return {count: (values, None) for count, values in zip(self.counts, running, strict=True)}


def _row(
    keys: dict[str, Any], model: str, count: int, trials: Trials, scores: np.ndarray
) -> dict[str, Any]:
    return (
        {"dataset": keys["dataset"], "model": model, "replication": keys["replication"]}
        | {"references": count}
        | error_rates(scores, trials.kinds, trials.claims)
    )
