"""Training a signature network an epoch at a time, so that it can stop and resume."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx

from sigjax.kernels.devices import by_rows, put, shared
from sigjax.models.networks.objectives import OBJECTIVES


class Recipe(NamedTuple):
    """Everything but the data that decides the trained weights."""

    network: str
    epochs: int
    batch_size: int
    learning_rate: float
    seed: int


class _State(NamedTuple):
    weights: dict
    statistics: dict  # batch normalisation's
    optimiser: optax.OptState


class NetworkTrainer:
    """One training run. Its random draws follow from the seed, the epoch and the step alone.

    Args:
        recipe: The settings.
        images: (n, h, w) uint8, ink bright on 0. They go to the device once.
        writers: (n,) numbers from 0.
        forged: (n,) bool.
    """

    def __init__(
        self, recipe: Recipe, images: np.ndarray, writers: np.ndarray, forged: np.ndarray
    ) -> None:
        self.recipe = recipe
        self._data = put((images, writers.astype(np.int32), forged))
        self._batch_size = min(recipe.batch_size, len(images))
        self._batches = len(images) // self._batch_size
        self._start, self._step = _compiled(
            recipe.network,
            int(writers.max()) + 1,
            recipe.learning_rate,
            self._batches * recipe.epochs,
        )
        # XLA's own generator compiles several times faster than the default one.
        self._start_key, self._step_key = jax.random.split(jax.random.key(recipe.seed, impl="rbg"))
        self._state = self._start(self._start_key)

    def run_epoch(self, epoch: int) -> tuple[float, float]:
        """One pass over the shuffled images. Returns the mean loss and accuracy."""
        order = np.random.default_rng([self.recipe.seed, epoch]).permutation(len(self._data[0]))
        batches = order[: self._batches * self._batch_size].reshape(self._batches, -1)
        measures = []
        for step, rows in enumerate(batches.astype(np.int32), epoch * self._batches):
            self._state, measured = self._step(self._state, self._step_key, step, rows, self._data)
            measures.append(measured)
        loss, accuracy = np.array(jax.device_get(measures), np.float64).mean(axis=0)
        return float(loss), float(accuracy)

    def network_arrays(self) -> dict:
        """The network without its output layers, as nested NumPy arrays."""
        parts = (self._state.weights["network"], self._state.statistics["network"])
        return jax.tree.map(np.array, nnx.to_pure_dict(nnx.merge_state(*map(nnx.State, parts))))

    def snapshot(self) -> dict[str, np.ndarray]:
        """All that `restore` needs, the optimiser's state included."""
        return {str(i): np.array(leaf) for i, leaf in enumerate(jax.tree.leaves(self._state))}

    def restore(self, snapshot: dict[str, np.ndarray]) -> None:
        leaves = put([np.array(snapshot[str(i)]) for i in range(len(snapshot))])
        self._state = jax.tree.unflatten(jax.tree.structure(self._state), leaves)


@functools.lru_cache(maxsize=4)
def _compiled(network: str, writers: int, rate: float, steps: int) -> tuple[Any, Any]:
    """Jitted functions that make the first state, and that take one step."""
    objective = OBJECTIVES[network]
    optimiser = objective.optimiser(rate, steps)
    graph = nnx.graphdef(nnx.eval_shape(lambda: objective(writers, nnx.Rngs(0))))

    def arrays(module: nnx.Module, kind: type) -> dict:
        return nnx.to_pure_dict(nnx.state(module, kind))

    def start(key: jax.Array) -> _State:
        module = objective(writers, nnx.Rngs(key))
        weights = arrays(module, nnx.Param)
        return _State(weights, arrays(module, nnx.BatchStat), optimiser.init(weights))

    def step(
        state: _State, key: jax.Array, number: int, rows: jax.Array, data: tuple[jax.Array, ...]
    ) -> tuple[_State, jax.Array]:
        images, labels, forged = by_rows([column[by_rows(rows)] for column in data])
        key = jax.random.fold_in(key, number)

        def loss_of(weights: dict) -> tuple[jax.Array, tuple[jax.Array, dict]]:
            module = nnx.merge(graph, weights, state.statistics)
            loss, accuracy = module(key, images.astype(jnp.float32) / 255, labels, forged)
            return loss, (jnp.stack([loss, accuracy]), arrays(module, nnx.BatchStat))

        gradients, (measured, statistics) = jax.grad(loss_of, has_aux=True)(state.weights)
        updates, memory = optimiser.update(gradients, state.optimiser, state.weights)
        return _State(optax.apply_updates(state.weights, updates), statistics, memory), measured

    # Unlike the other kernels, these run long enough to repay a GPU's autotuning.
    return shared(start, compiler=jax.jit), shared(step, compiler=jax.jit, donate_argnums=0)
