"""Small uses of all that spreads over devices. As a script, it saves answers and programs."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import numpy as np
import optax
from flax import nnx
from jax.extend.backend import get_backend

import sigjax
from sigjax.data.synthetic_signatures import synthetic_signatures
from sigjax.features.compact import CompactExtractor
from sigjax.features.extraction import extract
from sigjax.kernels import devices, hardware
from sigjax.kernels.dichotomy import Pairs
from sigjax.models.networks import objectives
from sigjax.models.networks.blocks import conv_block
from sigjax.models.networks.compact import CompactNetwork
from sigjax.models.networks.training import NetworkTrainer, Recipe

TOLERANCES = {"svm": 5e-3, "classes": 5e-3, "hart": 0, "kdn": 0, "features": 1e-5, "weights": 1e-5}


class TinyObjective(nnx.Module):
    """Quick to compile, with what dividing a batch could upset: noise and batch statistics."""

    def __init__(self, writers, rngs):
        self.network = conv_block(1, writers, 3, 1, 1, rngs)

    def __call__(self, key, images, writers, forged):
        noisy = images * jax.random.uniform(key, (len(images), 1, 1), minval=0.5)
        logits = self.network(noisy[..., None], training=True).mean(axis=(1, 2))
        loss = optax.softmax_cross_entropy_with_integer_labels(logits, writers).mean()
        return loss, (logits.argmax(1) == writers).mean()

    @staticmethod
    def optimiser(rate, steps):
        return optax.sgd(rate, momentum=0.9)


def pairs_and_labels(count=700):
    rng = np.random.default_rng(0)
    features = (rng.normal(size=(60, 1, 32)) + 1.5 * rng.normal(size=(60, 10, 32))).reshape(600, 32)
    labels, left = np.arange(count) % 2, rng.integers(600, size=count)
    same_writer = left // 10 * 10 + (left + rng.integers(1, 10, count)) % 10
    right = np.where(labels, same_writer, rng.integers(600, size=count))
    return Pairs(features, left, right).standardised(), labels


def dissimilarity():
    pairs, labels = pairs_and_labels()
    return {
        "svm": sigjax.KernelSVM().fit(pairs, labels).decision_function(pairs),
        "hart": sigjax.CondensedNearestNeighbors(shuffle=False).fit(pairs, labels).sample_indices_,
        "kdn": sigjax.kdn(pairs, labels),
    }


def many_classes():
    x = np.random.default_rng(0).normal(size=(88, 8))
    return {"classes": sigjax.KernelSVM().fit(x, np.arange(88) // 8).decision_function(x[:9])}


def random_weights(network_type):
    rng = np.random.default_rng(0)

    def draw(leaf):
        if leaf.ndim == 1:
            return rng.uniform(0.5, 1, leaf.shape).astype(np.float32)
        return rng.standard_normal(leaf.shape, np.float32) / np.float32(leaf.size**0.5 / 10)

    shapes = nnx.state(nnx.eval_shape(lambda: network_type(nnx.Rngs(0))))
    return jax.tree.map(draw, nnx.to_pure_dict(shapes))


def extraction():
    """Five images, which neither 2 processes nor 8 devices divide evenly."""
    images = synthetic_signatures(writers=1, genuine=5, skilled=0)
    return {"features": extract(images, CompactExtractor(random_weights(CompactNetwork))).vectors}


def trainer():
    objectives.OBJECTIVES["tiny"] = TinyObjective
    images = np.random.default_rng(0).integers(256, size=(32, 24, 24), dtype=np.uint8)
    return NetworkTrainer(Recipe("tiny", 3, 16, 0.1, 0), images, np.arange(32) % 4, np.zeros(32))


def weights_of(trained):
    return {"weights": np.concatenate([leaf.ravel() for leaf in trained.snapshot().values()])}


def training():
    trained = trainer()
    for epoch in range(trained.recipe.epochs):
        trained.run_epoch(epoch)
    return weights_of(trained)


def from_threads():
    pairs, labels = pairs_and_labels()
    with ThreadPoolExecutor(4) as pool:
        return {"threads": np.stack(list(pool.map(lambda _: sigjax.kdn(pairs, labels), range(4))))}


def watch_arguments():
    """Notes the bytes of each kernel argument that is not on every device already."""
    sent, is_traced = [], hardware.is_traced

    def watching(*trees):  # every kernel's call begins by asking this
        if is_traced(*trees):
            return True
        for leaf in jax.tree.leaves(trees):
            if not isinstance(leaf, jax.Array) or len(leaf.devices()) < jax.device_count():
                sent.append(getattr(leaf, "nbytes", 0))
        return False

    hardware.is_traced = devices.is_traced = watching
    return sent


if __name__ == "__main__":
    folder, sent = Path(sys.argv[1]), watch_arguments()
    answers = dissimilarity() | many_classes() | extraction() | training() | from_threads()
    np.savez(folder / "answers.npz", sent=sent, **answers)
    programs = {}
    for executable in get_backend().live_executables():
        module = executable.hlo_modules()[0]
        program = {"flops": executable.cost_analysis().get("flops", 0), "text": module.to_string()}
        programs.setdefault(module.name.removeprefix("jit_"), []).append(program)
    (folder / "programs.json").write_text(json.dumps(programs))
