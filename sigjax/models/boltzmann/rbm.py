"""The restricted Boltzmann machine and inference in it.

With binary visible units the energy is -hWv - c.v - b.h. With Gaussian ones, of variance 1, the
term -c.v becomes |v - c|^2 / 2.
"""

import jax
import jax.numpy as jnp
from flax import nnx
from jax import lax
from jax.typing import ArrayLike
from jaxtyping import Array, Float, UInt32

from sigjax.kernels.coin_flips import flip_coins

Visible = Float[Array, "rows visible"]
Hidden = Float[Array, "rows hidden"]
ChainKeys = UInt32[Array, "steps 2 2"]  # for each step, a key for either layer


class RBM(nnx.Module):
    """Binary hidden units over binary or Gaussian visible ones.

    The weights are (hidden, visible). On a CPU that is the layout in which no product of a
    training step has to transpose them.
    """

    def __init__(
        self,
        weights: ArrayLike,
        visible_bias: ArrayLike,
        hidden_bias: ArrayLike,
        gaussian: bool = False,
    ) -> None:
        self.weights: nnx.Param = nnx.Param(weights)
        self.visible_bias: nnx.Param = nnx.Param(visible_bias)
        self.hidden_bias: nnx.Param = nnx.Param(hidden_bias)
        self.gaussian = gaussian

    def hidden_input(self, visible: Visible) -> Hidden:
        """The log-odds of each hidden unit."""
        product = jnp.einsum("hv,rv->hr", self.weights[...], visible, precision="highest")
        # Without the barrier XLA swaps the operands, and repacks all the weights at each call.
        return lax.optimization_barrier(product).T + self.hidden_bias[...][None]

    def hidden_means(self, visible: Visible) -> Hidden:
        """P(h = 1 | v)."""
        return jax.nn.sigmoid(self.hidden_input(visible))

    def visible_means(self, hidden: Hidden) -> Visible:
        """E[v | h]."""
        product = jnp.matmul(hidden, self.weights[...], precision="highest")
        total = product + self.visible_bias[...][None]
        return total if self.gaussian else jax.nn.sigmoid(total)

    def gibbs(self, keys: ChainKeys, hidden_means: Hidden) -> tuple[Visible, Hidden]:
        """Block Gibbs sampling from these hidden means: the last visible states and their means."""

        def step(state: tuple[Visible, Hidden], pair: Array) -> tuple[tuple[Visible, Hidden], None]:
            means = self.visible_means(flip_coins(pair[0], state[1]))
            if self.gaussian:
                visible = means + jax.random.normal(pair[1], means.shape, means.dtype)
            else:
                visible = flip_coins(pair[1], means)
            return (visible, self.hidden_means(visible)), None

        unused = jnp.zeros((len(hidden_means), *self.visible_bias.shape), hidden_means.dtype)
        return lax.scan(step, (unused, hidden_means), keys, unroll=len(keys) == 1)[0]

    def reconstruct(self, visible: Visible) -> Visible:
        """One pass up and down with means in place of samples."""
        return self.visible_means(self.hidden_means(visible))

    def free_energy(self, visible: Visible) -> Float[Array, " rows"]:
        """-log of the sum of exp(-energy) over all hidden states."""
        bias = self.visible_bias[...][None]
        own = jnp.square(visible - bias) / 2 if self.gaussian else -visible * bias
        return own.sum(axis=1) - jax.nn.softplus(self.hidden_input(visible)).sum(axis=1)

    def pseudo_likelihood(self, visible: Visible, units: Array) -> Float[Array, " rows"]:
        """The sum of log P(v_i | the rest) over binary units, estimated from those in `units`.

        Flipping a unit moves the hidden input by one column of the weights, so each costs a
        vector and not a product. With every unit listed the result is exact.
        """
        inputs = self.hidden_input(visible)

        def log_chance(unit: Array) -> Array:
            change = 1 - 2 * visible[:, unit]
            flipped = inputs + change[:, None] * self.weights[:, unit][None]
            gain = (jax.nn.softplus(flipped) - jax.nn.softplus(inputs)).sum(axis=1)
            return -jax.nn.softplus(gain + change * self.visible_bias[unit])

        return visible.shape[1] * jax.vmap(log_chance)(units).mean(axis=0)
