import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.neural_network import BernoulliRBM
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from sigjax.errors import InputError
from sigjax.estimators.dbn import DeepBeliefClassifier, DeepBeliefNetwork
from sigjax.estimators.rbm import RestrictedBoltzmannMachine

SAMPLE = Path(__file__).parent / "samples" / "epochs_v1"
PATTERNS = np.kron(np.eye(3), np.ones(4)).astype(np.float32)
LABELS = np.arange(60) % 3
ROWS = PATTERNS[LABELS]


# The checks feed real values, which only Gaussian units take.
@parametrize_with_checks(
    [
        RestrictedBoltzmannMachine(8, n_iter=2, visible="gaussian"),
        DeepBeliefNetwork((8,), n_iter=2, visible="gaussian"),
        DeepBeliefClassifier((8,), n_iter=2, visible="gaussian", fine_tune_rate=0.05),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_digit_features_are_as_good_as_scikit_learns():
    x, y = load_digits(return_X_y=True)
    train, test, known, wanted = train_test_split(np.float32(x / 16), y, random_state=0)

    def accuracy(kind):
        rbm = kind(100, learning_rate=0.08, batch_size=20, n_iter=20, random_state=0)
        model = make_pipeline(rbm, LogisticRegression(C=100, max_iter=1000))
        return model.fit(train, known).score(test, wanted)

    assert accuracy(RestrictedBoltzmannMachine) >= accuracy(BernoulliRBM) > 0.85


@pytest.mark.parametrize("rows", [ROWS * 255, ROWS - 0.5, np.uint8(ROWS * 2)])
def test_bernoulli_units_refuse_values_outside_0_to_1(rows):
    for model in (RestrictedBoltzmannMachine(8, n_iter=0), DeepBeliefNetwork((8,), n_iter=0)):
        with pytest.raises(InputError, match="from 0 to 1"):
            model.fit(rows)
        with pytest.raises(InputError, match="from 0 to 1"):
            model.fit(ROWS).transform(rows)


@pytest.mark.parametrize(
    "settings",
    [{"k": 0}, {"momentum": 1}, {"learning_rate": 0}, {"visible": "x"}, {"hidden_layer_sizes": ()}],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        DeepBeliefNetwork(**settings).fit(ROWS)


def test_divergence_is_an_error():
    rbm = RestrictedBoltzmannMachine(8, visible="gaussian", learning_rate=1e4, n_iter=30)
    with pytest.raises(InputError, match="diverged"):
        rbm.fit(ROWS)
    with pytest.raises(InputError, match="lower fine_tune_rate"):
        classifier(fine_tune_rate=1e38).fit(ROWS, LABELS)


def test_chains_run_when_the_output_is_a_table():
    rbm = RestrictedBoltzmannMachine(8, n_iter=1).fit(ROWS)
    plain = rbm.gibbs(ROWS, random_state=0)
    np.testing.assert_array_equal(rbm.set_output(transform="pandas").gibbs(ROWS, 1, 0), plain)


def test_a_stack_reconstructs_and_samples_its_patterns():
    network = DeepBeliefNetwork((8, 8), n_iter=400, random_state=0).fit(ROWS)
    assert np.abs(network.reconstruct(PATTERNS) - PATTERNS).max() < 0.1
    for model in (network, network.layers_[0]):
        samples = model.sample(60, 50, random_state=0)
        errors = np.abs(samples[:, None] - PATTERNS).max(axis=2)
        assert np.mean(errors.min(axis=1) < 0.5) > 0.8
        assert len(set(errors.argmin(axis=1))) == 3
    rbm, noise = network.layers_[0], np.roll(PATTERNS, 2, axis=1)
    assert rbm.free_energy(PATTERNS).max() < rbm.free_energy(noise).min()
    assert rbm.score_samples(PATTERNS).min() > rbm.score_samples(noise).max()
    assert np.mean(rbm.gibbs(ROWS, random_state=0) == ROWS) > 0.9


def classifier(**settings):
    usual = {"n_iter": 4, "fine_tune_iter": 4, "persistent": True, "random_state": 3}
    return DeepBeliefClassifier((8, 8), **usual | settings)


@pytest.mark.parametrize("stop", [3, 11])  # in the first layer, and in fine-tuning
def test_interrupted_training_resumes_with_the_same_result(tmp_path, stop):
    done = []

    def interrupt(count):
        done.append(count)
        if sum(done) == stop:
            raise KeyboardInterrupt

    model = classifier(checkpoint_dir=tmp_path, checkpoint_every=2)
    with pytest.raises(KeyboardInterrupt):
        model.fit(ROWS, LABELS, progress=interrupt)
    done = []
    model.fit(ROWS, LABELS, progress=done.append)
    unbroken = classifier().fit(ROWS, LABELS)
    assert done.count(1) == 12 - (stop - 1)
    np.testing.assert_array_equal(model.predict_proba(ROWS), unbroken.predict_proba(ROWS))
    assert model.loss_curve_ == unbroken.loss_curve_


def test_a_stored_checkpoint_is_extended_and_never_mixed_with_another_run(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "run")  # two epochs of this very run
    settings = {"n_components": 8, "n_iter": 3, "random_state": 0}
    rbm, done = RestrictedBoltzmannMachine(**settings, checkpoint_dir=folder), []
    rbm.fit(ROWS, progress=done.append)
    unbroken = RestrictedBoltzmannMachine(**settings).fit(ROWS)
    assert done == [2, 1]
    np.testing.assert_allclose(rbm.components_, unbroken.components_, atol=1e-5)

    with pytest.raises(InputError, match="differs in data"):
        rbm.fit(1 - ROWS)
    with pytest.raises(InputError, match="holds 3 epochs"):
        rbm.set_params(n_iter=1).fit(ROWS)
    with pytest.raises(InputError, match="differs in momentum"):
        rbm.set_params(momentum=0.9).fit(ROWS)


def test_it_takes_what_a_min_max_scaler_gives():
    x = np.random.default_rng(0).normal(3, 7, (40, 30)).astype(np.float32)
    model = make_pipeline(MinMaxScaler(), RestrictedBoltzmannMachine(4, n_iter=1, random_state=0))
    assert model[0].fit_transform(x[:30]).max() > 1
    assert np.isfinite(model.fit(x[:30]).transform(x[30:])).all()
    with pytest.raises(InputError, match="from 0 to 1"):
        model[1].transform(x)
