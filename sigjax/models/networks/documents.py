"""The detector and the separator as Flax modules, their losses, and their training step."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx

from sigjax.kernels.networks import documents as kernels

# Pairs of images and their targets. Each pair may have its own image size.
Batch = Sequence[tuple[Any, Any]]


class _DocumentNetwork(nnx.Module):
    shape: kernels.UNet

    def __init__(self, rngs: nnx.Rngs) -> None:
        def convolution(name: str, side: int, inputs: int, outputs: int) -> nnx.Conv:
            # With no normalisation, the layers that are added to another path must start small.
            gain = 2.0 if name.startswith("down") and "_" not in name else 0.1
            start = nnx.initializers.variance_scaling(gain, "fan_in", "uniform")
            return nnx.Conv(inputs, outputs, (side, side), kernel_init=start, rngs=rngs)

        sizes = self.shape.layers()
        self.layers = nnx.Dict({name: convolution(name, *sizes[name]) for name in sizes})

    def weights(self) -> dict[str, Any]:
        """Each layer's kernel and bias, as the forward passes take them."""
        return nnx.to_pure_dict(nnx.state(self, nnx.Param))["layers"]


class Detector(_DocumentNetwork):
    """Finds the boxes of signatures on a reduced page."""

    shape = kernels.DETECTOR

    def __call__(self, darkness: jax.Array) -> tuple[jax.Array, jax.Array]:
        """See `kernels.networks.documents.detect`."""
        return kernels.detect(self.weights(), darkness, jnp)

    def loss(self, darkness: jax.Array, targets: jax.Array) -> jax.Array:
        """Focal loss on the confidences and generalised IoU on the boxes, summed over images.

        `targets` is (n, h / 16, w / 16, 6): how central the cell is in a signature, its weight,
        and that signature's box.
        """
        logits, boxes = self(darkness)
        central, weight, true = targets[..., 0], targets[..., 1], targets[..., 2:]
        focus = jax.lax.stop_gradient(jnp.abs(central - jax.nn.sigmoid(logits))) + 0.02
        confidence = focus * optax.sigmoid_binary_cross_entropy(logits, central)
        shared = _area(
            jnp.maximum(boxes[..., :2], true[..., :2]), jnp.minimum(boxes, true)[..., 2:]
        )
        hull = _area(jnp.minimum(boxes[..., :2], true[..., :2]), jnp.maximum(boxes, true)[..., 2:])
        union = _area(boxes[..., :2], boxes[..., 2:]) + _area(true[..., :2], true[..., 2:]) - shared
        misfit = 2 - shared / union - union / hull
        return jnp.sum(weight * (confidence + 2 * central * misfit)) / 8


class Separator(_DocumentNetwork):
    """Tells, for each pixel around a signature, what share of its darkness is the pen's."""

    shape = kernels.SEPARATOR

    def __call__(self, darkness: jax.Array) -> jax.Array:
        """See `kernels.networks.documents.separate`."""
        return kernels.separate(self.weights(), darkness, jnp)

    def loss(self, darkness: jax.Array, targets: jax.Array) -> jax.Array:
        """Weighted divergence from the true share, summed over images.

        `targets` is (n, h, w, 2): the share, and the pixel's weight.
        """
        share, weight = targets[..., 0], targets[..., 1]
        least = jax.scipy.special.entr(share) + jax.scipy.special.entr(1 - share)
        divergence = optax.sigmoid_binary_cross_entropy(self(darkness), share) - least
        return 20 * jnp.sum(jnp.mean(weight * divergence, axis=(1, 2)))


NETWORKS: dict[str, type[Detector | Separator]] = {"detector": Detector, "separator": Separator}


class TrainState(NamedTuple):
    parameters: dict
    optimiser: optax.OptState


def trainer(
    network: str, steps: int, learning_rate: float, seed: int
) -> tuple[TrainState, Callable[[TrainState, Batch], tuple[TrainState, jax.Array]]]:
    """Start training one of `NETWORKS`.

    Returns:
        The first state, and a jitted function from a state and a batch to the next state and the
        batch's mean loss.
    """
    graph, parameters = nnx.split(NETWORKS[network](nnx.Rngs(jax.random.key(seed, impl="rbg"))))
    warmup, decay = max(1, min(100, steps // 10)), max(1, 2 * steps // 3)
    rising = optax.linear_schedule(learning_rate / warmup, learning_rate, warmup)
    falling = optax.linear_schedule(learning_rate, learning_rate / 100, decay)
    schedule = optax.join_schedules([rising, falling], [steps - decay])
    optimiser = optax.chain(optax.clip_by_global_norm(2.0), _muon(schedule))

    @jax.jit
    def step(state: TrainState, batch: Batch) -> tuple[TrainState, jax.Array]:
        def loss_of(parameters: dict) -> jax.Array:
            module = nnx.merge(graph, parameters)
            losses = jnp.stack([module.loss(*part) for part in batch])
            return losses.sum() / sum(len(images) for images, _ in batch)

        loss, gradients = jax.value_and_grad(loss_of)(state.parameters)
        updates, memory = optimiser.update(gradients, state.optimiser, state.parameters)
        return TrainState(optax.apply_updates(state.parameters, updates), memory), loss

    first = nnx.to_pure_dict(parameters)
    return TrainState(first, optimiser.init(first)), step


def _muon(schedule: optax.Schedule) -> optax.GradientTransformation:
    """Muon for the hidden kernels, each taken as a matrix, and Adam for the rest."""
    matrix = optax.contrib.MuonDimensionNumbers(reduction_axis=(0, 1, 2), output_axis=3)

    def dimensions(parameters: dict) -> dict:
        return jax.tree.map_with_path(
            lambda path, leaf: matrix if np.ndim(leaf) == 4 and path[1].key != "head" else None,
            parameters,
        )

    return optax.contrib.muon(
        schedule,
        beta=0.9,
        weight_decay=0.05,
        consistent_rms=0.2,
        muon_weight_dimension_numbers=dimensions,
    )


def _area(low: jax.Array, high: jax.Array) -> jax.Array:
    return jnp.prod(jnp.maximum(high - low, 0), axis=-1)
