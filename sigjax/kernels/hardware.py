"""The choices that depend on the device: compiler options, tile sizes and the screening type."""

import functools
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import jax
import jax.numpy as jnp

_Result = TypeVar("_Result")

# Tuning matrix products takes most of a first call on a GPU, and gains these kernels nothing.
_QUICK_COMPILE = {"xla_gpu_enable_triton_gemm": False, "xla_gpu_autotune_level": 0}

# Tiles of a CPU's height and their products, 32 calls deep in an accelerator's queue, at 2,048
# values a row. Products grow with the square of the height.
_BYTES_IN_FLIGHT = 2**29
_COMPILE_OPERATIONS = 2e10  # what a CPU multiplies in the time of one compile
_AMPERE = 8.0
_UNREPORTED_MEMORY = 8 * 2**30


def jit(function: Callable[..., _Result], **options: Any) -> Callable[..., _Result]:
    """`jax.jit` without GPU autotuning. It can be called inside other transformations."""
    outermost = jax.jit(function, compiler_options=_QUICK_COMPILE, **options)
    nested = jax.jit(function, **options)  # JAX takes compiler options at the top level only

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        return (nested if is_traced(args, kwargs) else outermost)(*args, **kwargs)

    return call


def is_traced(*trees: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(trees))


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def on_one_cpu() -> bool:
    """Whether NumPy can take a kernel's result, and hand one back, without a copy."""
    return on_cpu() and jax.device_count() == 1


def fuses_loops() -> bool:
    """Whether Pallas can compile for this device: an NVIDIA GPU from Ampere on.

    SIGJAX_PALLAS=0 turns that off.
    """
    return (_nvidia_capability() or 0) >= _AMPERE and os.environ.get("SIGJAX_PALLAS") != "0"


def _nvidia_capability() -> float | None:
    capability = str(getattr(jax.local_devices()[0], "compute_capability", ""))
    return float(capability) if re.fullmatch(r"\d+\.\d+", capability) else None


def tile_rows(count: int, on_a_cpu: int) -> int:
    """The height of the tiles for `count` rows: one of few sizes, since each compiles anew.

    `on_a_cpu` is the height that suits a CPU's caches.
    """
    return min(padded_size(count), on_a_cpu * _tile_scale())


def snug_rows(count: int, on_a_cpu: int, operations_a_row: int) -> int | None:
    """A height that leaves next to no padding, if on a CPU that is worth a compile of its own."""
    if not on_cpu() or -count % tile_rows(count, on_a_cpu) * operations_a_row < _COMPILE_OPERATIONS:
        return None
    tiles = -(-count // 1024)
    return -(-count // (16 * tiles)) * 16


def _tile_scale() -> int:
    """An accelerator needs taller tiles to stay busy, as far as its memory allows."""
    if on_cpu():
        return 1
    scale = 4 if jax.device_count() == 1 else 8
    while scale > 1 and scale**2 * _BYTES_IN_FLIGHT > _device_memory():
        scale //= 2
    return scale


def fits_on_device(size: int) -> bool:
    """Whether an array of this many bytes may stay on an accelerator, beside tiles and models."""
    return not on_cpu() and 4 * size <= _device_memory()


@functools.cache
def _device_memory() -> int:
    """The least that JAX may use on any device here, in whole GiB so that like hosts agree."""
    reports = [device.memory_stats() or {} for device in jax.local_devices()]
    limits = [report["bytes_limit"] >> 30 << 30 for report in reports if report.get("bytes_limit")]
    return min(limits, default=_UNREPORTED_MEMORY)


def choices() -> tuple[Any, ...]:
    """All that is chosen here. Processes that differ in it would call different kernels."""
    memory = None if on_cpu() else _device_memory()
    kind = jax.local_devices()[0].device_kind
    return kind, jax.local_device_count(), memory, screening_type(), fuses_loops()


def padded_size(count: int) -> int:
    """The first of 64, 256, 1024, ... that holds `count`."""
    size = 64
    while size < count:
        size *= 4
    return size


def screening_type() -> Any:
    """The fastest type for products whose close calls are decided again in float32.

    SIGJAX_SCREENING=float32 or bfloat16 overrides the choice.
    """
    chosen = os.environ.get("SIGJAX_SCREENING")
    # An NVIDIA card before Ampere, such as a T4, converts bfloat16 back to float32.
    fast = _cpu_multiplies_bfloat16() if on_cpu() else (_nvidia_capability() or _AMPERE) >= _AMPERE
    fast = chosen == "bfloat16" if chosen else fast
    return jnp.bfloat16 if fast else jnp.float32


@functools.cache
def _cpu_multiplies_bfloat16() -> bool:
    description = Path("/proc/cpuinfo")
    return description.exists() and "avx512_bf16" in description.read_text()
