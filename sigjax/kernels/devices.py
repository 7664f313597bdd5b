"""Many devices and many processes, through JAX's own sharding.

Every process runs the same host code on the same data. A `shared` kernel takes and returns whole
arrays, with a copy on each device, and inside it `by_rows` marks the work that the devices divide.
A `rowwise` kernel needs no exchange at all, so it runs within one process.
With one device all of this does nothing.
"""

import functools
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from sigjax.kernels.hardware import is_traced, jit, on_cpu

_Tree = TypeVar("_Tree")
_AXIS = "sigjax_rows"
_ROWS, _WHOLE = PartitionSpec(_AXIS), PartitionSpec()
_LAUNCH = threading.RLock()  # two threads' kernels must reach every device in one order


@functools.cache
def _mesh(local: bool = False) -> Mesh:
    return Mesh(np.array(jax.local_devices() if local else jax.devices()), (_AXIS,))


def by_rows(tree: _Tree) -> _Tree:
    """Inside a `shared` kernel, give each device a part of these arrays' first axis."""
    return _constrained(tree, _ROWS)


def whole(tree: _Tree) -> _Tree:
    """Inside a `shared` kernel, give each device all of these arrays."""
    return _constrained(tree, _WHOLE)


def _constrained(tree: _Tree, parts: PartitionSpec) -> _Tree:
    if _AXIS not in jax.sharding.get_abstract_mesh().axis_names:
        return tree
    return jax.lax.with_sharding_constraint(tree, parts)


def on_own_rows(function: Callable[..., _Tree], rows: jax.Array, *common: Any) -> _Tree:
    """Inside a `shared` kernel, let each device call `function(its part of rows, *common)`.

    This is for what XLA divides badly: it gathers before `top_k`, and keeps loops in step.
    """
    mesh = jax.sharding.get_abstract_mesh()
    if _AXIS not in mesh.axis_names:
        return function(rows, *common)
    evened = jnp.pad(rows, [(0, -len(rows) % mesh.size)] + [(0, 0)] * (rows.ndim - 1), "edge")
    parts = _ROWS, *[_WHOLE] * len(common)
    divided = jax.shard_map(function, in_specs=parts, out_specs=_ROWS, check_vma=False)
    return jax.tree.map(lambda result: result[: len(rows)], divided(evened, *common))


def shared(
    function: Callable[..., _Tree],
    results: Callable[[_Tree], _Tree] = whole,
    compiler: Callable[..., Any] = jit,
    **options: Any,
) -> Callable[..., _Tree]:
    """`hardware.jit` on all devices. Every process must make the same calls in the same order.

    `results=by_rows` saves gathering what only another `shared` kernel will read.
    """

    @functools.wraps(function)
    def placed(*args: Any, **kwargs: Any) -> _Tree:
        return results(function(*args, **kwargs))

    kernel = compiler(placed, **options)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> _Tree:
        if jax.device_count() == 1 or is_traced(args, kwargs):
            return kernel(*args, **kwargs)
        with _LAUNCH, jax.set_mesh(_mesh()):
            outcome = kernel(*args, **kwargs)
            # Simulated devices share one pool of threads, which collectives queued up can exhaust.
            return jax.block_until_ready(outcome) if on_cpu() else outcome

    return call


def rowwise(function: Callable[..., jax.Array], **options: Any) -> Callable[..., jax.Array]:
    """`hardware.jit` of `function(weights, rows, **static)`, where no row depends on another.

    Each of this process's devices runs it on an equal part of the rows, and any thread may call it.
    """

    @functools.wraps(function)
    def on_each_device(weights: Any, rows: jax.Array, **static: Any) -> jax.Array:
        return jax.shard_map(
            functools.partial(function, **static),
            mesh=_mesh(local=True),
            in_specs=(_WHOLE, _ROWS),
            out_specs=_ROWS,
        )(weights, rows)

    alone, together = jit(function, **options), jit(on_each_device, **options)

    @functools.wraps(function)
    def call(weights: Any, rows: Any, **static: Any) -> jax.Array:
        if jax.local_device_count() == 1:
            return alone(weights, rows, **static)
        parts = jax.device_put(rows, NamedSharding(_mesh(local=True), _ROWS))
        return together(weights, parts, **static)

    return call


def put(tree: Any, local: bool = False) -> Any:
    """Host arrays, copied once to every device, or every `local` one, instead of at each call."""
    if (jax.local_device_count() if local else jax.device_count()) == 1:
        return jax.device_put(tree)
    everywhere = NamedSharding(_mesh(local), _WHOLE)

    def copies(array: Any) -> jax.Array:
        if isinstance(array, jax.Array) and array.sharding == everywhere:
            return array
        array = np.asarray(array)
        # Unlike `device_put`, this does not gather every process's array to compare them.
        return jax.make_array_from_callback(array.shape, everywhere, array.__getitem__)

    return jax.tree.map(copies, tree)
