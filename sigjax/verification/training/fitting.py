"""Fitting a scorer and its calibration, always on different writers."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from sigjax.data.dataset import Dataset, Kind
from sigjax.data.limits import check_limit
from sigjax.errors import InputError
from sigjax.evaluation.splits import generator
from sigjax.features.extraction import extract
from sigjax.features.extractor import Extractor
from sigjax.verification.calibration import COUNTS, Calibration, shipped
from sigjax.verification.feature_scorer import FeatureScorer, critic
from sigjax.verification.feature_scorer.views import fit_views
from sigjax.verification.joined_scorer import scorer_for_images
from sigjax.verification.scorer import Scorer
from sigjax.verification.training.comparisons import Comparisons, Sample, pool_samples
from sigjax.verification.training.fusion import calibrate

FEWEST_WRITERS = 4
FOLDS = 4
# A dozen constants need no more than this, and comparing images takes time.
MOST_CALIBRATION_WRITERS, MOST_SIGNATURES = 100, 30
MOST_RANK = 8192  # the smaller of the numbers of signatures and features

Track = Callable[[Sequence[str]], Iterable[str]]


class Fitted(NamedTuple):
    """A scorer, its part for vectors if any, and evidence from writers whom it has not seen."""

    scorer: Scorer
    vectors: FeatureScorer | None
    samples: dict[int, Sample]

    def calibration(self) -> Calibration:
        prior = self._prior()
        fitted = calibrate(self.scorer.evidence_names, self.samples, prior)
        if not fitted.measured and self.scorer.space == shipped("images")["space"]:
            # Forgeries did set the default's thresholds, so a set without any may only raise them.
            known = np.array([prior.at(prior.thresholds, count) for count in fitted.counts])
            return dataclasses.replace(fitted, thresholds=np.maximum(fitted.thresholds, known))
        return fitted

    def _prior(self) -> Calibration:
        """The mean of the shipped calibrations of the scorer's parts."""
        parts = {} if self.scorer is self.vectors else {"": "images"}
        if self.vectors:
            views = self.vectors.views
            kind = "vectors_forged" if views.knows_forgeries else "vectors"
            parts["vector_" if parts else ""] = "vectors_critic" if views.critic else kind
        names = self.scorer.evidence_names
        weights = np.zeros((len(COUNTS), 2, len(names) + 1))
        known = [Calibration.from_json(shipped(kind)["calibration"]) for kind in parts.values()]
        for prefix, part in zip(parts, known, strict=True):
            table = np.array([part.at(part.weights, count) for count in COUNTS]) / len(parts)
            weights[..., -1] += table[..., -1]
            for column, name in enumerate(part.names):
                if prefix + name in names:
                    weights[..., names.index(prefix + name)] = table[..., column]
        thresholds, genuine = (
            np.mean([[p.at(getattr(p, table), count) for count in COUNTS] for p in known], axis=0)
            for table in ("thresholds", "genuine")
        )
        return Calibration(names, np.array(COUNTS), weights, thresholds, genuine)


def training_rows(
    dataset: Dataset, writers: Iterable[int | str] | None, forgeries: bool
) -> Dataset:
    """What training may use of `dataset`: never the exploitation part, and no duplicates."""
    if writers is not None:
        dataset = dataset.select(writers=writers)
    kinds = [Kind.GENUINE, Kind.SKILLED] if forgeries else [Kind.GENUINE]
    allowed = (dataset.parts != "exploitation") & np.isin(dataset.kinds, kinds)
    if not allowed.any():
        raise InputError(f"{dataset.name}: training never uses the exploitation part")
    return dataset.take(allowed).without_duplicates()


