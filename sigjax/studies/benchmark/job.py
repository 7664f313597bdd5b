"""What a benchmark job is, and how one contender is timed."""

import _thread
import dataclasses
import importlib.util
import math
import multiprocessing
import re
import signal
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from sigjax.studies.configs.benchmark import BenchmarkConfig

_Result = TypeVar("_Result")
_LONG_SECONDS = 20  # a peer that takes this long gains nothing from a second call
_OUR_LONG_SECONDS = 60  # nor do we


class Contender(NamedTuple):
    """One implementation of a job.

    `setup` is a module-level function, or a `functools.partial` of one. In a new process and off
    the clock it imports, reads its input from a folder, and returns the call to time. That call
    returns its answer as NumPy. `requires` names the modules that may not be installed.
    """

    name: str
    setup: Callable[[Path], Callable[[], Any]]
    requires: tuple[str, ...] = ()

    @property
    def installed(self) -> bool:
        return all(map(importlib.util.find_spec, self.requires))


class Workload(NamedTuple):
    """A job's size in words, and the float32 operations that it cannot do without, if known."""

    size: str
    flops: float | None = None


class Agreement(NamedTuple):
    agrees: bool | None  # None if there was nothing to compare with
    detail: str


@dataclasses.dataclass(frozen=True)
class Job:
    """One row of the benchmark.

    Attributes:
        name: What --jobs calls it.
        prepare: Writes the input into a folder, which the jobs of one run share.
        peers: The fastest first.
        check: Given the folder, our answer and a peer's (None if no peer ran).
        flops: For work that is known only from the folder and our answer.
        subfolder: For an input that must not mix with the other jobs'.
        pairs: The job's place on the scaling plot.
    """

    name: str
    prepare: Callable[[BenchmarkConfig, Path], Workload]
    ours: Contender
    peers: Sequence[Contender]
    check: Callable[[Path, Any, Any], Agreement]
    flops: Callable[[Path, Any], float] | None = None
    subfolder: str = ""
    pairs: int | None = None


class Timing(NamedTuple):
    cold: float
    warm: float  # NaN if there was no second call
    peak_megabytes: float
    answer: Any
    finished: bool = True


def measure(setup: Callable[[Path], Any], folder: Path, patience: float | None = None) -> Timing:
    """Time a contender in a process of its own, with no compilation cache.

    A peer has a `patience` in seconds. If its first call takes longer, that is its time.
    """
    return in_new_process(_measure, setup, folder, patience)


def in_new_process(function: Callable[..., _Result], *arguments: Any) -> _Result:
    """All work goes through here: a process that opens a TPU or GPU keeps it from the next."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def _measure(setup: Callable[[Path], Any], folder: Path, patience: float | None) -> Timing:
    import jax

    jax.config.update("jax_enable_compilation_cache", False)
    # A shell's background job inherits "ignore", and the alarm below would never stop a peer.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    call = setup(folder)
    seconds: list[float] = []
    # Short calls are noisy, so they repeat for about a second.
    while len(seconds) < 2 or (sum(seconds[1:]) < 1 and len(seconds) < 20):
        alarm = threading.Timer(patience or 0, _thread.interrupt_main)
        if patience and not seconds:
            alarm.start()
        start = time.perf_counter()
        try:
            answer = call()
        except KeyboardInterrupt:
            waited = time.perf_counter() - start
            if patience is None or waited < 0.99 * patience:
                raise
            return Timing(waited, waited, peak_megabytes(), None, finished=False)
        finally:
            alarm.cancel()
        seconds.append(time.perf_counter() - start)
        if seconds[0] > (_LONG_SECONDS if patience else _OUR_LONG_SECONDS):
            break
    return Timing(seconds[0], min(seconds[1:], default=math.nan), peak_megabytes(), answer)


def peak_megabytes() -> float:
    """This process's largest resident size, on Linux. `getrusage` would count its parent's too."""
    status = Path("/proc/self/status")
    found = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return int(found[1]) / 1024 if found else float("nan")
