"""Features from a trained compact network: one vector, or a map of local descriptors."""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from sigjax.features.batches import images_a_call, in_padded_batches
from sigjax.features.extractor import Extractor, fingerprint
from sigjax.features.frame import framed
from sigjax.features.ink import find_ink
from sigjax.kernels.devices import put, rowwise
from sigjax.models.networks.compact import INPUT_SHAPE, CompactNetwork


class CompactInput(Extractor):
    """What the compact network sees: the ink alone, levelled and stretched to fill its frame."""

    def prepare(self, image: np.ndarray) -> np.ndarray:
        return np.rint(255 * framed(find_ink(image), INPUT_SHAPE)).astype(np.uint8)


class CompactExtractor(CompactInput):
    """256 values of unit length. `weights` is the state of a `CompactNetwork` as nested arrays."""

    name = "compact"

    def __init__(self, weights: dict) -> None:
        self.version = f"1-{fingerprint(jax.tree.leaves(weights))}"
        self.batch_size = images_a_call()
        self._weights = put(weights, local=True)

    def transform(self, prepared: Sequence[np.ndarray]) -> np.ndarray:
        return self._run(prepared, local=False)

    def local_maps(self, prepared: Sequence[np.ndarray]) -> np.ndarray:
        """(n, 12, 24, 64): a descriptor of unit length for every eighth pixel of the frame."""
        return self._run(prepared, local=True)

    def _run(self, prepared: Sequence[np.ndarray], local: bool) -> np.ndarray:
        network = functools.partial(_describe, self._weights, local=local)
        return in_padded_batches(network, prepared)


@functools.partial(rowwise, static_argnames="local")
def _describe(weights: dict, frames: jax.Array, local: bool) -> jax.Array:
    graph = nnx.graphdef(nnx.eval_shape(lambda: CompactNetwork(nnx.Rngs(0))))
    network = nnx.merge(graph, weights)
    ink = frames.astype(jnp.float32) / 255
    with jax.default_matmul_precision("highest"):
        values = network.local_map(ink) if local else network(ink)
    return values / jnp.maximum(jnp.linalg.norm(values, axis=-1, keepdims=True), 1e-6)
