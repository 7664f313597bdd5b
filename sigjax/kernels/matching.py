"""Matching two sets of described points: each takes the likest partner near its own place.

It is written once, for `xp` as NumPy or as `jax.numpy`. On a CPU, NumPy is the quicker, and checks
a signature in less time than JAX takes to import.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

MAX_POINTS = 256  # a partner's number travels in the eight lowest bits of its cost
STACK = 8  # the most references at once: one compiled shape, and little padding

# What a shift of one standard deviation costs, along the baseline and across it, in the unit of
# 1 - cosine. It grows with the square, and lets a letter move by about its own width.
SHIFT_COSTS = (0.4, 0.056)


class Points(NamedTuple):
    looks: Any  # (..., points, width) integers: only their direction counts
    places: Any  # (..., points, 2) float32


class Matches(NamedTuple):
    """Row 0 is for the questioned points, and row 1 for the reference's."""

    distances: Any  # (..., 2, points): the root of 1 - cosine
    partners: Any  # (..., 2, points)


class _Factor(NamedTuple):
    """Unit looks, and one side of a product that gives 2 - cosine + squared shift for all pairs."""

    looks: Any
    rows: Any


def matcher(references: list[Points], jitted: bool | None = None) -> Callable[[Points], Matches]:
    """A function that matches one signature with each of up to `STACK` references.

    Unless `jitted` says otherwise, it uses JAX in a program that has JAX on an accelerator.
    """
    if len(references[0].places) > MAX_POINTS:
        raise ValueError(f"at most {MAX_POINTS} points can be matched")
    if jitted is None:
        jax = sys.modules.get("jax")
        jitted = jax is not None and jax.default_backend() != "cpu"
    return _in_jax(references) if jitted else _in_numpy(references)


def _in_numpy(references: list[Points]) -> Callable[[Points], Matches]:
    factors = [_right(points, np) for points in references]

    def match(questioned: Points) -> Matches:
        left = _left(questioned, np)
        found = [_match(left, right, np) for right in factors]  # one pair's costs fit the cache
        return Matches(*map(np.stack, zip(*found, strict=True)))

    return match


def _in_jax(references: list[Points]) -> Callable[[Points], Matches]:
    import jax

    padded = references + references[:1] * (STACK - len(references))
    stack = jax.device_put(Points(*map(np.stack, zip(*padded, strict=True))))

    def match(questioned: Points) -> Matches:
        found = jax.device_get(_kernel()(questioned, stack))
        return Matches(*(part[: len(references)] for part in found))

    return match


@functools.cache
def _kernel() -> Callable[[Points, Points], Matches]:
    import jax
    import jax.numpy as jnp

    from sigjax.kernels.hardware import jit

    def match_stack(questioned: Points, references: Points) -> Matches:
        with jax.default_matmul_precision("highest"):
            left = _left(questioned, jnp)
            return jax.vmap(lambda one: _match(left, _right(one, jnp), jnp))(references)

    return jit(match_stack)


def _match(asked: _Factor, known: _Factor, xp: Any) -> Matches:
    """Every point's partner in the other signature. Both have the same number of points."""
    # The costs are positive, so their bits sort as they do. With a number in the lowest, a plain
    # minimum is an `argmin` to 15 bits, which a CPU does far faster.
    low_bits = MAX_POINTS - 1
    costs = (asked.rows @ known.rows.T).view(np.int32) & ~low_bits
    numbers = xp.arange(len(costs), dtype=np.int32)
    forward = (costs | numbers[None]).min(axis=1) & low_bits
    backward = (costs | numbers[:, None]).min(axis=0) & low_bits
    gaps = asked.looks - known.looks[forward], known.looks - asked.looks[backward]
    squares = xp.stack([xp.vecdot(gap, gap) for gap in gaps])
    return Matches(xp.sqrt(squares / 2), xp.stack([forward, backward]))


def _left(points: Points, xp: Any) -> _Factor:
    looks, places, squares = _scaled(points, xp)
    return _Factor(looks, xp.hstack([-looks, -2 * places, xp.ones_like(squares), 2 + squares]))


def _right(points: Points, xp: Any) -> _Factor:
    looks, places, squares = _scaled(points, xp)
    return _Factor(looks, xp.hstack([looks, places, squares, xp.ones_like(squares)]))


def _scaled(points: Points, xp: Any) -> tuple[Any, Any, Any]:
    looks = points.looks.astype(np.float32)
    lengths = xp.sqrt(xp.vecdot(looks, looks))[:, None]
    places = points.places * np.sqrt(np.array([SHIFT_COSTS], np.float32))
    return looks / xp.maximum(lengths, 1), places, (places**2).sum(axis=1, keepdims=True)
