"""The numerical jobs on synthetic tables unlike a dissimilarity space: tiny, narrow or lopsided."""

import dataclasses
from functools import partial
from pathlib import Path

import numpy as np

from sigjax.studies.benchmark.job import Job, Workload
from sigjax.studies.benchmark.neighbours import HART, KDN
from sigjax.studies.benchmark.svm import FIT
from sigjax.studies.configs.benchmark import BenchmarkConfig

# Rows, columns, the distance between the two classes' means, and the share of one class
_SHAPES = {
    "small": (100, 40, 2.0, 0.5),
    "overlapping": (16_000, 48, 1.0, 0.5),
    "unbalanced": (60_000, 300, 4.0, 0.03),
}


def _write(shape: str, config: BenchmarkConfig, folder: Path) -> Workload:
    rows, width, distance, share = _SHAPES[shape]
    rows, rng = max(100, round(rows * config.scale)), np.random.default_rng(config.seed)
    y = rng.permutation(2 * rows) < 2 * rows * share
    x = rng.standard_normal((2 * rows, width), np.float32)
    x[y] += distance / width**0.5
    for name, array in {"x": x[:rows], "y": y[:rows].astype(int), "queries": x[rows:]}.items():
        np.save(folder / f"{name}.npy", array)
    return Workload(f"{rows:,} x {width:,}, synthetic")


def _on(shape: str, job: Job) -> Job:
    name = f"{job.name}_{shape}"
    return dataclasses.replace(job, name=name, prepare=partial(_write, shape), subfolder=shape)


JOBS = (
    *(_on(shape, FIT) for shape in _SHAPES),
    _on("small", HART),
    *(_on(shape, KDN) for shape in ("small", "overlapping")),
)
