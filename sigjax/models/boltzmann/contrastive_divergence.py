"""Training an RBM: the CD-k and persistent CD gradients, and one epoch of them through Optax."""

import dataclasses
import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from jax import lax
from jaxtyping import Array, Float, Int, UInt32

from sigjax.kernels.hardware import jit
from sigjax.models.boltzmann.epochs import at_rest, take_batch
from sigjax.models.boltzmann.rbm import RBM, ChainKeys, Visible


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Rule:
    """How the weights move. The rates are traced, so a search over them compiles once.

    A momentum or decay of None costs nothing. `persistent` keeps the chains between batches.
    """

    learning_rate: float
    momentum: float | None
    weight_decay: float | None
    persistent: bool = dataclasses.field(metadata={"static": True})

    def optimiser(self) -> optax.GradientTransformation:
        descent = optax.sgd(self.learning_rate, self.momentum)
        if self.weight_decay is None:
            return descent
        decay = optax.add_decayed_weights(
            self.weight_decay, mask=lambda tree: jax.tree.map(lambda leaf: leaf.ndim == 2, tree)
        )
        return optax.chain(decay, descent)


class Training(NamedTuple):
    """Everything that one epoch hands to the next."""

    parameters: nnx.State
    optimiser: optax.OptState
    chains: Float[Array, "batch hidden"]  # the persistent chains' hidden means


def initial_rbm(data: np.ndarray, hidden: int, gaussian: bool, rng: np.random.Generator) -> RBM:
    """Small random weights, and visible biases that already give each unit its mean."""
    means = data.mean(axis=0, dtype=np.float32)
    if not gaussian:
        smoothed = (means * len(data) + 0.5) / (len(data) + 1)
        means = np.log(smoothed / (1 - smoothed))
    weights = rng.standard_normal((hidden, data.shape[1]), np.float32) * np.float32(0.01)
    return RBM(weights, means, np.zeros(hidden, np.float32), gaussian)


def start_training(rbm: RBM, rule: Rule, batch_size: int) -> Training:
    """The state before the first epoch."""
    chains = np.full((batch_size, *rbm.hidden_bias.shape), 0.5, np.float32)
    return Training(*at_rest(nnx.state(rbm), rule.optimiser()), jax.device_put(chains))


def gradient(
    rbm: RBM,
    keys: ChainKeys,
    batch: Visible,
    shares: Float[Array, " rows"],
    chains: Float[Array, "rows hidden"] | None = None,
) -> tuple[nnx.State, Float[Array, "rows hidden"]]:
    """An estimate of the gradient of -log likelihood, and the hidden means where the chains end.

    Args:
        keys: Their number is the k of CD-k.
        shares: Each row's weight. They sum to 1, and padding has 0.
        chains: Where the chains start. By default they start at the batch, which is CD-k.
    """
    hidden = rbm.hidden_means(batch)
    model_visible, model_hidden = rbm.gibbs(keys, hidden if chains is None else chains)

    # Both phases go through one product, so the gradient of the weights is written once.
    signed = jnp.concatenate([-shares, shares])
    visible = jnp.concatenate([batch, model_visible])
    weighted = jnp.concatenate([hidden, model_hidden]) * signed[:, None]
    weights = jnp.matmul(lax.optimization_barrier(weighted.T), visible, precision="highest")
    visible_bias = jnp.matmul(signed, visible, precision="highest")
    return nnx.state(RBM(weights, visible_bias, weighted.sum(axis=0))), model_hidden


@functools.partial(jit, static_argnames="graph", donate_argnames="training")
def train_epoch(
    graph: nnx.GraphDef,
    rule: Rule,
    training: Training,
    keys: UInt32[Array, "batches k 2 2"],
    data: Array,
    batches: Int[Array, "batches rows"],
) -> Training:
    """One pass over `data`. The arrays of `training` are reused, and cannot be read afterwards."""
    optimiser = rule.optimiser()

    def step(state: Training, inputs: tuple[Array, Array]) -> tuple[Training, None]:
        chain_keys, rows = inputs
        rbm = nnx.merge(graph, state.parameters)
        chains = state.chains if rule.persistent else None
        slopes, chains = gradient(rbm, chain_keys, *take_batch(data, rows), chains)
        updates, optimiser_state = optimiser.update(slopes, state.optimiser, state.parameters)
        parameters = optax.apply_updates(state.parameters, updates)
        return Training(parameters, optimiser_state, chains), None

    return lax.scan(step, training, (keys, batches))[0]
