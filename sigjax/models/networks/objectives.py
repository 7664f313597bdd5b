"""What each network is asked to learn: its augmentation, output layers, loss and optimiser."""

import jax
import jax.numpy as jnp
import optax
from flax import nnx
from jaxtyping import Array, Bool, Float, Int

from sigjax.kernels.networks.augmentation import distort, mirror, random_crop
from sigjax.kernels.networks.signet import INPUT_SHAPE
from sigjax.models.networks.compact import CompactNetwork
from sigjax.models.networks.signet import SigNet


class SigNetObjective(nnx.Module):
    """Name the writer of each genuine signature, with the settings of Hafemann et al."""

    uses_forgeries = False
    forgery_weight = 0.0
    default_rate = 1e-3
    default_epochs = 60

    def __init__(self, writers: int, rngs: nnx.Rngs) -> None:
        self.network = SigNet(rngs)
        self.writer = nnx.Linear(SigNet.dimensions, writers, rngs=rngs)
        self.forgery = nnx.Linear(SigNet.dimensions, 1, rngs=rngs)

    def __call__(
        self,
        key: Array,
        images: Float[Array, "n h w"],
        writers: Int[Array, " n"],
        forged: Bool[Array, " n"],
    ) -> tuple[Array, Array]:
        """The loss, and the share of signatures that were classified correctly."""
        keys = jax.random.split(key, len(images))
        crops = jax.vmap(lambda key, image: random_crop(key, image, INPUT_SHAPE))(keys, images)
        features = self.network(crops, training=True)
        logits = self.writer(features)
        genuine = (~forged).astype(jnp.float32)
        share = genuine / jnp.maximum(genuine.sum(), 1)
        naming = optax.softmax_cross_entropy_with_integer_labels(logits, writers)
        spotting = optax.sigmoid_binary_cross_entropy(self.forgery(features)[:, 0], 1 - genuine)
        loss = (1 - self.forgery_weight) * (share * naming).sum()
        loss += self.forgery_weight * spotting.mean()
        return loss, jnp.where(logits.argmax(1) == writers, share, 0).sum()

    @staticmethod
    def optimiser(rate: float, steps: int) -> optax.GradientTransformation:
        # The paper cuts the rate tenfold after 20 and 40 of its 60 epochs.
        schedule = optax.exponential_decay(rate, -(-steps // 3), 0.1, staircase=True)
        return optax.chain(
            optax.add_decayed_weights(1e-4), optax.sgd(schedule, momentum=0.9, nesterov=True)
        )


class SigNetFObjective(SigNetObjective):
    """SigNet-F: above all, tell forgeries from genuine signatures."""

    uses_forgeries = True
    forgery_weight = 0.95


class CompactObjective(nnx.Module):
    """Tell apart, by cosine, every writer, that writer's forgers, and the mirror images of both.

    A mirrored signature is another plausible signature, so this has four times as many to learn
    from, and cannot lean on the direction of one script.
    """

    uses_forgeries = True
    default_rate = 4e-3
    default_epochs = 20

    def __init__(self, writers: int, rngs: nnx.Rngs) -> None:
        self.network = CompactNetwork(rngs)
        shape = (CompactNetwork.dimensions, writers * 2 * 4)
        self.centres = nnx.Param(0.1 * jax.random.normal(rngs.params(), shape))

    def __call__(
        self,
        key: Array,
        images: Float[Array, "n h w"],
        writers: Int[Array, " n"],
        forged: Bool[Array, " n"],
    ) -> tuple[Array, Array]:
        """The loss, and the share of signatures that were classified correctly."""
        mirror_key, distort_key = jax.random.split(key)
        ways = jax.random.randint(mirror_key, writers.shape, 0, 4)
        images = jax.vmap(distort)(jax.random.split(distort_key, len(images)), images)
        features = self.network(jax.vmap(mirror)(images, ways), training=True)
        cosines = _unit(features, axis=1) @ _unit(self.centres[...], axis=0)
        classes = (writers * 2 + forged.astype(jnp.int32)) * 4 + ways
        logits = 16 * (cosines - 0.1 * jax.nn.one_hot(classes, cosines.shape[1]))
        loss = optax.softmax_cross_entropy_with_integer_labels(logits, classes).mean()
        return loss, (cosines.argmax(1) == classes).mean()

    @staticmethod
    def optimiser(rate: float, steps: int) -> optax.GradientTransformation:
        warm = steps // 25 + 1
        schedule = optax.join_schedules(
            [optax.linear_schedule(rate / 10, rate, warm), optax.linear_schedule(rate, 0, steps)],
            [warm],
        )
        filters = optax.contrib.MuonDimensionNumbers(reduction_axis=(0, 1, 2), output_axis=3)
        # Muon for the convolutions, whose matrices are small enough for it to cost little; Adam
        # for the rest.
        return optax.contrib.muon(
            schedule,
            weight_decay=0.05,
            consistent_rms=0.2,
            muon_weight_dimension_numbers=lambda weights: jax.tree.map(
                lambda weight: filters if weight.ndim == 4 else None, weights
            ),
        )


OBJECTIVES: dict[str, type[SigNetObjective] | type[CompactObjective]] = {
    "compact": CompactObjective,
    "signet": SigNetObjective,
    "signet_f": SigNetFObjective,
}


def _unit(x: Array, axis: int) -> Array:
    return x * jax.lax.rsqrt((x * x).sum(axis, keepdims=True) + 1e-12)
