"""Condensation and the SVM on ever more `Pairs`, which are never made into a matrix."""

import dataclasses
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sigjax.errors import InputError
from sigjax.studies.benchmark.job import Agreement, Contender, Job, Workload
from sigjax.studies.benchmark.learning_set import features_and_writers
from sigjax.studies.benchmark.neighbours import REPLAYED_ROWS, condense, replayed
from sigjax.studies.benchmark.svm import FIT, OUR_SVM, fit, fitted
from sigjax.studies.configs.benchmark import BenchmarkConfig

_MOST_FOR_A_PEER = 130_000  # a peer needs the matrix: 1 GB at 2,048 values a row
_CHECKED_ROWS, _TOLERANCE = 2000, 5e-3


def jobs(count: int) -> tuple[Job, Job]:
    fitting = dataclasses.replace(
        FIT,
        name=f"svm_pairs_{count}",
        prepare=partial(_write, count),
        ours=Contender("sigjax", partial(fit, OUR_SVM, reader=_read)),
        peers=FIT.peers if count <= _MOST_FOR_A_PEER else (),
        check=_optimal,
        flops=lambda folder, _: _flops(folder, count * len(fitted(OUR_SVM, folder).support_)),
        subfolder=f"pairs_{count}",
        pairs=count,
    )
    return fitting, dataclasses.replace(
        fitting,
        name=f"hart_pairs_{count}",
        ours=Contender("sigjax", partial(condense, None, 1, reader=_read)),
        peers=(),
        check=partial(replayed, REPLAYED_ROWS, True),
        flops=lambda folder, kept: _flops(folder, (count - kept).sum()),
    )


def _write(count: int, config: BenchmarkConfig, folder: Path) -> Workload:
    """Distinct pairs of the training writers' genuine signatures, half positive while they last."""
    if not (folder / "x.npy").exists():
        dataset, train, _ = features_and_writers(config)
        genuine = dataset.rows_by_writer()
        rows = np.concatenate([genuine[writer] for writer in train])
        writers = np.repeat(np.arange(len(train)), [len(genuine[writer]) for writer in train])
        sides = _drawn(writers, count, np.random.default_rng(config.seed))
        np.save(folder / "features.npy", dataset.vectors[rows])
        np.save(folder / "sides.npy", sides)
        np.save(folder / "y.npy", (writers[sides[0]] == writers[sides[1]]).astype(int))
        dense = count if count <= _MOST_FOR_A_PEER else REPLAYED_ROWS
        np.save(folder / "x.npy", _read(folder)[0][:dense])
    positives = np.load(folder / "y.npy").sum()
    return Workload(f"{count:,} pairs, {positives:,} of them positive")


def _drawn(writers: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    same = writers[:, None] == writers
    positives, negatives = np.flatnonzero(np.triu(same, 1)), np.flatnonzero(np.triu(~same))
    positives = rng.permutation(positives)[: count // 2]
    if count > len(positives) + len(negatives):
        raise InputError(f"--pairs: the data has only {len(positives) + len(negatives):,} pairs")
    negatives = rng.choice(negatives, count - len(positives), replace=False)
    return np.array(np.divmod(rng.permutation(np.r_[positives, negatives]), len(writers)))


def _read(folder: Path, _: None = None) -> tuple[Any, np.ndarray]:
    from sigjax.kernels.dichotomy import Pairs

    pairs = Pairs(np.load(folder / "features.npy"), *np.load(folder / "sides.npy"))
    return pairs.standardised(), np.load(folder / "y.npy")


def _flops(folder: Path, products: int) -> float:
    return 2.0 * products * np.load(folder / "features.npy", "r").shape[1]


def _optimal(folder: Path, *_: Any) -> Agreement:
    """The SVM's optimality conditions in float64, on support vectors and on other rows."""
    from sklearn.metrics.pairwise import rbf_kernel

    (pairs, y), svm, rng = _read(folder), fitted(OUR_SVM, folder), np.random.default_rng(0)
    alpha = np.zeros(len(y))
    alpha[svm.support_] = np.abs(svm.dual_coef_[0])
    rows = np.r_[rng.choice(svm.support_, _CHECKED_ROWS), rng.choice(len(y), 4 * _CHECKED_ROWS)]
    worst, support = 0.0, svm.support_vectors_.astype(np.float64)
    for part in np.split(rows, 5):
        kernel = rbf_kernel(np.asarray(pairs[part], np.float64), support, svm.gamma)
        slack = (2 * y[part] - 1) * (kernel @ svm.dual_coef_[0] + svm.intercept_) - 1
        worst = max(worst, *-slack[alpha[part] < svm.C], *slack[alpha[part] > 0])
    detail = f"{len(support):,} support vectors; optimal to {worst:.1e} on {len(rows):,} rows"
    return Agreement(bool(worst < _TOLERANCE) and not svm.fit_status_, detail)
