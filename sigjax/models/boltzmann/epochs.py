"""Epochs of shuffled batches, which a checkpoint resumes with an unbroken run's result."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int

from sigjax.errors import InputError
from sigjax.models import checkpoint

State = TypeVar("State")
Record = dict[str, float]

_KIND, _VERSION = "epochs", 1


class Checkpoints(NamedTuple):
    """Where to save and how often. `run` holds whatever must be the same to go on from there."""

    folder: Path
    every: int | None  # epochs; None saves by time
    run: dict[str, Any]


def shuffled_batches(rows: int, batch_size: int, rng: np.random.Generator) -> np.ndarray:
    """(batches, batch_size) row numbers in a random order. -1 fills up the last batch."""
    order = np.append(rng.permutation(rows), np.full(-rows % batch_size, -1))
    return order.reshape(-1, batch_size).astype(np.int32)


def take_batch(data: Array, rows: Int[Array, " rows"]) -> tuple[Array, Float[Array, " rows"]]:
    """One row of `shuffled_batches` as float32 data, and each row's share of the batch."""
    present = (rows >= 0).astype(jnp.float32)
    return data[rows].astype(jnp.float32), present / present.sum()


def at_rest(
    parameters: State, optimiser: optax.GradientTransformation
) -> tuple[State, optax.OptState]:
    """The parameters and an optimiser state of zeros on the device, with nothing compiled."""
    shapes = jax.eval_shape(optimiser.init, parameters)
    zeros = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)
    return jax.device_put((parameters, zeros), may_alias=False)


def run_epochs(
    state: State,
    advance: Callable[[State, np.random.Generator], tuple[State, Record]],
    epochs: int,
    seed: int,
    checkpoints: Checkpoints | None = None,
    progress: Callable[[int], None] | None = None,
) -> tuple[State, list[Record]]:
    """Call `advance` once an epoch, and return the last state and each epoch's record.

    An epoch's random numbers depend on the seed and its own number alone. A checkpoint brings its
    seed with it, and may be of a shorter run, which is then extended.
    """
    history: list[Record] = []
    stored = checkpoint.Progress(checkpoints.folder if checkpoints else None, _KIND, _VERSION)
    if checkpoints and (last := stored.load()):
        leaves, saved = last
        _require_same_run(saved, checkpoints, epochs)
        restored = jax.device_put([leaves[str(number)] for number in range(len(leaves))])
        state = jax.tree.unflatten(jax.tree.structure(state), restored)
        seed, history = saved["seed"], saved["history"]
    if progress:
        progress(len(history))
    for epoch in range(len(history) + 1, epochs + 1):
        state, record = advance(state, np.random.default_rng([seed, epoch]))
        history.append({"epoch": epoch, **record})
        every = checkpoints and checkpoints.every
        if checkpoints and (epoch == epochs or (epoch % every == 0 if every else stored.is_due())):
            # A copy, because a view would keep the next epoch from reusing these buffers.
            leaves = {str(n): np.array(leaf) for n, leaf in enumerate(jax.tree.leaves(state))}
            saved = {"run": checkpoints.run, "seed": seed, "history": history}
            stored.save(leaves, saved, epoch == epochs)
        if progress:
            jax.block_until_ready(state)
            progress(1)
    return state, history


def _require_same_run(saved: dict[str, Any], checkpoints: Checkpoints, epochs: int) -> None:
    changed = [name for name, value in checkpoints.run.items() if saved["run"].get(name) != value]
    if changed:
        raise InputError(
            f"{checkpoints.folder}: holds training that differs in {', '.join(changed)}; "
            "choose another folder"
        )
    if len(saved["history"]) > epochs:
        raise InputError(
            f"{checkpoints.folder}: holds {len(saved['history'])} epochs of training, "
            f"and only {epochs} were asked for"
        )
