"""A small network that judges what is left of a vector once the references have explained it.

Distances say how much is left. The critic sees which way it points, and for what kind of writer,
and is trained to correct the distance's verdict. It is written once, for NumPy and for JAX.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

NOISE = 0.1  # variance that no reference explains, in views whose vectors have a length near 1
PLANE = 10.0  # added to dot products, it measures from the references' plane, and not the origin
FEWEST_WRITERS = 100  # with forgeries; on fewer it would learn them by heart

_HIDDEN, _STEPS, _WRITERS, _ASKED, _DROPOUT = 128, 600, 32, 4, 0.4
_DISTANCE_WEIGHT, _SPREAD_WEIGHT, _WRITER_WEIGHT = 8.0, 2.4, 0.45


class Critic(NamedTuple):
    residual_weights: Any  # (d, hidden)
    writer_weights: Any  # (d, hidden)
    biases: Any  # (hidden,)
    readout: Any  # (hidden,)

    def __call__(self, questioned: np.ndarray, references: np.ndarray) -> np.ndarray:
        """(q,) verdicts; higher is more genuine."""
        residuals, _ = _explain(questioned, references, np)
        return _verdicts(self, residuals, references.mean(axis=0), (1, 1, 1), np)


def _explain(questioned: Any, references: Any, xp: Any) -> tuple[Any, Any]:
    """What ridge regression on the references leaves over, and their mean log spread."""
    gram = references @ references.T + PLANE
    identity = xp.eye(len(gram), dtype=gram.dtype)
    inverse = xp.linalg.inv(gram + xp.maximum(NOISE, 1e-6 * gram.trace()) * identity)
    residuals = questioned - (questioned @ references.T + PLANE) @ inverse @ references
    return residuals, -xp.log(xp.diagonal(inverse)).mean()


def _verdicts(critic: Critic, residuals: Any, centre: Any, keep: Sequence[Any], xp: Any) -> Any:
    def standard(vectors: Any) -> Any:
        return vectors / xp.sqrt(xp.mean(vectors**2, axis=-1, keepdims=True) + 1e-20)

    writer = _WRITER_WEIGHT * (standard(centre) * keep[1]) @ critic.writer_weights + critic.biases
    hidden = (standard(residuals) * keep[0]) @ critic.residual_weights + writer
    return (xp.maximum(hidden, 0) * keep[2]) @ critic.readout


def fit_critic(
    vectors: np.ndarray, genuine: Sequence[np.ndarray], forged: Sequence[np.ndarray]
) -> Critic:
    """Train on fresh draws of references, from each writer's genuine and forged rows."""
    import jax
    import jax.numpy as jnp
    import optax

    from sigjax.kernels.hardware import jit

    rng, width = np.random.default_rng(0), vectors.shape[1]
    writers = [(own, theirs) for own, theirs in zip(genuine, forged, strict=True) if len(theirs)]
    count = max(1, min(12, int(np.median([len(own) for own, _ in writers])) // 2))
    writers = [(own, theirs) for own, theirs in writers if len(own) > count]
    optimiser = optax.adamw(optax.cosine_onecycle_schedule(_STEPS, 1e-3), weight_decay=0.3)
    labels = np.float32(np.arange(2 * _ASKED) < _ASKED)

    def claim(critic: Critic, block: jax.Array, keep: Sequence[jax.Array]) -> Any:
        residuals, spread = _explain(block[count:], block[:count], jnp)
        distances = jnp.log(jnp.linalg.norm(residuals, axis=1) + 1e-6)
        so_far = _SPREAD_WEIGHT * spread - _DISTANCE_WEIGHT * distances
        return _verdicts(critic, residuals, block[:count].mean(axis=0), keep, jnp), so_far

    def loss(critic: Critic, blocks: jax.Array, keep: Sequence[jax.Array]) -> jax.Array:
        verdicts, so_far = jax.vmap(claim, (None, 0, 0))(critic, blocks, keep)
        return optax.sigmoid_binary_cross_entropy(verdicts + so_far - so_far.mean(), labels).mean()

    @jit
    def step(critic: Critic, state: Any, blocks: jax.Array, keep: Sequence[jax.Array]) -> Any:
        with jax.default_matmul_precision("highest"):
            updates, state = optimiser.update(jax.grad(loss)(critic, blocks, keep), state, critic)
        return optax.apply_updates(critic, updates), state

    def rows(own: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        order = rng.permutation(own)
        return np.r_[order[:count], np.resize(order[count:], _ASKED), rng.choice(theirs, _ASKED)]

    shapes = (width, _HIDDEN), (width, _HIDDEN), (_HIDDEN,), (_HIDDEN,)
    critic = Critic(*(np.float32(rng.uniform(-1, 1, s) / np.sqrt(s[0])) for s in shapes))
    state = optimiser.init(critic)
    for _ in range(_STEPS):
        batch = np.array([rows(*writers[i]) for i in rng.integers(len(writers), size=_WRITERS)])
        keep = [
            (rng.random((_WRITERS, size), np.float32) > _DROPOUT) / np.float32(1 - _DROPOUT)
            for size in (width, width, _HIDDEN)
        ]
        critic, state = step(critic, state, vectors[batch], keep)
    return Critic(*jax.device_get(critic))
