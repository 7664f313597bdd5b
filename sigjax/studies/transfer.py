"""Can an SVM from one data set verify the writers of another? Souza et al. 2019, section III-D."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np
import pandas as pd

from sigjax.data.dataset import Dataset
from sigjax.errors import InputError
from sigjax.evaluation.learning import learning_rows
from sigjax.evaluation.splits import generator, shared_writers
from sigjax.features.extractor import require_one_space
from sigjax.studies.configs.transfer import TransferConfig
from sigjax.studies.dichotomizers import Dichotomizer, LearningSet, train_dichotomizers
from sigjax.studies.inputs import Features, listed, open_features
from sigjax.studies.run import Run
from sigjax.studies.tables import Tables
from sigjax.studies.testbed import Testbed, compare_models

_MODELS = ("svm", "cnn")
_COMPARISONS = [
    ("cnn", "svm"),
    ("transfer_svm", "svm"),
    ("transfer_cnn", "cnn"),
    ("transfer_cnn", "transfer_svm"),
]
_DENDROGRAM_WRITERS = 50


def transfer(config: TransferConfig, run: Run | None = None) -> Tables:
    """Each target's own models and the source's on the same trials, with "scores" and "wilcoxon".

    "dendrogram" labels the rows of the arrays "border_vectors_N", one for each target.
    """
    run = run or Run()
    source, targets = _open(config, run)
    study = _Transfer(source, targets, config)
    run.begin(source.dataset, *(target.dataset for target in targets))
    tables = run.steps("Replications", config.replications, study.replicate)
    tables.extra["wilcoxon"] = compare_models(tables.results, _COMPARISONS)
    tables.facts["datasets"] = {target.dataset.name: target.facts() for target in targets}
    whole = not any(study.shared)
    tables.facts["source"] = {
        "name": source.dataset.name,
        "paper": source.facts()["paper"] if whole else "",
    }
    tables.notes += study.notes()
    return run.finish(tables)


def _open(config: TransferConfig, run: Run) -> tuple[Testbed, list[Testbed]]:
    """The source and the targets. A path is read once, and no two sets get one name."""
    paths = list(dict.fromkeys([config.source, *config.targets]))
    if config.source:
        opened = [open_features(path, config.extractor, run) for path in paths]
        chosen = [paths.index(path) for path in dict.fromkeys(config.targets)]
    else:
        draw = functools.partial(open_features, "", config.extractor, run)
        opened = [
            draw(writers=24, genuine=14, skilled=0, seed=2 * config.seed, name="synthetic_source"),
            draw(writers=20, seed=2 * config.seed + 1, name="synthetic_target"),
        ]
        chosen = [1]
    names = [features.dataset.name for features in opened]
    for index, features in enumerate(opened):
        if earlier := names[:index].count(names[index]):
            renamed = dataclasses.replace(features.dataset, name=f"{names[index]} ({earlier + 1})")
            opened[index] = Features(renamed, features.seen)
        require_one_space(opened[0].dataset, opened[index].dataset)
    # --protocol and --references describe the targets.
    source = Testbed(opened[0], dataclasses.replace(config, protocol="auto", references=None))
    return source, [Testbed(opened[index], config) for index in chosen]


class _Transfer:
    """Targets that bar the same writers of the source share its models."""

    def __init__(self, source: Testbed, targets: list[Testbed], config: TransferConfig) -> None:
        self.source, self.targets, self.config = source, targets, config
        dataset = source.dataset
        if not source.can_train:
            raise InputError(
                f"the source, {dataset.name}, has only exploitation writers, who are kept for "
                "testing: train on the development writers, or lift that rule with --split=folds"
            )
        self.candidates = source.fixed.train if source.fixed else dataset.writer_ids
        self.shared = [self._shared_with(target) for target in targets]
        for target in targets:
            target.check()
        for index, shared in enumerate(self.shared):
            for replication in range(config.replications if shared else 1):
                writers = self.training_writers(index, replication)
                if shared and len(writers) < 2:
                    raise InputError(
                        f"{dataset.name}: too few usable writers: without those who are tested in "
                        f"a target, {len(writers)} would be left to train on"
                    )
                learning_rows(dataset, writers)

    def training_writers(self, index: int, replication: int) -> tuple[str, ...]:
        """The source's writers, less any whom one target tests in this replication."""
        shared = self.shared[index]
        tested = set(self.targets[index].split(replication).test) if shared else set()
        barred = {own for own, theirs in shared if theirs in tested}
        return tuple(writer for writer in self.candidates if writer not in barred)

    def replicate(self, replication: int) -> Tables:
        """Every model on every target."""

        @functools.cache  # a target that is the source has the source's models for its own
        def train(
            dataset: Dataset, writers: tuple[str, ...], count: int
        ) -> dict[str, Dichotomizer]:
            return train_dichotomizers(dataset, writers, count, _MODELS, self.config, replication)

        source = self.source.dataset
        parts = []
        for index, target in enumerate(self.targets):
            writers = self.training_writers(index, replication)
            moved = train(source, writers, self.source.protocol.learning)
            own, home = {}, source.name
            if target.can_train:
                writers = tuple(target.split(replication).train)
                own = train(target.dataset, writers, target.protocol.learning)
                home = target.dataset.name
            elif self._is_stand_in(target):
                own = moved
            models = own | {f"transfer_{name}": model for name, model in moved.items()}
            sources = {name: home if name in own else source.name for name in models}
            parts.append(target.evaluate(models, replication, sources))
            if replication == 0:
                border = own["cnn"].learned if target.can_train else self._condensed_tests(target)
                parts.append(self._border_vectors(index, moved["cnn"].learned, border))
        return Tables.concat(parts)

    def notes(self) -> list[str]:
        """What a reader must know about each target."""
        source, notes = self.source.dataset.name, []
        for target, shared in zip(self.targets, self.shared, strict=True):
            name = target.dataset.name
            if self._is_stand_in(target):
                notes.append(
                    f"Stand-in, not Table XVIII: {source} and {name} are two parts of one data "
                    "set, so nothing is transferred between sets. Exploitation writers are never "
                    "trained on: the target's own models are those of its development part, and "
                    "svm and cnn therefore equal transfer_svm and transfer_cnn."
                )
            elif not target.can_train:
                notes.append(
                    f"{name} has only exploitation writers, who are never trained on, so it has "
                    "no models of its own. --split=folds cross-validates them."
                )
            if shared:
                both = {own for own, _ in shared}
                notes.append(
                    f"These writers of {source} are also in {name}, and each is left out of "
                    "training whenever they are tested: "
                    f"{listed([writer for writer in self.candidates if writer in both])}."
                )
            notes += target.notes()
        return notes

    def _shared_with(self, target: Testbed) -> set[tuple[str, str]]:
        """(source id, target id) of each person who could be both trained on and tested."""
        trained = set(self.candidates)
        tested = set(target.fixed.test if target.fixed else target.dataset.writer_ids)
        shared = shared_writers(self.source.dataset, target.dataset)
        return {(own, theirs) for own, theirs in shared if own in trained and theirs in tested}

    def _is_stand_in(self, target: Testbed) -> bool:
        source = self.source.dataset
        developed = np.isin(source.parts, ("development", "validation")).any()
        # A part is named "SET/PART".
        sets = {
            dataset.family or dataset.name.split("/")[0] for dataset in (source, target.dataset)
        }
        return bool(not target.can_train and developed and len(sets) == 1)

    def _condensed_tests(self, target: Testbed) -> LearningSet:
        """Border pairs of a target that has no model of its own. They are only drawn."""
        writers = target.trials(0).writers[:_DENDROGRAM_WRITERS].tolist()
        signatures, seed = target.protocol.learning, self.config.seed
        pairs = LearningSet.draw(target.dataset, writers, signatures, seed, 0)
        return pairs.prototypes("cnn", self.config, 0)

    def _border_vectors(self, index: int, source: LearningSet, target: LearningSet) -> Tables:
        """Fig. 1's sample: two condensed pairs of each class and set, on the source's scale."""
        rng = generator(self.config.seed, "dendrogram")
        vectors: list[np.ndarray] = []
        rows: list[Sequence[str]] = []
        for label, kind in ((1, "genuine"), (0, "forgery")):
            for side, border in (("source", source), ("target", target)):
                chosen = rng.permutation(np.flatnonzero(border.labels == label))[:2]
                pairs = dataclasses.replace(border.pairs[chosen], scaler=source.pairs.scaler)
                vectors.append(np.asarray(pairs))
                rows += [(self.targets[index].dataset.name, side, kind)] * len(chosen)
        return Tables(
            extra={"dendrogram": pd.DataFrame(rows, columns=["dataset", "side", "kind"])},
            arrays={f"border_vectors_{index}": np.concatenate(vectors)},
        )
