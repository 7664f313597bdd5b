import dataclasses
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC

from experiments import calibrate, extensions, invariance, verification
from sigjax.data.load import load_dataset
from sigjax.data.save import save_dataset
from sigjax.data.synthetic_features import synthetic_features
from sigjax.data.synthetic_signatures import synthetic_signatures
from sigjax.errors import InputError
from sigjax.evaluation.protocols import Protocol
from sigjax.evaluation.trials import draw_trials
from sigjax.studies.configs.verification import VerificationStudyConfig
from sigjax.studies.inputs import open_features
from sigjax.studies.run import Run
from sigjax.studies.verification import _Study
from sigjax.studies.verification import verification as verification_study
from sigjax.studies.verifying.operating_point import intervals
from sigjax.studies.verifying.writer_sides import with_sides
from sigjax.studies.verifying.writer_svms import WriterSvms
from sigjax.verification.calibration import Calibration
from sigjax.verification.verifier import Verifier


@pytest.fixture(scope="module")
def vectors():
    return synthetic_features(writers=24, genuine=10, skilled=6, dimensions=32)


@pytest.fixture(scope="module")
def path(vectors, tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "vectors.npz"
    save_dataset(vectors, path)
    return path


def test_writer_svms_agree_with_libsvm(vectors):
    rng, ids = np.random.default_rng(0), vectors.writer_ids
    trials = draw_trials(vectors, ids[:3], Protocol("generic", 10, 4), rng)
    svms = WriterSvms(vectors, ids[3:], 10, rng)
    scores = svms.score(trials, [1, 4])
    x = vectors.vectors / vectors.vectors[svms.negatives].std(axis=0)
    for count, claim in ((1, 0), (4, 2)):
        rows = np.r_[trials.references[claim, :count], svms.negatives]
        oracle = SVC(gamma=1 / 32, class_weight={1: len(svms.negatives) / count}, tol=1e-5)
        oracle.fit(x[rows], (np.arange(len(rows)) < count).astype(int))
        own = trials.claims == claim
        expected = oracle.decision_function(x[trials.questioned[own]])
        assert scores[count][own] == pytest.approx(expected, abs=0.01)


def test_the_experiment_compares_all_models(path, tmp_path):
    flags = [f"--dataset={path}", f"--output_dir={tmp_path}", "--replications=2"]
    assert verification.main(flags) == 0
    results = pd.read_csv(tmp_path / "results.csv")
    rates = results.groupby(["model", "references"])["eer_global"].mean().unstack()
    assert rates.index.tolist() == ["verifier", "verifier_forgeries", "wd_svm", "wi_svm"]
    assert rates.columns.tolist() == [1, 3, 5]
    assert (rates[5] < rates[1]).all()
    assert "without spread" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("images", [False, True])
def test_a_study_scores_as_the_verifier_does(vectors, images, tmp_path):
    path = tmp_path / ("scans" if images else "vectors.npz")
    save_dataset(synthetic_signatures(2, 4, 1) if images else vectors, path)
    config = VerificationStudyConfig(
        dataset=str(path),
        test_writers=("1-2",),
        references=(2,),
        models=("verifier",),
        replications=1,
    )
    scores = verification_study(config).extra["scores"]
    dataset = with_sides(load_dataset(path), config)
    trials = _Study(dataset, config, Run()).testbed.trials(0)
    verifier = Verifier() if images else Verifier.train(dataset, forgeries=False)
    asked = dataset.take(trials.questioned[trials.claims == 0])
    expected = verifier.score(dataset.take(trials.references[0]), asked)
    assert scores["verifier@2"][: len(asked)].tolist() == pytest.approx(expected, abs=1e-3)


def test_tested_writers_never_train(vectors):
    config = VerificationStudyConfig(test_writers=("1-5",), train_writers=("5-9",))
    with pytest.raises(InputError, match="kept for testing: 5"):
        with_sides(vectors, config)


def test_intervals_reflect_the_spread_between_writers():
    # Ten of forty writers have every score the wrong way round: a binomial share of 25%.
    writers, genuine = np.repeat(np.arange(40), 8), np.arange(320) % 2 == 0
    scores = (genuine ^ (writers < 10)) + np.random.default_rng(0).uniform(0, 0.1, 320)
    frame = pd.DataFrame({"writer": writers, "replication": 0, "model@1": scores})
    frame["kind"] = np.where(genuine, "genuine", "skilled")
    row = intervals(frame, np.random.default_rng(0)).iloc[0]
    assert row.iloc[2:].tolist() == pytest.approx([12.5, 38.5] * 2, abs=3)


def test_extensions_measure_all_three(path, tmp_path):
    flags = [f"--dataset={path}", f"--output_dir={tmp_path}", "--replications=1", "--selected=50"]
    assert extensions.main([*flags, "--arrivals=2"]) == 0
    results = pd.read_csv(tmp_path / "results.csv").set_index("model")
    assert {"selected_50", "drawn_50", "online_2", "online_enrolled"} < set(results.index)
    assert results["eer_user"]["writer_threshold"] == results["eer_user"]["svm"]
    assert (results["eer_random"] < 15).all()


def test_rescanning_changes_few_decisions(tmp_path):
    assert invariance.main([f"--output_dir={tmp_path}", "--replications=2"]) == 0
    rates = pd.read_csv(tmp_path / "results.csv").groupby("model")["auc_global"].mean()
    assert len(rates) == 7
    assert rates.tolist() == pytest.approx([rates["original"]] * 7, abs=8)


def test_calibrate_writes_constants_that_load(tmp_path):
    assert calibrate.main([f"--output_dir={tmp_path}"]) == 0
    defaults = json.loads((tmp_path / "defaults.json").read_text(encoding="utf-8"))
    assert len(defaults["images"]["trained_on"]) == 5
    for name in ("images", "vectors", "vectors_forged"):
        calibration = Calibration.from_json(defaults[name]["calibration"])
        assert calibration.threshold(3, 1) > calibration.threshold(3, 10)


def test_signets_own_writers_stay_known_when_they_are_listed_for_testing():
    drawn = synthetic_features(4, 3, 0, dimensions=2048)
    parts = np.where(drawn.writers == "1", "development", "validation")
    published = dataclasses.replace(
        drawn, family="gpds", synthetic=False, feature_space="", parts=parts
    )
    listed = with_sides(published, VerificationStudyConfig(test_writers=("1", "2")))
    assert open_features(listed).seen == ("1",)
