import dataclasses
from pathlib import Path

import numpy as np
import pytest

from sigjax.data.dataset import Kind
from sigjax.data.synthetic_features import synthetic_features
from sigjax.errors import InputError
from sigjax.evaluation.rates import equal_error
from sigjax.verification.archive import pack, unpack
from sigjax.verification.feature_scorer.scorer import NOISE, _left_over
from sigjax.verification.feature_scorer.views import fit_views
from sigjax.verification.saved import FILE
from sigjax.verification.scorer import Claim
from sigjax.verification.verifier import Verifier

SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture(scope="module")
def known():
    return synthetic_features(writers=24, genuine=14, skilled=12, dimensions=48, seed=0)


@pytest.fixture(scope="module")
def strangers():
    return synthetic_features(writers=60, genuine=20, skilled=12, dimensions=48, seed=1)


@pytest.fixture(scope="module")
def verifier(known):
    return Verifier.train(known)


def claims(dataset, count):
    skilled = dataset.rows_by_writer(Kind.SKILLED)
    for writer, own in dataset.rows_by_writer().items():
        yield tuple(dataset.vectors[rows] for rows in (own[:count], own[count:], skilled[writer]))


def global_eer(verifier, dataset, count=5):
    scores = [[verifier.score(r, x) for x in asked] for r, *asked in claims(dataset, count)]
    return equal_error(*map(np.concatenate, zip(*scores, strict=True))).rate


@pytest.mark.parametrize("offset", [0.0, 10.0])
def test_distances_are_ridge_residuals(offset):
    questioned, references = np.random.default_rng(0).normal(size=(2, 5, 9))

    def by_least_squares(vector, others):
        lifted = np.c_[others, np.full(len(others), offset**0.5)]
        design = np.r_[lifted.T, NOISE**0.5 * np.eye(len(others))]
        target = np.r_[vector, offset**0.5, np.zeros(len(others))]
        return np.log(np.linalg.lstsq(design, target)[1][0] + NOISE)

    distances, spread = _left_over(questioned, references, offset)
    assert distances == pytest.approx([by_least_squares(q, references) for q in questioned])
    left_out = [by_least_squares(r, np.delete(references, i, 0)) for i, r in enumerate(references)]
    assert spread == pytest.approx(np.mean(left_out))


@pytest.mark.parametrize("width", [6, 40])
def test_whitening_is_by_the_shrunk_within_writer_covariance(width):
    vectors = np.random.default_rng(0).normal(size=(20, width)).astype(np.float32)
    genuine = np.arange(20).reshape(4, 5)
    views = fit_views(vectors, genuine, [np.zeros(0, int)] * 4).apply(vectors)
    plain = views["plain"].reshape(4, 5, -1)
    residuals = (plain - plain.mean(axis=1, keepdims=True)).reshape(20, -1)
    covariance = residuals.T @ residuals / 20
    shrunk = covariance + np.trace(covariance) / width * np.eye(width)
    gram = views["plain"] @ np.linalg.solve(shrunk, views["plain"].T)
    cosines = gram / np.sqrt(np.outer(gram.diagonal(), gram.diagonal()))
    assert views["whitened"] @ views["whitened"].T == pytest.approx(cosines, abs=1e-4)


def test_it_beats_the_distance_to_the_mean(verifier, strangers):
    naive = [
        [-np.linalg.norm(x - references.mean(axis=0), axis=1) for x in asked]
        for references, *asked in claims(strangers, 5)
    ]
    baseline = equal_error(*map(np.concatenate, zip(*naive, strict=True))).rate
    assert global_eer(verifier, strangers) < baseline


@pytest.mark.parametrize("count", [1, 4, 12, 17])
def test_the_target_rate_holds_for_new_writers(verifier, strangers, count):
    accepted = [
        decision.accepted
        for references, _, forged in claims(strangers, count)
        for decision in verifier.verify(references, forged, far_percent=10)
    ]
    assert 4 < 100 * np.mean(accepted) < 18


