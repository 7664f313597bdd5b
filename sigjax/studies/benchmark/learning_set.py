"""The input of the numerical jobs: x.npy and y.npy, and queries.npy in groups.npy."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sigjax.studies.benchmark.job import Workload
from sigjax.studies.configs.benchmark import BenchmarkConfig

if TYPE_CHECKING:
    from sigjax.data.dataset import Dataset


def prepare(name: str, rows: int | None, config: BenchmarkConfig, folder: Path) -> Workload:
    if not (folder / "x.npy").exists():
        _write(config, folder)
    return Workload("{:,} x {:,}".format(*shape_of(folder, name, rows)))


def read(folder: Path, rows: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    x = np.load(folder / "x.npy") if rows is None else np.load(folder / "x.npy", "r")[:rows]
    return np.require(x, requirements="O"), np.load(folder / "y.npy")[:rows]


def shape_of(folder: Path, name: str = "x", rows: int | None = None) -> tuple[int, int]:
    return np.load(folder / f"{name}.npy", "r")[:rows].shape


def features_and_writers(config: BenchmarkConfig) -> tuple["Dataset", list[str], list[str]]:
    """The data set, and the training and test writers of its first replication."""
    from sigjax.data.synthetic_features import synthetic_features_like
    from sigjax.evaluation.protocols import protocol_for
    from sigjax.evaluation.splits import split_writers
    from sigjax.studies.inputs import open_features

    source = config.dataset or synthetic_features_like("gpds", scale=config.scale, seed=config.seed)
    dataset = open_features(source).dataset
    share = config.scale if config.dataset else 1
    split = split_writers(dataset, protocol_for(dataset), config.seed, 0)
    train, test = (side[: max(2, round(share * len(side)))] for side in (split.train, split.test))
    return dataset, list(train), list(test)


def _write(config: BenchmarkConfig, folder: Path) -> None:
    """The shuffled learning set, and the genuine and skilled test pairs."""
    from sigjax.evaluation.protocols import protocol_for
    from sigjax.evaluation.splits import generator
    from sigjax.evaluation.trials import Attempt, draw_trials
    from sigjax.studies.dichotomizers import LearningSet, pairs_of

    dataset, train, test = features_and_writers(config)
    protocol, rng = protocol_for(dataset), generator(config.seed, "benchmark")
    learning = LearningSet.draw(dataset, train, protocol.learning, config.seed, 0)
    trials = draw_trials(dataset, test, protocol, rng)
    left, right, groups = trials.pairs()
    wanted = trials.kinds[groups] != Attempt.RANDOM
    order = rng.permutation(len(learning.labels))
    queries = pairs_of(dataset, left[wanted], right[wanted], learning.pairs.scaler)
    np.save(folder / "queries.npy", queries)
    np.save(folder / "groups.npy", np.unique(groups[wanted], return_inverse=True)[1])
    np.save(folder / "y.npy", learning.labels[order])
    np.save(folder / "x.npy", learning.pairs[order])
