"""sigjax beside its peers, each timed in a fresh process of the same run."""

import functools
import importlib
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sigjax.errors import InputError
from sigjax.studies.benchmark import scaling
from sigjax.studies.benchmark.job import Agreement, Job, Timing, Workload, in_new_process, measure
from sigjax.studies.configs.benchmark import BenchmarkConfig

if TYPE_CHECKING:
    from sigjax.studies.run import Run
    from sigjax.studies.tables import Tables

# Each has JOBS.
_JOB_MODULES = ("svm", "neighbours", "shapes", "extraction", "ribeiro", "latency", "documents")


def benchmark(config: BenchmarkConfig, run: "Run | None" = None) -> "Tables":
    """One row a job. Times are never resumed: those that are compared come from one run."""
    # Imported here, because every timed process imports this package and its memory counts.
    import pandas as pd

    from sigjax.studies.run import Run
    from sigjax.studies.tables import Tables

    run = run or Run()
    jobs = _chosen_jobs(config)
    with tempfile.TemporaryDirectory(prefix="sigjax-benchmark-") as name:
        folder = Path(name)
        with run.working("Preparing"):
            workloads = in_new_process(_prepared, config, folder)
        timed = functools.cache(measure)
        throughput = timed(_products, folder).answer
        rows = []
        for number, (job, workload) in enumerate(zip(jobs, workloads, strict=True)):
            run.say(f"{job.name}: {workload.size}")
            own = folder / job.subfolder
            ours = timed(job.ours.setup, own)
            peers = [peer for peer in job.peers if peer.installed]
            peers = peers[: {"none": 0, "fastest": 1, "all": None}[config.peers]]
            for peer in [*peers] if peers else [None]:
                theirs = timed(peer.setup, own, config.patience) if peer else None
                answers = ours.answer, theirs.answer if theirs else None
                agreement, flops = in_new_process(_judged, config, number, own, *answers)
                flops = flops or workload.flops
                rows.append(
                    {"job": job.name, "size": workload.size, "peer": peer.name if peer else ""}
                    | _times(ours, theirs)
                    | {"floor_s": flops and flops / throughput["float32"]}
                    | agreement._asdict()
                    | {"pairs": job.pairs}
                )
    for flag in ("dataset", "images"):
        run.note(f"--{flag}: {Path(getattr(config, flag)).name or 'none, so synthetic data'}.")
    return run.finish(Tables(pd.DataFrame(rows), facts={"throughput": throughput}))


def _prepared(config: BenchmarkConfig, folder: Path) -> list[Workload]:
    jobs = _chosen_jobs(config)
    for job in jobs:
        (folder / job.subfolder).mkdir(exist_ok=True)
    return [job.prepare(config, folder / job.subfolder) for job in jobs]


def _judged(
    config: BenchmarkConfig, number: int, folder: Path, ours: Any, theirs: Any
) -> tuple[Agreement, float | None]:
    job = _chosen_jobs(config)[number]
    return job.check(folder, ours, theirs), job.flops(folder, ours) if job.flops else None


def _chosen_jobs(config: BenchmarkConfig) -> list[Job]:
    modules = (importlib.import_module(f"{__name__}.{module}") for module in _JOB_MODULES)
    known = {job.name: job for module in modules for job in module.JOBS}
    for name in config.jobs:
        if name not in known:
            raise InputError(f"no job is called {name!r}: choose from {', '.join(known)}")
    scaled = [job for count in config.pairs for job in scaling.jobs(count)]
    return [known[name] for name in config.jobs or (() if scaled else known)] + scaled


def _times(ours: Timing, theirs: Timing | None) -> dict[str, float]:
    peer = float(np.fmin(theirs.cold, theirs.warm)) if theirs else float("nan")
    return {
        "cold_s": ours.cold,
        "warm_s": ours.warm,
        "peer_s": peer,
        "peer_stopped": bool(theirs and not theirs.finished),
        "ratio_cold": peer / ours.cold,
        "ratio_warm": peer / ours.warm,
        "peak_mb": ours.peak_megabytes,
        "peer_peak_mb": theirs.peak_megabytes if theirs else float("nan"),
    }


def _products(_: Path) -> Callable[[], dict[str, float]]:
    """The device's operations a second in a large matrix product, from which the floors come."""
    import jax.numpy as jnp

    from sigjax.kernels.distances import inner_products
    from sigjax.kernels.hardware import jit, tile_rows
    from sigjax.kernels.rows import Tile

    height, width, product = tile_rows(2**20, 2048), 2048, jit(inner_products)

    def rate(dtype: Any) -> float:
        tile, seconds = Tile(jnp.ones((height, width), dtype), jnp.ones(height)), []
        for _ in range(12):  # the best of them, since a shared machine only ever slows one
            start = time.perf_counter()
            product(tile, tile).block_until_ready()
            seconds.append(time.perf_counter() - start)
        return 2 * height * height * width / min(seconds)

    return lambda: {name: rate(jnp.dtype(name)) for name in ("float32", "bfloat16")}
