"""SigNet's forward pass, rearranged for speed. `models.networks` has the plain form, to train."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt8

from sigjax.kernels.devices import put, rowwise
from sigjax.kernels.networks.winograd import convolve, transform_filters

NORM_EPSILON = 1e-5
INPUT_SHAPE = (150, 220)
KERNEL_SHAPES = {
    "conv1": (11, 11, 1, 96),
    "conv2": (5, 5, 96, 256),
    "conv3": (3, 3, 256, 384),
    "conv4": (3, 3, 384, 384),
    "conv5": (3, 3, 384, 256),
    "fc1": (3840, 2048),
    "fc2": (2048, 2048),
}


class Layer(NamedTuple):
    """A layer with its batch normalisation folded in."""

    kernel: Array
    bias: Array


def fold(weights: dict) -> tuple[Layer, ...]:
    """The state of an NNX `SigNet`, as nested arrays, in the form that `forward` takes."""
    layers = []
    for name in KERNEL_SHAPES:
        norm = weights[name]["norm"]
        gain = norm["scale"] / np.sqrt(norm["var"] + np.float32(NORM_EPSILON))
        kernel = weights[name]["layer"]["kernel"] * gain
        if kernel.ndim == 4 and name != "conv1":
            kernel = transform_filters(kernel)
        layers.append(put(Layer(kernel, norm["bias"] - norm["mean"] * gain), local=True))
    return tuple(layers)


@rowwise
def forward(layers: tuple[Layer, ...], images: UInt8[Array, "n 150 220"]) -> Float[Array, "n 2048"]:
    """Features of preprocessed signatures."""
    conv1, conv2, conv3, conv4, conv5, *dense = layers

    def finish(x: Array, layer: Layer) -> Array:
        # Adding and ReLU keep the order of values, so they can follow the pool, on fewer values.
        return jax.nn.relu(x + layer.bias)

    def early_layers(group: Array) -> Array:
        x = jax.lax.conv_general_dilated(
            group[..., None].astype(jnp.float32) / 255,
            conv1.kernel,
            window_strides=(4, 4),
            padding="VALID",
            dimension_numbers=("NHWC", "HWIO", "NHWC"),  # the one order that a CPU does quickly
            precision="highest",
        ).transpose(1, 2, 0, 3)
        return finish(_pool(convolve(finish(_pool(x), conv1), conv2.kernel)), conv2)

    # The early maps are large and their filters small, so they go a few images at a time.
    groups = images.reshape(-1, np.gcd(len(images), 4), *INPUT_SHAPE)
    x = jax.lax.map(early_layers, groups).transpose(1, 2, 0, 3, 4).reshape(8, 12, len(images), -1)
    for layer in (conv3, conv4):
        x = finish(convolve(x, layer.kernel), layer)
    x = finish(_pool(convolve(x, conv5.kernel)), conv5)
    x = x.transpose(2, 3, 0, 1).reshape(len(images), -1)
    for layer in dense:
        x = finish(jnp.matmul(x, layer.kernel, precision="highest"), layer)
    return x


def _pool(x: Array) -> Array:
    """The maximum of 3 x 3 windows at stride 2 over the first two axes."""
    rows, columns = (2 * ((length - 1) // 2) for length in x.shape[:2])
    windows = [x[i : i + rows - 1 : 2, j : j + columns - 1 : 2] for i in range(3) for j in range(3)]
    largest = windows[0]
    for window in windows[1:]:
        largest = jnp.maximum(largest, window)
    return largest
