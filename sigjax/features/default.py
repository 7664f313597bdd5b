"""The default extractor: which stroke patterns occur where, and how heavily they are written.

A grid of histograms changes when a letter moves into the next cell. Here each value belongs to a
random pattern with a home on the page, which finds its own best point nearby. The distance between
two vectors then behaves much like matching the signatures point by point.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sigjax.data.cores import in_threads
from sigjax.features.extractor import Extractor
from sigjax.features.ink import find_ink
from sigjax.features.strokes import WIDTH, Strokes, describe_strokes
from sigjax.kernels.patterns import pool_patterns, stack_pooler

SHAPES, PRESSURES, PEN_WIDTHS = 1600, 384, 64
_FEWEST_FOR_JAX = 16  # which is the quicker only once it is imported and has compiled


class DefaultExtractor(Extractor):
    """2,048 values. It needs no training, and is blind to tone, margins and resolution."""

    name = "strokes"
    version = "1"

    def prepare(self, image: np.ndarray) -> np.ndarray:
        return _as_rows(describe_strokes(find_ink(image)))

    def transform(self, prepared: Sequence[np.ndarray]) -> np.ndarray:
        if len(prepared) < _FEWEST_FOR_JAX:
            return np.array(in_threads(_vector, prepared))
        from sigjax.features.batches import in_padded_batches

        pool = functools.partial(_vectors, pool=stack_pooler(), patterns=_patterns_on_device())
        return in_padded_batches(pool, prepared)


def stroke_vector(strokes: Strokes) -> np.ndarray:
    """The default extractor's vector for strokes that are already described."""
    return _vector(_as_rows(strokes))


def _as_rows(strokes: Strokes) -> np.ndarray:
    """For each point, what the patterns multiply, and then the pen's width."""
    places, ones = strokes.places, np.ones_like(strokes.pressure)
    columns = strokes.descriptors, strokes.pressure, places, places**2, ones
    return np.column_stack([*columns, strokes.pen_width * ones])


def _vector(rows: np.ndarray) -> np.ndarray:
    return _vectors(rows, pool_patterns, _patterns())


def _vectors(rows: np.ndarray, pool: Callable[..., Any], patterns: Sequence[Any]) -> np.ndarray:
    """From the rows of one signature or of a stack, whichever `pool` takes."""
    pooled = pool(rows[..., :-1], rows[..., WIDTH], *patterns)
    # Waves, so that another pen costs a bounded amount.
    phases = rows[..., :1, -1] * np.linspace(1, 5, PEN_WIDTHS) + 2.4 * np.arange(PEN_WIDTHS)
    return np.hstack([pooled, np.cos(phases)], dtype=np.float32)


@functools.cache
def _patterns_on_device() -> Sequence[Any]:
    import jax

    return jax.device_put(_patterns())


@functools.cache
def _patterns() -> tuple[np.ndarray, np.ndarray]:
    random = np.random.RandomState(0)  # its stream is frozen across NumPy releases

    def bank(count: int, pressure: float, shift_costs: tuple[float, float]) -> np.ndarray:
        """Columns whose product with a point is its likeness less its squared way from home."""
        looks = random.standard_normal((WIDTH, count))
        looks -= looks.mean(axis=0)
        looks /= np.linalg.norm(looks, axis=0)
        heaviness = pressure * random.choice([-1, 1], count)
        homes = random.uniform(-1.5, 1.5, (2, count))
        costs = np.tile(np.array(shift_costs)[:, None], count)
        rows = [looks, heaviness, 2 * costs * homes, -costs, -(costs * homes**2).sum(axis=0)]
        return np.vstack(rows, dtype=np.float32)

    sought = bank(SHAPES, 0.01, (0.025, 0.01))
    regions = 20 * bank(PRESSURES, 0, (0.03, 0.015))
    return sought, regions
