"""SigNet (Hafemann, Sabourin and Oliveira 2017), with the layers that sigver gives it."""

from flax import nnx
from jaxtyping import Array, Float

from sigjax.models.networks.blocks import conv_block, dense_block


class SigNet(nnx.Module):
    """Preprocessed signatures, ink bright on 0 and at most 1, to 2,048 features."""

    dimensions = 2048

    def __init__(self, rngs: nnx.Rngs) -> None:
        self.conv1 = conv_block(1, 96, 11, 4, 0, rngs)
        self.conv2 = conv_block(96, 256, 5, 1, 2, rngs)
        self.conv3 = conv_block(256, 384, 3, 1, 1, rngs)
        self.conv4 = conv_block(384, 384, 3, 1, 1, rngs)
        self.conv5 = conv_block(384, 256, 3, 1, 1, rngs)
        self.fc1 = dense_block(256 * 3 * 5, self.dimensions, rngs)
        self.fc2 = dense_block(self.dimensions, self.dimensions, rngs)

    def __call__(
        self, images: Float[Array, "n 150 220"], *, training: bool | None = None
    ) -> Float[Array, "n 2048"]:
        x = _pool(self.conv1(images[..., None], training=training))
        x = _pool(self.conv2(x, training=training))
        for block in (self.conv3, self.conv4, self.conv5):
            x = block(x, training=training)
        x = _pool(x).transpose(0, 3, 1, 2).reshape(len(x), -1)  # PyTorch's order
        return self.fc2(self.fc1(x, training=training), training=training)


def _pool(x: Array) -> Array:
    return nnx.max_pool(x, (3, 3), (2, 2))
