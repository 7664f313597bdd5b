import numpy as np
from flax import nnx

from sigjax.models.networks.blocks import dense_block
from sigjax.models.networks.compact import INPUT_SHAPE, CompactNetwork


def test_train_and_eval_switch_batch_normalisation():
    block, x = dense_block(3, 2, nnx.Rngs(0)), np.float32([[1, 2, 3], [5, 0, 1]])

    def moves_its_mean(**options):
        before = np.array(block.norm.mean[...])
        block(x, **options)
        return not np.array_equal(before, block.norm.mean[...])

    assert not moves_its_mean(training=None) and moves_its_mean(training=True)
    block.train()
    assert moves_its_mean(training=None) and not moves_its_mean(training=False)
    block.eval()
    assert not moves_its_mean(training=None)


def test_the_compact_network_follows_its_mode():
    def run(ink, training):
        network = CompactNetwork(nnx.Rngs(0))
        network.train() if training else network.eval()
        before = network.norm.mean[...]
        network(ink)
        return None if network.norm.mean[...] is before else ink

    ink = np.zeros((2, *INPUT_SHAPE), np.float32)
    assert nnx.eval_shape(lambda: run(ink, True)) is not None
    assert nnx.eval_shape(lambda: run(ink, False)) is None
