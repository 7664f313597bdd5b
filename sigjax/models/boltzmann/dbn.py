"""The deep belief network: a stack of RBMs, and its supervised fine-tuning."""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import optax
from flax import nnx
from jax import lax
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Int, UInt32

from sigjax.kernels.coin_flips import flip_coins
from sigjax.kernels.hardware import jit
from sigjax.models.boltzmann.epochs import take_batch
from sigjax.models.boltzmann.rbm import RBM, ChainKeys, Hidden, Visible


class DBN(nnx.Module):
    """RBMs from the bottom up, each of which models the hidden means of the one below."""

    def __init__(self, layers: Sequence[RBM]) -> None:
        self.layers = nnx.List(layers)

    def features(self, visible: Visible) -> Hidden:
        """The means of the top layer."""
        for layer in self.layers:
            visible = layer.hidden_means(visible)
        return visible

    def reconstruct(self, visible: Visible) -> Visible:
        """One pass to the top and back, with means in place of samples."""
        state = self.features(visible)
        for layer in reversed(self.layers):
            state = layer.visible_means(state)
        return state

    def sample(
        self, chain_keys: ChainKeys, layer_keys: UInt32[Array, "layers 2"], start: Hidden
    ) -> Visible:
        """Gibbs sampling in the top RBM from `start`, then one draw down to the visible means."""
        state = self.layers[-1].gibbs(chain_keys, start)[1]
        for layer, key in zip(reversed(self.layers), layer_keys, strict=True):
            state = layer.visible_means(flip_coins(key, state))
        return state


class DBNClassifier(nnx.Module):
    """A softmax layer on top of a DBN."""

    def __init__(self, network: DBN, weights: ArrayLike, bias: ArrayLike) -> None:
        self.network = network
        self.weights: nnx.Param = nnx.Param(weights)
        self.bias: nnx.Param = nnx.Param(bias)

    def logits(self, visible: Visible) -> Float[Array, "rows classes"]:
        features = self.network.features(visible)
        return jnp.matmul(features, self.weights[...], precision="highest") + self.bias[...][None]


def fine_tuning_optimiser(rate: float) -> optax.GradientTransformation:
    """Adam, which also moves the units that pretraining left saturated."""
    return optax.adam(rate)


@functools.partial(jit, static_argnames="graph", donate_argnames="state")
def fine_tune_epoch(
    graph: nnx.GraphDef,
    rate: float,
    state: tuple[nnx.State, optax.OptState],
    data: Array,
    labels: Int[Array, " n"],
    batches: Int[Array, "batches rows"],
) -> tuple[tuple[nnx.State, optax.OptState], Float[Array, ""]]:
    """One pass of backpropagation through all layers, and its mean cross-entropy."""
    optimiser = fine_tuning_optimiser(rate)

    def loss(parameters: nnx.State, rows: Array) -> Array:
        batch, shares = take_batch(data, rows)
        logits = nnx.merge(graph, parameters).logits(batch)
        return jnp.sum(
            shares * optax.softmax_cross_entropy_with_integer_labels(logits, labels[rows])
        )

    def step(state: tuple[nnx.State, optax.OptState], rows: Array) -> tuple[tuple, Array]:
        value, slopes = jax.value_and_grad(loss)(state[0], rows)
        updates, optimiser_state = optimiser.update(slopes, state[1])
        return (optax.apply_updates(state[0], updates), optimiser_state), value

    state, losses = lax.scan(step, state, batches)
    return state, losses.mean()
