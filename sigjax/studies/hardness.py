"""Where do genuine and forged pairs overlap? Souza et al. 2019, section III-E."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from sigjax.data.dataset import Dataset, Kind
from sigjax.errors import InputError
from sigjax.estimators.hardness import kdn
from sigjax.evaluation.protocols import Protocol, protocol_for, short_writers
from sigjax.evaluation.significance import LEVEL
from sigjax.evaluation.splits import generator
from sigjax.evaluation.trials import Attempt, draw_trials
from sigjax.kernels.dichotomy import Scaler
from sigjax.studies.configs.hardness import HardnessConfig
from sigjax.studies.dichotomizers import LearningSet, pairs_of
from sigjax.studies.inputs import Features, has_published_features, listed, open_features
from sigjax.studies.run import Run
from sigjax.studies.tables import Tables

STUDIED_WRITERS = 50
EASY = 0.3  # the paper's bound: at most 2 of 7 neighbours disagree
_SCENARIOS = {
    "all": (Attempt.SKILLED, Attempt.RANDOM),
    "without_skilled": (Attempt.RANDOM,),
    "without_random": (Attempt.SKILLED,),
}
_MAP_ROWS_A_KIND = 30


def hardness(config: HardnessConfig, run: Run | None = None) -> Tables:
    """kDN in three scenarios (the `model` column), with each pair's in "scores", and "tsne"."""
    run = run or Run()
    features = open_features(config.dataset, config.extractor, run, writers=30, seed=config.seed)
    dataset = features.dataset
    protocol = dataclasses.replace(
        protocol_for(dataset), references=1, genuine=10, skilled=10, simple=0, random=10
    )
    short = short_writers(dataset, protocol)
    first, _ = _choose_writers(features, short, config.seed, 0)
    run.begin(dataset)

    def replicate(replication: int) -> Tables:
        studied, others = _choose_writers(features, short, config.seed, replication)
        return _replicate(dataset, studied, others, protocol, config, replication)

    tables = Tables.concat(
        [
            run.steps("Replications", config.replications, replicate),
            run.steps("t-SNE", 1, lambda _: _feature_map(dataset, first, config.seed)),
        ]
    )
    if short:
        run.note(f"{dataset.name}: too few genuine signatures to study: writers {listed(short)}.")
    parts = set(dataset.parts[np.isin(dataset.writers, first)].tolist())
    tables.facts = {
        "neighbours": config.neighbours,
        "paper": has_published_features(dataset)
        and (parts, len(first), config.neighbours) == ({"validation"}, STUDIED_WRITERS, 7),
    }
    return run.finish(tables)


