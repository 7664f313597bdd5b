"""The three items of future work in Souza et al. 2019, each beside the paper's SVM."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from sigjax.data.dataset import Dataset
from sigjax.errors import InputError
from sigjax.estimators.online import OnlineKernelClassifier
from sigjax.estimators.selection import DissimilaritySelector
from sigjax.estimators.svm import KernelSVM
from sigjax.evaluation.learning import draw_others
from sigjax.evaluation.metrics import error_rates
from sigjax.evaluation.splits import generator
from sigjax.evaluation.trials import Trials
from sigjax.kernels.dichotomy import Pairs
from sigjax.studies.configs.verification import ExtensionsConfig
from sigjax.studies.dichotomizers import LearningSet, pairs_of
from sigjax.studies.inputs import open_features
from sigjax.studies.run import Run
from sigjax.studies.tables import Tables
from sigjax.studies.verifying.writer_sides import load_sides, testbed_for

Scored = Iterator[tuple[str, np.ndarray]]


def extensions(config: ExtensionsConfig, run: Run | None = None) -> Tables:
    """Error rates of each variant in each replication."""
    run = run or Run()
    source = load_sides(config, run, writers=24, genuine=10, skilled=6)
    features = open_features(source, config.extractor, run)
    dataset, testbed = features.dataset, testbed_for(features, config, config.references)
    if not testbed.can_train:
        raise InputError(f"{dataset.name}: all its writers are kept for testing, so none train")
    if testbed.protocol.references < 2:
        raise InputError(f"{dataset.name}: a writer's own threshold needs at least 2 references")
    testbed.check()
    run.begin(dataset)

    def replicate(replication: int) -> Tables:
        writers, trials = testbed.split(replication).train, testbed.trials(replication)
        signatures = testbed.protocol.learning
        whole = LearningSet.draw(dataset, writers, signatures, config.seed, replication)
        rng = generator(config.seed, "extensions", replication)
        rows = np.sort(rng.permutation(len(whole.labels))[: config.pairs])
        variants = _Variants(
            dataset, LearningSet(whole.pairs[rows], whole.labels[rows]), trials, rng
        )
        scored = (
            *variants.writer_thresholds(config.shift),
            *variants.selections(config.selected),
            *variants.adaptation(config.arrivals),
        )
        keys = [
            {"dataset": dataset.name, "model": m, "replication": replication} for m, _ in scored
        ]
        rates = [error_rates(scores, trials.kinds, trials.claims) for _, scores in scored]
        return Tables(pd.DataFrame([a | b for a, b in zip(keys, rates, strict=True)]))

    tables = run.steps("Replications", config.replications, replicate)
    tables.notes += testbed.notes()
    return run.finish(tables)


@dataclasses.dataclass
class _Variants:
    dataset: Dataset
    learning: LearningSet
    trials: Trials
    rng: np.random.Generator

    def writer_thresholds(self, shift: float) -> Scored:
        """A writer whose references score low against each other gets a lower threshold."""
        svm = _svm(self.learning.pairs, self.learning.labels)
        scores = self._fused(svm, self._questions)
        yield "svm", scores
        references = self.trials.references
        first, second = np.triu_indices(references.shape[1], 1)
        pairs = self._pairs(references[:, first].ravel(), references[:, second].ravel())
        among = np.full((*references.shape, references.shape[1]), -np.inf)
        among[:, first, second] = svm.decision_function(pairs).reshape(len(references), -1)
        usual = np.maximum(among, among.swapaxes(1, 2)).max(axis=2).mean(axis=1)
        yield "writer_threshold", scores - shift * usual[self.trials.claims]

    def selections(self, percentages: tuple[int, ...]) -> Scored:
        """The best features by Fisher's ratio, and as a control as many drawn at random."""
        pairs, labels = self.learning.pairs, self.learning.labels
        selector = DissimilaritySelector().fit(pairs, labels)
        ranked = selector.scores_
        for name, merit in (("selected", ranked), ("drawn", self.rng.permutation(ranked))):
            for percent in percentages:
                selector.share, selector.scores_ = percent / 100, merit
                svm = _svm(selector.transform(pairs), labels)
                yield f"{name}_{percent}", self._fused(svm, selector.transform(self._questions))

    def adaptation(self, arrivals: int) -> Scored:
        """Training writers arrive in batches, each seen once. Then the tested writers enrol."""
        pairs, labels = self.learning.pairs, self.learning.labels
        writers = np.unique_inverse(self.dataset.writers[pairs.left])[1]
        order = self.rng.permutation(writers.max() + 1)
        model = OnlineKernelClassifier(random_state=int(self.rng.integers(2**31)))
        for number, batch in enumerate(np.array_split(order, min(arrivals, len(order))), 1):
            rows = np.flatnonzero(np.isin(writers, batch))
            model.partial_fit(pairs[rows], labels[rows], classes=[0, 1])
            yield f"online_{number}", self._fused(model, self._questions)
        model.partial_fit(*self._enrolment_pairs(len(labels) // arrivals))
        yield "online_enrolled", self._fused(model, self._questions)

    def _enrolment_pairs(self, count: int) -> tuple[Pairs, np.ndarray]:
        """Pairs of references, half by one writer and half by two: all that a deployment knows."""
        references = self.trials.references
        people, each = references.shape
        labels, owner = np.arange(count) % 2, self.rng.integers(people, size=count)
        stranger = [draw_others(people, own, 1, self.rng)[0] for own in owner]
        first = self.rng.integers(each, size=count)
        second = (first + self.rng.integers(1, each, size=count)) % each
        right = references[np.where(labels, owner, stranger), second]
        return self._pairs(references[owner, first], right), labels

    @property
    def _questions(self) -> Pairs:
        return self._pairs(*self.trials.pairs()[:2])

    def _pairs(self, left: np.ndarray, right: np.ndarray) -> Pairs:
        return pairs_of(self.dataset, left, right, self.learning.pairs.scaler)

    def _fused(self, model: Any, questions: Pairs) -> np.ndarray:
        return model.decision_function(questions).reshape(len(self.trials.kinds), -1).max(axis=1)


def _svm(pairs: Pairs, labels: np.ndarray) -> KernelSVM:
    return KernelSVM(gamma="auto").fit(pairs, labels)
