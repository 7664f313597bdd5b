"""An RBM small enough to enumerate is the oracle."""

import itertools

import jax
import numpy as np
import pytest
from flax import nnx
from scipy import stats
from scipy.special import expit, logsumexp

from sigjax.estimators.rbm import RestrictedBoltzmannMachine
from sigjax.kernels.coin_flips import draw_keys, flip_coins
from sigjax.models.boltzmann import contrastive_divergence
from sigjax.models.boltzmann.contrastive_divergence import gradient
from sigjax.models.boltzmann.inference import call
from sigjax.models.boltzmann.rbm import RBM

VISIBLE = np.array(list(itertools.product((0, 1), repeat=5)), np.float32)
HIDDEN = np.array(list(itertools.product((0, 1), repeat=3)), np.float32)


def small(gaussian=False, scale=1.0):
    rng = np.random.default_rng(1)
    arrays = [np.float32(scale * rng.normal(size=shape)) for shape in ((3, 5), 5, 3)]
    return RBM(*arrays, gaussian), arrays


def log_weights(weights, visible_bias, hidden_bias):
    """-energy of every (visible, hidden) state."""
    return VISIBLE @ weights.T @ HIDDEN.T + (VISIBLE @ visible_bias)[:, None] + HIDDEN @ hidden_bias


def joint(arrays):
    logs = log_weights(*arrays).astype(float)
    return np.exp(logs - logsumexp(logs))


def test_conditionals_and_free_energy_are_exact():
    rbm, arrays = small()
    both = joint(arrays)
    hidden = both @ HIDDEN / both.sum(axis=1)[:, None]
    visible = both.T @ VISIBLE / both.sum(axis=0)[:, None]
    np.testing.assert_allclose(call(rbm, "hidden_means", VISIBLE), hidden, atol=1e-6)
    np.testing.assert_allclose(call(rbm, "visible_means", HIDDEN), visible, atol=1e-6)
    free = -logsumexp(log_weights(*arrays), axis=1)
    np.testing.assert_allclose(call(rbm, "free_energy", VISIBLE), free, atol=1e-5)


def test_gaussian_free_energy_and_chain_are_exact():
    rbm, (weights, visible_bias, hidden_bias) = small(gaussian=True, scale=0.5)
    v = np.random.default_rng(0).normal(size=(32, 5)).astype(np.float32)
    logs = (v @ weights.T + hidden_bias) @ HIDDEN.T - ((v - visible_bias) ** 2).sum(1)[:, None] / 2
    np.testing.assert_allclose(call(rbm, "free_energy", v), -logsumexp(logs, axis=1), atol=1e-5)

    means = HIDDEN @ weights + visible_bias  # the model is a mixture of these eight Gaussians
    shares = np.exp(HIDDEN @ hidden_bias + (means**2).sum(axis=1) / 2)
    keys = draw_keys(np.random.default_rng(0), 30, 2)
    drawn = np.asarray(call(rbm, "gibbs", keys, np.zeros((20_000, 3), np.float32))[0])
    np.testing.assert_allclose(drawn.mean(axis=0), shares @ means / shares.sum(), atol=0.04)


def test_pseudo_likelihood_is_exact():
    rbm, arrays = small()
    chance = joint(arrays).sum(axis=1)
    flipped = np.arange(32)[:, None] ^ (1 << np.arange(5))
    expected = np.log(chance[:, None] / (chance[:, None] + chance[flipped])).sum(axis=1)
    found = call(rbm, "pseudo_likelihood", VISIBLE, np.arange(5))
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_averaged_gradient_approaches_the_true_one_as_k_grows():
    weights = np.float32(2 * np.random.default_rng(3).normal(size=(3, 5)))
    arrays = weights, -weights.sum(axis=0) / 2, -weights.sum(axis=1) / 2  # it mixes slowly
    rbm = RBM(*arrays)
    both, data = joint(arrays), np.array([3, 12, 13, 30])
    clamped = np.zeros_like(both)
    clamped[data] = both[data] / both[data].sum(axis=1, keepdims=True) / len(data)
    excess = both - clamped
    true = {
        "weights": HIDDEN.T @ excess.T @ VISIBLE,
        "visible_bias": excess.sum(axis=1) @ VISIBLE,
        "hidden_bias": excess.sum(axis=0) @ HIDDEN,
    }
    batch = np.tile(VISIBLE[data], (10_000, 1))
    shares = np.full(len(batch), 1 / len(batch), np.float32)
    errors = []
    for k in (1, 4, 60):
        keys = draw_keys(np.random.default_rng(k), k, 2)
        found = nnx.to_pure_dict(jax.jit(gradient)(rbm, keys, batch, shares)[0])
        errors.append(max(np.abs(found[name] - true[name]).max() for name in true))
    assert errors[0] > 1.5 * errors[1] > 5 * errors[2]
    assert errors[2] < 0.01


