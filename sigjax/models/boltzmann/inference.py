"""Calling a module's method on any number of rows, in a few compiled shapes."""

import functools
from typing import Any

import jax
import numpy as np
from flax import nnx

from sigjax.kernels.hardware import jit

_ROWS = 64


def call(module: nnx.Module, method: str, *arguments: Any) -> Any:
    """`module.method(*arguments)`, compiled. The method must leave the module as it is."""
    return _call(*nnx.split(module), method, *arguments)


def map_rows(module: nnx.Module, method: str, rows: np.ndarray, *arguments: Any) -> np.ndarray:
    """`module.method(rows, *arguments)` on float32 tiles of one height."""
    graph, state = nnx.split(module)
    state = jax.device_put(state)
    results = []
    for start in range(0, len(rows), _ROWS):
        tile = np.resize(
            np.asarray(rows[start : start + _ROWS], np.float32), (_ROWS, rows.shape[1])
        )
        results.append(np.asarray(_call(graph, state, method, tile, *arguments)))
    return np.concatenate(results)[: len(rows)]


@functools.partial(jit, static_argnames=("graph", "method"))
def _call(graph: nnx.GraphDef, state: nnx.State, method: str, *arguments: Any) -> Any:
    return getattr(nnx.merge(graph, state), method)(*arguments)