def fit(
    dataset: Dataset, extractor: Extractor | None = None, seed: int = 0, track: Track = iter
) -> Fitted:
    """Fit to the result of `training_rows`. With an extractor, the scorer takes images."""
    seen = set(extractor.seen_writers(dataset) if extractor else dataset.learned_from)
    genuine = dataset.rows_by_writer()
    usable = [writer for writer, rows in genuine.items() if len(rows) >= 2]
    held_out = _calibration_writers(dataset, [w for w in usable if w not in seen], seed)
    if len(held_out) < FEWEST_WRITERS:
        raise InputError(
            f"{dataset.name}: too few usable writers: training needs {FEWEST_WRITERS} with two "
            f"distinct genuine signatures{' whom the extractor has not seen' * bool(seen)}, "
            f"and has {len(held_out)}"
        )
    takes_images = extractor is not None or dataset.features is None
    if takes_images and dataset.images is None:
        raise InputError(f"{dataset.name} holds features, and an extractor needs images")
    learns = not takes_images or (extractor is not None and not hasattr(extractor, "local_maps"))
    dataset = extract(dataset, extractor) if learns else dataset
    top = min(COUNTS[-1], int(np.median([len(genuine[writer]) for writer in held_out])) - 1)
    counts = sorted({*(count for count in COUNTS if count < top), top})

    forged = set(dataset.writers[dataset.kinds == Kind.SKILLED].tolist()) & set(usable)
    rest = [writer for writer in usable if writer not in set(held_out)]
    one_split = not learns or len(rest) >= 2 * len(held_out)
    with_critic = len(forged & set(rest) if one_split else forged) >= critic.FEWEST_WRITERS

    def scorers(writers: Sequence[str]) -> tuple[Scorer, FeatureScorer | None]:
        vectors = _feature_scorer(dataset, writers, with_critic) if learns else None
        return scorer_for_images(
            extractor, vectors
        ) if takes_images or not vectors else vectors, vectors

    def samples(scorer: Scorer, writers: Sequence[str]) -> list[dict[int, Sample]]:
        return calibration_samples(scorer, dataset, takes_images, writers, counts, seed, track)

    if one_split:
        scorer, vectors = scorers(rest)
        parts = samples(scorer, held_out)
    else:
        scorer, vectors = scorers(usable)
        parts = []
        for fold in (held_out[start::FOLDS] for start in range(FOLDS)):
            others, _ = scorers([writer for writer in usable if writer not in fold])
            if others.evidence_names == scorer.evidence_names:  # else it held all the forgeries
                parts += samples(others, fold)
    return Fitted(scorer, vectors, pool_samples(parts))


def calibration_samples(
    scorer: Scorer,
    dataset: Dataset,
    takes_images: bool,
    writers: Sequence[str],
    counts: Sequence[int] = COUNTS,
    seed: int = 0,
    track: Track = iter,
) -> list[dict[int, Sample]]:
    """Each writer's evidence. Random forgeries come from the same writers, if there are several."""
    rng, genuine = generator(seed, "calibration rows"), dataset.rows_by_writer()
    signers = list(writers) if len(writers) > 1 else [w for w, rows in genuine.items() if len(rows)]
    kept = [
        rng.permutation(rows[writer])[:MOST_SIGNATURES]
        for rows in (genuine, dataset.rows_by_writer(Kind.SKILLED))
        for writer in signers
    ]
    comparisons = Comparisons(scorer, dataset.take(np.sort(np.concatenate(kept))), takes_images)
    parts = []
    for writer in track(writers):
        parts.append(comparisons.samples(writer, counts, signers, seed))
        comparisons.forget(writer)
    return parts


def _calibration_writers(dataset: Dataset, candidates: list[str], seed: int) -> list[str]:
    """The validation part if there is one; otherwise a draw, of writers with forgeries first."""
    validation = set(dataset.writers[dataset.parts == "validation"].tolist()) & set(candidates)
    if len(validation) >= FEWEST_WRITERS:
        candidates = [writer for writer in candidates if writer in validation]
    forged = set(dataset.writers[dataset.kinds == Kind.SKILLED].tolist())
    order = generator(seed, "calibration writers").permutation(candidates).tolist()
    return sorted(order, key=lambda writer: writer not in forged)[:MOST_CALIBRATION_WRITERS]


def _feature_scorer(dataset: Dataset, writers: Sequence[str], with_critic: bool) -> FeatureScorer:
    vectors = np.asarray(dataset.vectors, np.float32)
    if not np.isfinite(vectors).all():
        raise InputError(f"{dataset.name}: the features contain NaN or infinite values")
    check_limit(dataset.name, min(vectors.shape), MOST_RANK, "features in a set of this size")
    genuine, forged = (
        [rows[writer] for writer in writers]
        for rows in map(dataset.rows_by_writer, (Kind.GENUINE, Kind.SKILLED))
    )
    return FeatureScorer(fit_views(vectors, genuine, forged, with_critic), dataset.feature_space)