@pytest.mark.parametrize(
    "settings", [{}, {"persistent": True, "k": 5, "weight_decay": 1e-4, "learning_rate": 0.02}]
)
def test_training_raises_the_exact_likelihood(settings):
    data = np.repeat([0b11100, 0b00111, 0b11000], [20, 20, 10])  # the last batch is padded

    def likelihood(epochs):
        rbm = RestrictedBoltzmannMachine(3, n_iter=epochs, random_state=0, **settings)
        rbm.fit(VISIBLE[data])
        arrays = rbm.components_, rbm.intercept_visible_, rbm.intercept_hidden_
        return np.log(joint(arrays).sum(axis=1)[data]).mean()

    assert likelihood(800) > likelihood(0) + 0.8  # of the 1.5 that a perfect model would gain


@pytest.mark.parametrize(
    ("momentum", "decay", "k", "persistent"), [(0.4, 0, 1, False), (0, 0.05, 2, True)]
)
def test_training_makes_the_updates_of_a_numpy_loop(momentum, decay, k, persistent):
    data = np.random.default_rng(0).random((50, 7), np.float32)  # the last batch is padded
    rbm = RestrictedBoltzmannMachine(
        3, momentum=momentum, weight_decay=decay, k=k, persistent=persistent, random_state=0
    )
    rbm.set_params(n_iter=0).fit(data)
    arrays = [np.float64(a) for a in (rbm.components_, rbm.intercept_visible_, np.zeros(3))]
    weights, visible_bias, hidden_bias = arrays
    traces, chains = [0, 0, 0], np.full((20, 3), 0.5)
    flip = jax.jit(flip_coins)
    for epoch in (1, 2, 3):
        rng = np.random.default_rng([rbm._seed(), epoch])
        order = rng.permutation(50)
        for number, keys in enumerate(draw_keys(rng, 3, k, 2)):
            batch = data[order[20 * number :][:20]]
            hidden = expit(batch @ weights.T + hidden_bias)
            chains = chains if persistent else hidden
            for up, down in keys:
                chances = expit(np.asarray(flip(up, chains)) @ weights + visible_bias)
                visible = np.asarray(flip(down, chances))
                chains = expit(visible @ weights.T + hidden_bias)
            v, h = visible[: len(batch)], chains[: len(batch)]
            slopes = [(h.T @ v - hidden.T @ batch) / len(batch) + decay * weights]
            slopes += [(v - batch).mean(axis=0), (h - hidden).mean(axis=0)]
            traces = [momentum * old + new for old, new in zip(traces, slopes, strict=True)]
            for array, trace in zip(arrays, traces, strict=True):
                array -= 0.08 * trace
    rbm.set_params(n_iter=3).fit(data)
    found = rbm.components_, rbm.intercept_visible_, rbm.intercept_hidden_
    for ours, expected in zip(found, arrays, strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-6)


def test_a_search_over_rates_traces_once(monkeypatch):
    traced = []
    monkeypatch.setattr(
        contrastive_divergence, "gradient", lambda *given: traced.append(1) or gradient(*given)
    )
    for rate in (0.01, 0.02, 0.03):
        settings = {"learning_rate": rate, "momentum": 10 * rate, "weight_decay": rate}
        RestrictedBoltzmannMachine(2, n_iter=1, **settings).fit(VISIBLE[:13])
    assert len(traced) == 1


def test_coins_have_their_chances_and_are_independent():
    chances = np.tile(np.float32([0, 0.001, 0.3, 0.5, 1]), (200_000, 1))
    keys = np.uint32([[0, 0], [0, 1], [1, 0]])  # neighbouring keys are the hardest case
    flips = np.stack([jax.jit(flip_coins)(key, chances) for key in keys])
    margin = 4 * np.sqrt(chances[0] * (1 - chances[0]) / len(chances))
    assert (np.abs(flips.mean(axis=1) - chances[0]) <= margin).all()
    fair = flips[:, :, 3].astype(int)
    words = np.concatenate([fair[:, 0::2], fair[:, 1::2]]).T @ (1 << np.arange(6))
    assert stats.chisquare(np.bincount(words)).pvalue > 0.001