def _choose_writers(
    features: Features, short: Sequence[str], seed: int, replication: int
) -> tuple[list[str], list[str]]:
    """The writers who are studied, and the other development writers."""
    dataset = features.dataset
    part = dict(zip(dataset.writers.tolist(), dataset.parts.tolist(), strict=True))
    too_few, seen = set(short), set(features.seen)
    pool = [writer for writer in part if writer not in too_few]
    pool = [writer for writer in pool if part[writer] != "exploitation"] or pool
    # Writers without forgeries, as most Brazilian ones are, would not compare with the rest.
    forged = set(dataset.writers[dataset.kinds == Kind.SKILLED].tolist())
    if len(forged.intersection(pool)) >= 4:
        pool = [writer for writer in pool if writer in forged]
    unseen = [writer for writer in pool if writer not in seen]
    studied = [writer for writer in unseen if part[writer] == "validation"]
    if not 2 <= len(studied) <= len(pool) - 2:
        shuffled = generator(seed, "studied", replication).permutation(unseen).tolist()
        studied = shuffled[: min(STUDIED_WRITERS, len(pool) // 2)]
    if len(studied) < 2:
        raise InputError(
            f"{dataset.name}: too few usable writers: the study needs 4 with 3 distinct genuine "
            f"signatures and has {len(pool)}, of whom {len(unseen)} are new to the extractor"
        )
    return studied, [writer for writer in pool if writer not in studied]


def _replicate(
    dataset: Dataset,
    studied: list[str],
    others: list[str],
    protocol: Protocol,
    config: HardnessConfig,
    replication: int,
) -> Tables:
    rng = generator(config.seed, "hardness", replication)
    learning = LearningSet.draw(dataset, others, protocol.learning, config.seed, replication)
    # kDN falls as a set grows denser, so the paper's sample from all other writers is joined by
    # one of as many writers as are studied.
    peers = rng.permutation(others)[: len(studied)].tolist()
    ours, theirs, matched = (
        _measure(dataset, writers, protocol, learning.pairs.scaler, config.neighbours, rng)
        for writers in (studied, others, peers)
    )
    rows, frames = [], []
    for scenario, frame in ours.items():
        keys = {"dataset": dataset.name, "model": scenario, "replication": replication}
        row = keys | {"writers": len(studied)}
        for side, values in frame["kdn"].groupby(frame["kind"] != "genuine"):
            name = "negative" if side else "positive"
            row |= {
                f"pairs_{name}": len(values),
                f"kdn_{name}": values.mean(),
                f"zero_{name}": 100 * (values == 0).mean(),
                f"easy_{name}": 100 * (values < EASY).mean(),
            }
        for name, sample in (("ks", theirs), ("ks_matched", matched)):
            if scenario in sample:
                drawn = rng.permutation(sample[scenario]["kdn"].to_numpy())[: len(frame)]
                test = stats.ks_2samp(frame["kdn"], drawn, method="asymp")
                row |= {
                    f"{name}_statistic": test.statistic,
                    f"{name}_p_value": test.pvalue,
                    f"{name}_rejected": bool(test.pvalue < LEVEL),
                }
        rows.append(row)
        frames.append(frame.assign(**keys)[[*keys, *frame]])
    return Tables(pd.DataFrame(rows), {"scores": pd.concat(frames, ignore_index=True)})


def _measure(
    dataset: Dataset,
    writers: Sequence[str],
    protocol: Protocol,
    scaler: Scaler | None,
    neighbours: int,
    rng: np.random.Generator,
) -> dict[str, pd.DataFrame]:
    """The kDN of these writers' pairs, in each scenario that has both classes."""
    trials = draw_trials(dataset, writers, protocol, rng)
    left, right, _ = trials.pairs()
    pairs = pairs_of(dataset, left, right, scaler)
    genuine = trials.kinds == Attempt.GENUINE
    described = trials.frame(dataset, np.zeros(len(pairs))).drop(columns="score")
    frames = {}
    for scenario, forgeries in _SCENARIOS.items():
        forged = np.isin(trials.kinds, forgeries)
        rows = np.flatnonzero(genuine | forged)
        if not forged.any():
            continue
        if len(rows) <= neighbours:
            raise InputError(
                f"{dataset.name}: {len(rows)} pairs are too few for --neighbours={neighbours}"
            )
        disagreeing = np.rint(
            kdn(pairs[rows], genuine[rows].astype(int), k=neighbours) * neighbours
        )
        frames[scenario] = described.iloc[rows].assign(kdn=disagreeing.astype(float) / neighbours)
    return frames


def _feature_map(dataset: Dataset, writers: Sequence[str], seed: int) -> Tables:
    """Fig. 2: t-SNE of the writers' feature vectors."""
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE

    by_kind = [dataset.rows_by_writer(kind) for kind in (Kind.GENUINE, Kind.SKILLED)]
    rows = np.concatenate([own[w][:_MAP_ROWS_A_KIND] for own in by_kind for w in writers])
    vectors = dataset.vectors[rows]
    if vectors.shape[1] == 1:
        vectors = np.c_[vectors, np.zeros_like(vectors)]
    reduced = PCA(min(100, *vectors.shape), random_state=seed).fit_transform(vectors)
    tsne = TSNE(perplexity=min(30, (len(rows) - 1) / 3), max_iter=500, random_state=seed)
    x, y = tsne.fit_transform(reduced).T
    kinds = np.where(dataset.kinds[rows] == Kind.GENUINE, "genuine", "skilled")
    points = {"writer": dataset.writers[rows], "sample": dataset.samples[rows], "kind": kinds}
    return Tables(extra={"tsne": pd.DataFrame(points | {"x": x, "y": y})})
