"""Small NumPy and OpenCV jobs, side by side on every core."""

import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_MOST_THREADS = 8  # more would mostly wait for Python's lock
_MOST_SHARING = 4
_this = threading.local()

Share = Callable[[Callable[[Any], object], Sequence[Any]], None]


def usable_cores() -> int:
    """The cores that this process may run on, which a job scheduler can make fewer than all."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(function: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """`map`, in order. An error or Ctrl-C drops the items that have not begun."""
    threads = min(usable_cores(), _MOST_THREADS, len(items))
    with blas_on_one_thread():
        if threads <= 1:
            return list(map(function, items))
        with ThreadPoolExecutor(
            threads, initializer=setattr, initargs=(_this, "is_worker", True)
        ) as pool:
            return list(pool.map(function, items))


@contextmanager
def spare_cores() -> Iterator[Share]:
    """Yield a function that calls a job on every item, for many rounds of under a millisecond.

    The caller takes part, and works alone inside `in_threads`, where no core is spare.
    """
    helpers = 0 if hasattr(_this, "is_worker") else min(usable_cores(), _MOST_SHARING) - 1

    def share(job: Callable[[Any], object], items: Sequence[Any]) -> None:
        left = iter(items)  # a sequence's iterator hands each item to one thread alone
        others = [pool.submit(list, map(job, left)) for _ in range(min(helpers, len(items) - 1))]
        list(map(job, left))
        for other in others:
            if not other.cancel():
                other.result()

    with blas_on_one_thread(), ThreadPoolExecutor(max(helpers, 1)) as pool:
        yield share


class _Blas:
    """Its own threads only get in the way of ours. The last caller to leave gives them back."""

    def __init__(self) -> None:
        self._lock, self._limit, self._callers = threading.Lock(), ExitStack(), 0

    @functools.cached_property
    def _libraries(self) -> ThreadpoolController:
        return ThreadpoolController().select(user_api="blas")

    @contextmanager
    def on_one_thread(self) -> Iterator[None]:
        with self._lock:
            if not self._callers:
                self._limit.enter_context(self._libraries.limit(limits=1))
            self._callers += 1
        try:
            yield
        finally:
            with self._lock:
                self._callers -= 1
                if not self._callers:
                    self._limit.close()


blas_on_one_thread = _Blas().on_one_thread
