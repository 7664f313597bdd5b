"""Verifiers on a study's trials, with each pair of signatures compared only once."""

import functools
import hashlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sigjax.data.dataset import Dataset, Kind
from sigjax.evaluation.trials import Attempt, Trials
from sigjax.features.extractor import get_extractor
from sigjax.studies.configs.verification import VerificationStudyConfig
from sigjax.studies.run import Run
from sigjax.verification.calibration import DEFAULTS, fused
from sigjax.verification.scorer import Claim
from sigjax.verification.training import fitting
from sigjax.verification.training.comparisons import Comparisons, Sample, pool_samples
from sigjax.verification.training.fusion import fit_fusion
from sigjax.verification.verifier import Verifier

ABLATION_WRITERS = 20  # of the training writers, for the default verifier


class _Ready(NamedTuple):
    verifier: Verifier
    comparisons: Comparisons
    held_out: dict[int, Sample]


class VerifierTrials:
    """The models "verifier" and "verifier_forgeries" of one data set."""

    def __init__(self, dataset: Dataset, config: VerificationStudyConfig, run: Run) -> None:
        self.dataset, self.config, self.run = dataset, config, run
        chosen = config.extractor not in ("", "default") and dataset.images is not None
        self.extractor = get_extractor(config.extractor).for_dataset(dataset) if chosen else None
        self.is_default = dataset.features is None and not chosen
        self._trained = functools.lru_cache(2)(self._train)
        self._samples = functools.cache(self._default_samples)

    @property
    def usual(self) -> list[str]:
        forged = (self.dataset.kinds == Kind.SKILLED) & (self.dataset.parts != "exploitation")
        return ["verifier"] + ["verifier_forgeries"] * bool(forged.any() and not self.is_default)

    def calibrated_on(self, dataset: Dataset) -> list[str]:
        return self._default.verifier.seen_writers(dataset) if self.is_default else []

    def decide(
        self, model: str, train: tuple[str, ...], trials: Trials
    ) -> tuple[np.ndarray, np.ndarray]:
        verifier, comparisons, _ = self._ready(model, train)
        return decide_trials(verifier, comparisons, trials, self.config.far)

    def ablation(
        self, models: Sequence[str], train: tuple[str, ...], trials: Trials
    ) -> dict[str, np.ndarray]:
        """Scores with the fusion refitted, on training writers, without each group of evidence."""
        model = "verifier_forgeries" if "verifier_forgeries" in models else "verifier"
        verifier, comparisons, held_out = self._ready(model, train)
        count = trials.references.shape[1]
        held_out = held_out or self._samples(train[:ABLATION_WRITERS], count)
        if not held_out:
            return {}
        sample = held_out[min(held_out, key=lambda known: abs(known - count))]
        if not (sample.kinds == Attempt.SKILLED).any():
            return {}
        scorer = verifier.scorer
        evidence = np.concatenate([scorer.evidence(c) for c in _claims(comparisons, trials)])
        groups = np.array([name.partition("/")[0] for name in scorer.evidence_names])
        variants = {"all": groups != ""} | {f"without {g}": groups != g for g in groups.tolist()}
        scores = {}
        for name, kept in variants.items():
            if kept.any():
                weights = fit_fusion(sample._replace(evidence=sample.evidence[:, kept]))
                scores[name] = fused(evidence[:, kept], weights)
        return scores

    def _ready(self, model: str, train: tuple[str, ...]) -> _Ready:
        if model == "verifier" and self.is_default:
            return self._default
        return self._trained(train, model == "verifier_forgeries")

    @functools.cached_property
    def _default(self) -> _Ready:
        verifier = Verifier()
        return _Ready(verifier, Comparisons(verifier.scorer, self.dataset, takes_images=True), {})

    def _default_samples(self, writers: tuple[str, ...], count: int) -> dict[int, Sample]:
        comparisons = self._default.comparisons
        signers = [writer for writer in writers if len(comparisons.genuine[writer])]
        return pool_samples(
            [
                comparisons.samples(writer, [count], signers, self.config.seed)
                for writer in self.run.track(signers, "Ablation")
            ]
        )

    def _train(self, writers: tuple[str, ...], forgeries: bool) -> _Ready:
        rows = fitting.training_rows(self.dataset, writers, forgeries)
        track = functools.partial(self.run.track, label="Calibrating")
        fitted = fitting.fit(rows, self.extractor, self.config.seed, track)
        verifier = Verifier.from_fitted(fitted, rows, self.extractor)
        comparisons = (
            self._default.comparisons
            if self.is_default
            else Comparisons(verifier.scorer, self.dataset, verifier.takes_images)
        )
        return _Ready(verifier, comparisons, fitted.samples)


def decide_trials(
    verifier: Verifier, comparisons: Comparisons, trials: Trials, far_percent: float
) -> tuple[np.ndarray, np.ndarray]:
    """The scores, and whether each is accepted at the target false-accept rate."""
    parts = [
        (verifier.fuse(claim), verifier.scorer.copies(claim.across).any(axis=1))
        for claim in _claims(comparisons, trials)
    ]
    scores, copies = map(np.concatenate, zip(*parts, strict=True))
    threshold = verifier.threshold(trials.references.shape[1], far_percent)
    return scores, (scores >= threshold) & ~copies


def shipped_fingerprint() -> str:
    """For `Run.begin`: after a refit of the shipped constants, a run is another run."""
    return hashlib.sha256(DEFAULTS.read_bytes()).hexdigest()


def _claims(comparisons: Comparisons, trials: Trials) -> Iterator[Claim]:
    for claim, references in enumerate(trials.references):
        yield comparisons.claim(trials.questioned[trials.claims == claim], references)
