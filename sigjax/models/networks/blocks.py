"""The layer that both signature networks are made of."""

import jax
from flax import nnx

from sigjax.kernels.networks.signet import NORM_EPSILON


class Block(nnx.Module):
    """A convolution or dense layer without a bias, then batch normalisation, then ReLU."""

    def __init__(self, layer: nnx.Conv | nnx.Linear, rngs: nnx.Rngs) -> None:
        self.layer = layer
        self.norm = nnx.BatchNorm(
            layer.out_features,
            use_running_average=True,
            momentum=0.9,
            epsilon=NORM_EPSILON,
            rngs=rngs,
        )

    def __call__(self, x: jax.Array, *, training: bool | None) -> jax.Array:
        return nnx.relu(self.norm(self.layer(x), use_running_average=frozen(training)))


def frozen(training: bool | None) -> bool | None:
    """Whether normalisation uses its stored statistics. None leaves that to `train` and `eval`."""
    return None if training is None else not training


def conv_block(
    inputs: int, outputs: int, size: int, stride: int, padding: int, rngs: nnx.Rngs
) -> Block:
    layer = nnx.Conv(
        inputs, outputs, (size, size), stride, padding=padding, use_bias=False, rngs=rngs
    )
    return Block(layer, rngs)


def dense_block(inputs: int, outputs: int, rngs: nnx.Rngs) -> Block:
    return Block(nnx.Linear(inputs, outputs, use_bias=False, rngs=rngs), rngs)