def test_a_stricter_rate_raises_the_threshold(verifier):
    thresholds = [verifier.threshold(5, rate) for rate in (50, 7, 2, 0.3, 0.001)]
    assert np.all(np.diff(thresholds) > 0)
    for rate in (0, -1, 51, float("nan")):
        with pytest.raises(InputError, match="percent"):
            verifier.threshold(5, rate)


@pytest.mark.parametrize("count", [6, 18])
def test_order_company_and_duplicates_change_no_score(verifier, strangers, count):
    references, genuine, forged = next(claims(strangers, count))
    asked = np.r_[genuine, forged]
    scores = verifier.score(references, asked)
    assert verifier.score(references[::-1], asked) == pytest.approx(scores, abs=1e-4)
    assert verifier.score(references, asked[3:4]) == pytest.approx(scores[3:4], abs=1e-4)
    repeated = np.r_[references, references[:2], references[:1]]
    assert verifier.score(repeated, asked) == pytest.approx(scores, abs=1e-4)


def test_a_copy_is_never_accepted(verifier, strangers):
    references, _, _ = next(claims(strangers, 4))
    (decision,) = verifier.verify(references[[0, 0, 1, 2]], references[2:3], far_percent=50)
    assert decision.score > decision.threshold
    assert (decision.outcome, decision.copy_of, decision.references) == ("copy", 3, 3)
    assert not decision


def test_a_list_of_decisions_is_true_only_if_all_are(verifier, strangers):
    (references, genuine, _), (others, _, _), *_ = claims(strangers, 8)
    best = genuine[[verifier.score(references, genuine).argmax()]]
    assert verifier.verify(references, best)
    assert not verifier.verify(references, np.r_[best, others[:1]])
    assert not verifier.verify(references, best[:0])


def test_far_off_vectors_are_rejected(verifier, strangers):
    references, genuine, _ = next(claims(strangers, 5))
    wild = np.r_[genuine[:1] * 1e4, genuine[:1] * -1e4, genuine[:1] * 0]
    assert not any(verifier.verify(references, wild))


def test_training_leaves_the_exploitation_part_alone(known):
    reserved = np.isin(known.writers, known.writer_ids[:8])
    parted = dataclasses.replace(known, parts=np.where(reserved, "exploitation", "development"))
    spoilt = dataclasses.replace(
        parted, features=np.where(reserved[:, None], np.nan, known.vectors)
    )
    assert Verifier.train(spoilt).seen_writers(known) == known.writer_ids[8:]
    with pytest.raises(InputError, match="exploitation"):
        Verifier.train(parted, train_writers=known.writer_ids[:8])


def test_writers_are_remembered_by_content(verifier, known, strangers):
    renamed = dataclasses.replace(known, writers=np.char.add("x", known.writers))
    assert verifier.seen_writers(renamed) == renamed.writer_ids
    assert verifier.seen_writers(strangers) == []


def test_without_forgeries_it_still_decides(known, strangers):
    verifier = Verifier.train(known, forgeries=False)
    assert not verifier.calibration.measured
    (references, genuine, _), (others, _, _), *_ = claims(strangers, 8)
    assert np.mean([d.accepted for d in verifier.verify(references, genuine)]) > 0.5
    assert not any(verifier.verify(references, others))


@pytest.mark.parametrize(("writers", "genuine", "width"), [(4, 2, 300), (4, 3, 1), (5, 6, 5000)])
def test_small_sets_of_any_width(writers, genuine, width):
    small = synthetic_features(writers, genuine, skilled=2, dimensions=max(width, 8))
    small = dataclasses.replace(small, features=small.vectors[:, :width])
    verifier = Verifier.train(small)
    references, asked, _ = next(claims(small, 1))
    assert np.isfinite([*verifier.score(references, asked), verifier.threshold(12)]).all()


