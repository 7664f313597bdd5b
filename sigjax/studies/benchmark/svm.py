"""Fitting and scoring the SVM, on a dense learning set."""

import multiprocessing
import pickle
import pkgutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sigjax.studies.benchmark.job import Agreement, Contender, Job
from sigjax.studies.benchmark.learning_set import prepare, read, shape_of

_CHECKED_PAIRS, _TOLERANCE = 1200, 5e-3
OUR_SVM, _INTELEX_SVM, _LIBSVM = "sigjax:KernelSVM", "sklearnex.svm:SVC", "sklearn.svm:SVC"


def _model_file(kind: str, folder: Path) -> Path:
    """Where a fit leaves its model for the scoring jobs, in this run's own private folder."""
    return folder / f"{kind.replace(':', '.')}.pickle"


def fit(kind: str, folder: Path, reader: Callable[[Path], Any] = read) -> Callable[[], Any]:
    x, y = reader(folder)
    svm = pkgutil.resolve_name(kind)(C=1.0, gamma=1 / x.shape[1])

    def call() -> Any:
        _model_file(kind, folder).write_bytes(pickle.dumps(svm.fit(x, y)))
        return kind

    return call


def fitted(kind: str, folder: Path) -> Any:
    if not _model_file(kind, folder).exists():
        # In another process, or the scoring that follows would find its kernels compiled.
        process = multiprocessing.get_context("spawn").Process(target=_fit_now, args=(kind, folder))
        process.start()
        process.join()
    return pickle.loads(_model_file(kind, folder).read_bytes())


def _fit_now(kind: str, folder: Path) -> None:
    fit(kind, folder)()


def _score(kind: str, fused: bool, folder: Path) -> Callable[[], np.ndarray]:
    svm, queries = fitted(kind, folder), np.load(folder / "queries.npy")
    groups = np.load(folder / "groups.npy")
    if not fused:
        return lambda: svm.decision_function(queries)
    if kind == OUR_SVM:
        return lambda: svm.max_decision(queries, groups)
    return lambda: svm.decision_function(queries).reshape(groups.max() + 1, -1).max(axis=1)


def _flops(name: str, folder: Path, _: Any) -> float:
    """Every row against every support vector, once."""
    return 2.0 * np.prod(shape_of(folder, name)) * len(fitted(OUR_SVM, folder).support_)


def _same_scores(_: Path, ours: np.ndarray, theirs: np.ndarray | None) -> Agreement:
    if theirs is None:
        return Agreement(None, "")
    difference = float(np.abs(ours - theirs).max())
    return Agreement(difference < _TOLERANCE, f"decisions within {difference:.1e}")


def _same_model(folder: Path, ours: str, theirs: str | None) -> Agreement:
    queries = np.array(np.load(folder / "queries.npy", "r")[:_CHECKED_PAIRS])
    our_scores, their_scores = (
        fitted(kind, folder).decision_function(queries) if kind else None for kind in (ours, theirs)
    )
    return _same_scores(folder, np.asarray(our_scores), their_scores)


def _svms(setup: Callable[..., Any], *options: Any) -> tuple[Contender, list[Contender]]:
    ours, intelex, libsvm = (
        partial(setup, kind, *options) for kind in (OUR_SVM, _INTELEX_SVM, _LIBSVM)
    )
    peers = [Contender("intelex", intelex, ("sklearnex",)), Contender("scikit-learn", libsvm)]
    return Contender("sigjax", ours), peers


FIT = Job("svm_fit", partial(prepare, "x", None), *_svms(fit), _same_model, partial(_flops, "x"))
JOBS = (
    FIT,
    *(
        Job(
            name,
            partial(prepare, "queries", None),
            *_svms(_score, fused),
            _same_scores,
            partial(_flops, "queries"),
        )
        for name, fused in (("svm_score", False), ("svm_score_max", True))
    ),
)
