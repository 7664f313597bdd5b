import functools
from pathlib import Path

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier

from sigjax.data.synthetic_features import synthetic_features
from sigjax.errors import InputError
from sigjax.studies.benchmark.svc_two_step import SvcTwoStepModel
from sigjax.verification.two_step import SpecificClassifiers, TwoStepModel, others, svms

SAMPLE = Path(__file__).parent / "samples" / "two_step_v1"
DATA = synthetic_features(4, 18, 18, dimensions=16, seed=1)
HELD = np.arange(len(DATA)) % 6 == 0
TRAIN = DATA.features[~HELD], DATA.writers[~HELD], DATA.kinds[~HELD]
X, WRITERS, FORGED = DATA.features[HELD], DATA.writers[HELD], DATA.kinds[HELD] > 0


@functools.cache
def fitted(classifier="svm"):
    return TwoStepModel(classifier).fit(*TRAIN)


def test_the_batch_matches_a_loop_over_libsvm():
    ours, loop = fitted(), SvcTwoStepModel().fit(*TRAIN)
    np.testing.assert_array_equal(ours.specific_accuracy_, loop.specific_accuracy_)
    assert ours.generic_accuracy_ == pytest.approx(loop.generic_accuracy_, abs=0.01)
    np.testing.assert_array_equal(ours.identify(X), loop.identify(X))
    np.testing.assert_allclose(ours.generic_scores(X), loop.generic_scores(X), atol=0.01)
    scores = [model.specific_scores(X, WRITERS) for model in (ours, loop)]
    np.testing.assert_allclose(*scores, atol=0.01)


def test_a_set_past_the_dense_limit_still_trains_on_every_row(monkeypatch):
    whole = fitted()
    monkeypatch.setattr(svms, "DENSE_ROWS", 90)
    scores = TwoStepModel().fit(*TRAIN).generic_scores(X)
    np.testing.assert_allclose(scores, whole.generic_scores(X), atol=0.01)


def test_the_ratio_chooses_between_the_classifiers(monkeypatch):
    model = fitted()
    for ratio, expected in ((0, model.generic_scores(X)), (9, model.specific_scores(X, WRITERS))):
        monkeypatch.setattr(model, "ratio", ratio)
        np.testing.assert_allclose(model.forgery_scores(X, WRITERS), expected)
    monkeypatch.setattr(model, "generic_accuracy_", 0.8)
    monkeypatch.setattr(model, "specific_accuracy_", np.array([0.7, 0.77, 0.8, 0.9]))
    assert model.uses_specific(model.writers_, 1).tolist() == [False, False, True, True]
    assert model.uses_specific(model.writers_, 1.05).tolist() == [False, True, True, True]


@pytest.mark.parametrize("classifier", ["svm", *others.TRAINERS])
def test_every_classifier_learns_and_survives_saving(classifier, tmp_path):
    model = fitted(classifier)
    writers, forged = model.predict(X)
    assert np.mean(writers == WRITERS) > 0.85
    assert np.mean(forged == FORGED) > 0.65
    model.save(tmp_path)
    loaded = TwoStepModel.load(tmp_path)
    np.testing.assert_array_equal(loaded.identify(X), writers)
    np.testing.assert_allclose(loaded.forgery_scores(X, writers), model.forgery_scores(X, writers))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("classes", [2, 3])
def test_readouts_predict_as_scikit_learn_does(classes):
    rng = np.random.default_rng(0)
    x, labels, new = rng.normal(size=(30, 4)), np.arange(30) % classes, rng.normal(size=(200, 4))
    network = MLPClassifier(solver="lbfgs", alpha=0.01, tol=1e-3, random_state=0)
    pairs = (others.naive_bayes, GaussianNB(var_smoothing=1e-3)), (others.feed_forward, network)
    for train, model in pairs:
        expected = model.fit(x, labels).predict(new)
        np.testing.assert_array_equal(train(x, labels, 0).predict(new), expected)


def test_a_writer_without_forgeries_gets_the_generic_classifier(tmp_path):
    keep = (TRAIN[1] != WRITERS[0]) | (TRAIN[2] == 0)
    TwoStepModel(ratio=9).fit(*(column[keep] for column in TRAIN)).save(tmp_path)
    model = TwoStepModel.load(tmp_path)
    assert model.uses_specific(model.writers_).tolist() == [False, True, True, True]
    np.testing.assert_allclose(model.forgery_scores(X, WRITERS[0]), model.generic_scores(X))


def test_the_first_format_still_opens():
    writers, forged = TwoStepModel.load(SAMPLE).predict([[0.1, 0], [0.1, 1], [5.1, 0], [5.1, 1]])
    assert writers.tolist() == ["007", "007", "é", "é"]
    assert forged.tolist() == [False, True, False, True]


def test_bad_input_is_refused():
    x, writers, kinds = TRAIN
    for message, attempt in {
        "both genuine and forged": lambda: TwoStepModel().fit(x, writers, 0 * kinds),
        "one entry": lambda: TwoStepModel().fit(x, writers[1:], kinds),
        "False or 0": lambda: TwoStepModel().fit(x, writers, 2 * kinds.astype(int) - 1),
        "no name for row 0": lambda: TwoStepModel().fit(x, [None, *writers[1:]], kinds),
        "whole number": lambda: TwoStepModel(folds=2.5).fit(*TRAIN),
        "0 or more": lambda: fitted().uses_specific(WRITERS, np.nan),
        "two writers": lambda: TwoStepModel().fit(x, 0 * kinds, kinds),
        "one of svm": lambda: SpecificClassifiers("tree").fit(*TRAIN),
        "positive numbers": lambda: SpecificClassifiers(costs=(0,)).fit(*TRAIN),
        "not trained on writer 'x'": lambda: fitted().forgery_scores(X, "x"),
    }.items():
        with pytest.raises(InputError, match=message):
            attempt()