def test_mixed_units_and_constant_columns_do_little_harm(verifier, known, strangers):
    units = 10.0 ** np.random.default_rng(0).uniform(-3, 3, 48)

    def rescaled(dataset):
        features = np.c_[dataset.vectors * units, np.full(len(dataset), 7)].astype(np.float32)
        return dataclasses.replace(dataset, features=features)

    rate = global_eer(Verifier.train(rescaled(known)), rescaled(strangers))
    assert rate < global_eer(verifier, strangers) + 2


def test_many_forged_writers_train_a_critic_that_survives_saving(strangers, tmp_path):
    def with_a_tell(dataset):
        """Forgers overshoot one feature, in a direction that depends on the writer."""
        features = dataset.vectors.copy()
        features[:, 0] = np.where(dataset.writers.astype(int) % 2, 4, -4)
        features[:, 1] = np.where(dataset.kinds == Kind.SKILLED, features[:, 0] / 2, 0)
        return dataclasses.replace(dataset, features=features)

    many = synthetic_features(300, genuine=4, skilled=3, dimensions=48)
    Verifier.train(with_a_tell(many)).save(tmp_path)
    scorer, strangers = Verifier.load(tmp_path).scorer, with_a_tell(strangers)
    verdicts = []
    for references, *asked in claims(strangers, 2):
        known, questioned = scorer.describe(references), scorer.describe(np.concatenate(asked))
        evidence = scorer.evidence(Claim(questioned, known, None, None))
        verdicts.append(np.split(evidence[:, scorer.evidence_names.index("critic")], [18]))
    assert equal_error(*map(np.concatenate, zip(*verdicts, strict=True))).rate < 15


def test_too_few_writers_are_refused(known):
    with pytest.raises(InputError, match="too few usable writers"):
        Verifier.train(known, train_writers=known.writer_ids[:3])


def test_writers_whom_the_extractor_saw_do_not_calibrate(known):
    with pytest.raises(InputError, match="whom the extractor has not seen"):
        Verifier.train(dataclasses.replace(known, learned_from=tuple(known.writer_ids[2:])))


def test_other_feature_spaces_are_refused(verifier, strangers):
    references, asked, _ = next(claims(strangers, 3))
    foreign = dataclasses.replace(strangers, feature_space="other/1").take(np.arange(3))
    enrolled_elsewhere = Verifier.train(strangers.take(np.arange(200))).enroll(references)
    for bad in (references[:, :9], references[0], references * np.nan, ["a.png"], foreign):
        with pytest.raises(InputError):
            verifier.score(references, bad)
    for bad in (references[:0], enrolled_elsewhere):
        with pytest.raises(InputError):
            verifier.score(bad, asked)


def test_save_and_load(verifier, known, strangers, tmp_path):
    verifier.save(tmp_path / "model")
    loaded = Verifier.load(tmp_path / "model")
    references, asked, _ = next(claims(strangers, 3))
    assert loaded.verify(references, asked) == verifier.verify(references, asked)
    assert loaded.seen_writers(known) == known.writer_ids


def test_bad_files_are_refused(verifier, tmp_path):
    with pytest.raises(InputError, match="not a saved verifier"):
        Verifier.load(tmp_path)
    verifier.save(tmp_path)
    whole = (tmp_path / FILE).read_bytes()
    header, arrays = unpack(whole, 1, "")
    for content, message in (
        (whole[:-99], "damaged"),
        (pack(1, {}, {}), "damaged"),
        (pack(1, header | {"version": 2}, arrays), "newer"),
        (pack(1, header | {"extractor": "os:abort"}, arrays), "is not a file"),
    ):
        (tmp_path / FILE).write_bytes(content)
        with pytest.raises(InputError, match=message):
            Verifier.load(tmp_path)


def test_the_first_format_still_loads():
    with np.load(SAMPLES / "claim.npz") as claim:
        scores = Verifier.load(SAMPLES / "verifier_v1").score(claim["references"], claim["asked"])
        assert scores == pytest.approx(claim["scores"], abs=1e-3)
