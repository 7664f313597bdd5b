"""Fitting the weights and thresholds of a `Calibration` to claims whose truth is known."""

from collections.abc import Mapping, Sequence

import numpy as np

from sigjax.evaluation.trials import Attempt
from sigjax.verification.calibration import RATES, Calibration, fused
from sigjax.verification.training.comparisons import DRAWS, Sample

PRIOR_PULL = 1.0  # on each standardised weight; divided by the number of writers


def fit_weights(
    evidence: np.ndarray,
    genuine: np.ndarray,
    sample_weight: np.ndarray | None = None,
    ridge: float = 1e-3,
    prior: np.ndarray | None = None,
) -> tuple[np.ndarray, float]:
    """Logistic regression with both classes weighted alike, drawn towards `prior` or zero."""
    share = np.ones(len(genuine)) if sample_weight is None else np.array(sample_weight, float)
    share /= 2 * np.where(genuine, share[genuine].sum(), share[~genuine].sum())
    mean, scale = evidence.mean(axis=0), evidence.std(axis=0)
    varies = scale > 1e-6  # a constant column gets no weight
    scale = np.where(varies, scale, 1)
    design = np.column_stack([(evidence - mean) / scale * varies, np.ones(len(evidence))])
    centre = np.r_[np.zeros(len(mean)) if prior is None else prior * scale * varies, 0]
    pull = np.r_[np.full(len(mean), ridge), 1e-6]

    def loss(solution: np.ndarray) -> float:
        margins = np.where(genuine, 1, -1) * (design @ solution)
        return share @ np.logaddexp(0, -margins) + pull @ (solution - centre) ** 2 / 2

    solution = np.zeros(len(centre))
    for _ in range(100):
        belief = 0.5 + 0.5 * np.tanh(design @ solution / 2)
        gradient = design.T @ (share * (belief - genuine)) + pull * (solution - centre)
        curvature = (design.T * (share * belief * (1 - belief))) @ design + np.diag(pull)
        step, before = np.linalg.solve(curvature, gradient), loss(solution)
        while loss(solution - step) > before + 1e-12:
            step /= 2
        solution -= step
        if np.abs(step).max() < 1e-6:
            break
    weights = solution[:-1] / scale
    return weights, float(solution[-1] - mean @ weights)


def fit_fusion(sample: Sample, prior: np.ndarray | None = None) -> np.ndarray:
    """(2, k + 1): weights and bias against skilled forgeries, and against random ones."""
    ridge = 5e-4 if prior is None else PRIOR_PULL / len(set(sample.writers.tolist()))
    genuine, heads = sample.kinds == Attempt.GENUINE, []
    for head, kind in enumerate((Attempt.SKILLED, Attempt.RANDOM)):
        # A kind that is absent leaves its head to the other kind.
        rows = genuine | (sample.kinds == kind) | (kind not in sample.kinds)
        start = None if prior is None else prior[head, :-1]
        fit = fit_weights(sample.evidence[rows], genuine[rows], sample.weights[rows], ridge, start)
        heads.append(np.append(*fit))
    return np.array(heads)


def calibrate(
    names: Sequence[str], samples: Mapping[int, Sample], prior: Calibration | None = None
) -> Calibration:
    """Fit to samples from writers whom the scorer has not learned from.

    Without skilled forgeries, the weights stay the prior's. Each threshold is then placed among
    the genuine scores where it lay for the prior, or higher if random forgeries call for that.
    """
    measured = all((sample.kinds == Attempt.SKILLED).any() for sample in samples.values())
    rows = []
    for count, sample in samples.items():
        expected = None if prior is None else prior.at(prior.weights, count)
        weights = fit_fusion(sample, expected) if measured or expected is None else expected
        scores = fused(sample.evidence, weights)
        own = scores[sample.kinds == Attempt.GENUINE]
        thresholds = measured_thresholds(scores, sample)
        if prior is not None and not measured:
            mean, deviation = prior.at(prior.genuine, count)
            places = (prior.at(prior.thresholds, count) - mean) / deviation
            thresholds = np.maximum(thresholds, own.mean() + own.std() * places)
        rows.append((count, weights, thresholds, (own.mean(), own.std())))
    counts, weights, thresholds, genuine = map(np.array, zip(*rows, strict=True))
    return Calibration(tuple(names), counts, weights, thresholds, genuine, measured)


def measured_thresholds(scores: np.ndarray, sample: Sample) -> np.ndarray:
    """For each of `RATES`, the score that no more of either kind of forgery reach."""
    kinds = (sample.kinds == kind for kind in (Attempt.SKILLED, Attempt.RANDOM))
    return np.max([_thresholds(scores[k], sample.weights[k]) for k in kinds if k.any()], axis=0)


def _thresholds(forged: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Quantiles as far as 20 distinct forgeries lie above them, and an exponential tail beyond."""
    rates = np.array(RATES) / 100
    edge = np.clip(20 * DRAWS / len(forged), 0.005, 0.3)
    *quantiles, start = np.quantile(
        forged, 1 - np.r_[rates, edge], weights=weights, method="inverted_cdf"
    )
    tail = forged >= start
    decay = np.average(forged[tail] - start, weights=weights[tail])
    return np.where(rates >= edge, quantiles, start + decay * np.log(edge / rates))
