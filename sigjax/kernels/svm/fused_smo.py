"""SMO's whole loop as one Pallas kernel, for NVIDIA GPUs.

XLA launches a dozen kernels for each step, and asks the host whether to go on. Here one block of
threads holds every vector in its registers, and reads two rows of the kernel matrix a step.
"""

import functools
import warnings
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.experimental import pallas
from jax.experimental.pallas import triton

from sigjax.kernels.hardware import jit
from sigjax.kernels.svm.smo import Descent, iterate
from sigjax.kernels.svm.smo import descend as portable_descend

_VALUES_A_WARP, _FEWEST_WARPS, _MOST_WARPS = 256, 4, 16
_refused: set[int] = set()  # the sizes that did not compile


def descend_or_fall_back(*problem: Any) -> Descent:
    """`descend`, or the portable loop where that does not compile. JAX knows only some cards."""
    if (size := len(problem[0])) not in _refused:
        try:
            return descend(*problem)
        except Exception as error:  # each of JAX, Triton and XLA raises its own
            _refused.add(size)
            reason = str(error).partition("\n")[0]
            warnings.warn(f"the SVM uses its slower, portable loop here: {reason}", stacklevel=2)
    return portable_descend(*problem)


def descend(*problem: Any, interpret: bool = False) -> Descent:
    """`smo.descend`, for a size that is a power of two. `interpret` runs it on any device."""
    with warnings.catch_warnings():
        # Its successor, Mosaic GPU, needs a newer card than most users have.
        warnings.filterwarnings("ignore", "The Pallas Triton backend is deprecated")
        return _fused(*problem, interpret=interpret)


@functools.partial(jit, static_argnames="interpret")
def _fused(
    kernel: Array,
    residuals: Array,
    lower: Array,
    upper: Array,
    tol: Array,
    max_iter: Array,
    interpret: bool,
) -> Descent:
    warps = min(max(len(kernel) // _VALUES_A_WARP, _FEWEST_WARPS), _MOST_WARPS)
    vector, count = (
        jax.ShapeDtypeStruct(residuals.shape, jnp.float32),
        jax.ShapeDtypeStruct((), jnp.int32),
    )
    coefficients, residuals, converged, iterations = pallas.pallas_call(
        _loop,
        [vector, vector, count, count],
        compiler_params=triton.CompilerParams(num_warps=warps, num_stages=1),
        interpret=interpret,
    )(kernel, jnp.diagonal(kernel), residuals, lower, upper, jnp.float32(tol), jnp.int32(max_iter))
    return Descent(coefficients, residuals, converged > 0, iterations)


def _loop(kernel: Any, *references: Any) -> None:
    inputs, outputs = references[: -len(Descent._fields)], references[-len(Descent._fields) :]
    result = iterate(kernel, *(reference[...] for reference in inputs), pick=_pick)  # type: ignore[misc]
    for output, value in zip(outputs, result, strict=True):
        output[...] = value.astype(output.dtype)


def _pick(vector: Array, position: Array) -> Array:
    """Registers cannot be indexed."""
    return jnp.sum(jnp.where(jnp.arange(len(vector), dtype=jnp.int32) == position, vector, 0))
