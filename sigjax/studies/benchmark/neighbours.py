"""Hart's rule and kDN, on a dense learning set."""

import pkgutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sigjax.studies.benchmark.job import Agreement, Contender, Job
from sigjax.studies.benchmark.learning_set import prepare, read, shape_of
from sigjax.studies.benchmark.svm import FIT

_HART_ROWS, _KDN_ROWS, _NEIGHBOURS = 10_000, 20_000, 7
REPLAYED_ROWS = 30_000


def condense(
    rows: int | None, max_passes: int | None, folder: Path, reader: Callable[..., Any] = read
) -> Callable[[], np.ndarray]:
    from sigjax.estimators.condensation import CondensedNearestNeighbors

    x, y = reader(folder, rows)
    sampler = CondensedNearestNeighbors(shuffle=False, max_passes=max_passes)
    return lambda: sampler.fit(x, y).sample_indices_


def _imblearn_hart(folder: Path) -> Callable[[], Any]:
    from imblearn.under_sampling import CondensedNearestNeighbour

    x, y = read(folder, _HART_ROWS)
    return lambda: len(CondensedNearestNeighbour(random_state=0).fit_resample(x, y)[1])


def replayed(rows: int, one_pass: bool, folder: Path, ours: np.ndarray, _: Any) -> Agreement:
    """Hart's rule in float64. No peer has the same rule, so none is an oracle."""
    x, y = read(folder, rows)
    x, ours = x.astype(np.float64), ours[ours < len(y)]
    distances = np.square(x[ours]).sum(axis=1) - 2 * (x @ x[ours].T)
    column_of, kept, before = {row: column for column, row in enumerate(ours)}, [0], 0
    while before < len(kept) and not (one_pass and before):
        before = len(kept)
        for row in np.setdiff1d(np.arange(len(y)), ours[kept]):
            if y[ours[kept[distances[row, kept].argmin()]]] != y[row]:
                if row not in column_of:
                    return Agreement(False, f"a float64 loop also keeps row {row}")
                kept.append(column_of[row])
    detail = f"{len(ours):,} of the first {len(y):,} rows kept; {len(kept):,} by a float64 loop"
    return Agreement(len(kept) == len(ours), detail)


def _hart_flops(folder: Path, kept: np.ndarray) -> float:
    """Every row against the rows kept before it."""
    rows, width = shape_of(folder)
    return 2.0 * width * (rows - kept).sum()


def _kdn(folder: Path) -> Callable[[], np.ndarray]:
    from sigjax.estimators.hardness import kdn

    return partial(kdn, *read(folder, _KDN_ROWS), _NEIGHBOURS)


def _peer_kdn(kind: str, folder: Path) -> Callable[[], np.ndarray]:
    x, y = read(folder, _KDN_ROWS)
    search = pkgutil.resolve_name(kind)(n_neighbors=_NEIGHBOURS, algorithm="brute")
    return lambda: (y[search.fit(x).kneighbors(return_distance=False)] != y[:, None]).mean(axis=1)


def _same_kdn(folder: Path, ours: np.ndarray, theirs: np.ndarray | None) -> Agreement:
    """Peers round too, so float64 decides the rows on which they differ."""
    if theirs is None:
        return Agreement(None, "")
    x, y = read(folder, _KDN_ROWS)
    differing, wrong = np.flatnonzero(~np.isclose(ours, theirs)), 0
    for row in differing:
        distances = np.square(x - x[row]).sum(axis=1, dtype=np.float64)
        distances[row] = np.inf
        nearest = np.argsort(distances, kind="stable")[:_NEIGHBOURS]
        wrong += not np.isclose(ours[row], np.mean(y[nearest] != y[row]))
    return Agreement(not wrong, f"{len(differing)} rows differ from the peer, {wrong} from float64")


def _kdn_flops(folder: Path, _: Any) -> float:
    """Every pair of rows once."""
    rows, width = shape_of(folder, rows=_KDN_ROWS)
    return float(rows * rows * width)


HART, _ONE_PASS, KDN = JOBS = (
    Job(
        "hart",
        partial(prepare, "x", _HART_ROWS),
        Contender("sigjax", partial(condense, _HART_ROWS, None)),
        [Contender("imbalanced-learn", _imblearn_hart, ("imblearn",))],
        partial(replayed, _HART_ROWS, False),
    ),
    Job(
        "hart_one_pass",
        partial(prepare, "x", None),
        Contender("sigjax", partial(condense, None, 1)),
        [peer._replace(name=f"{peer.name}'s SVM fit") for peer in FIT.peers],
        partial(replayed, REPLAYED_ROWS, True),
        _hart_flops,
    ),
    Job(
        "kdn",
        partial(prepare, "x", _KDN_ROWS),
        Contender("sigjax", _kdn),
        [
            Contender(
                "intelex",
                partial(_peer_kdn, "sklearnex.neighbors:NearestNeighbors"),
                ("sklearnex",),
            ),
            Contender("scikit-learn", partial(_peer_kdn, "sklearn.neighbors:NearestNeighbors")),
        ],
        _same_kdn,
        _kdn_flops,
    ),
)
