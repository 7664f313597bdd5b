"""A small residual network for signatures, which a CPU can train in minutes."""

import jax
from flax import nnx
from jaxtyping import Array, Float

from sigjax.models.networks.blocks import conv_block, frozen

INPUT_SHAPE = (96, 192)


class CompactNetwork(nnx.Module):
    """Ink from 0 to 1, in a frame of `INPUT_SHAPE`, to a vector or to local descriptors."""

    dimensions = 256

    def __init__(self, rngs: nnx.Rngs) -> None:
        # Ink is one sparse channel, so a wide stride loses little and saves most of the work.
        self.stem = conv_block(1, 32, 8, 4, 2, rngs)
        self.mix4 = conv_block(32, 32, 3, 1, 1, rngs)
        self.down8 = conv_block(32, 64, 3, 2, 1, rngs)
        self.mix8 = conv_block(64, 64, 3, 1, 1, rngs)
        self.down16 = conv_block(64, 96, 3, 2, 1, rngs)
        self.mix16 = conv_block(96, 96, 3, 1, 1, rngs)
        self.down32 = conv_block(96, 128, 3, 2, 1, rngs)
        self.embed = nnx.Linear(3 * 6 * 128, self.dimensions, use_bias=False, rngs=rngs)
        self.norm = nnx.BatchNorm(
            self.dimensions, use_running_average=True, momentum=0.9, use_bias=False, rngs=rngs
        )

    def local_map(
        self, ink: Float[Array, "n 96 192"], *, training: bool | None = None
    ) -> Float[Array, "n 12 24 64"]:
        """A descriptor for every eighth pixel, each of which sees about 40 x 40 pixels."""
        x = self.stem(ink[..., None], training=training)
        x = x + self.mix4(x, training=training)
        x = self.down8(x, training=training)
        return x + self.mix8(x, training=training)

    def __call__(self, ink: Float[Array, "n 96 192"], *, training: bool | None = None) -> jax.Array:
        x = self.down16(self.local_map(ink, training=training), training=training)
        x = x + self.mix16(x, training=training)
        x = self.down32(x, training=training)
        return self.norm(self.embed(x.reshape(len(x), -1)), use_running_average=frozen(training))
