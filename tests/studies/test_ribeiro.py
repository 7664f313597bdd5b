import dataclasses
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest

from experiments import dbn, two_step
from sigjax.data.save import save_dataset
from sigjax.data.synthetic_features import synthetic_features
from sigjax.data.synthetic_signatures import synthetic_signatures
from sigjax.errors import InputError
from sigjax.features.dbn import DeepBeliefExtractor, Pixels
from sigjax.features.extraction import extract, extract_images
from sigjax.features.extractor import get_extractor
from sigjax.studies.configs.dbn import DbnConfig
from sigjax.studies.configs.two_step import TwoStepConfig
from sigjax.studies.dbn import dbn as dbn_study
from sigjax.studies.holdout import detection_rates, hold_out, is_forged
from sigjax.studies.run import Run
from sigjax.studies.tables import Tables
from sigjax.studies.two_step import two_step as study

SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture(scope="module")
def signatures():
    return synthetic_signatures(4, 18, 18)


@pytest.fixture(scope="module")
def folder(signatures, tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "scans"
    save_dataset(signatures, path)
    return path


def test_a_writer_of_the_paper_is_split_20_to_4_and_25_to_5():
    dataset = synthetic_features(3, 24, 30, dimensions=4)
    first, second = (hold_out(dataset, np.random.default_rng(seed)) for seed in (0, 1))
    counts = pd.crosstab(dataset.writers[first], is_forged(dataset)[first])
    assert counts.to_numpy().tolist() == [[4, 5]] * 3
    assert (first != second).any()


def test_the_forgery_is_the_positive_class():
    forged = np.array([1, 1, 1, 1, 1, 0, 0, 0, 0], bool)
    flagged = np.array([1, 1, 1, 0, 0, 1, 0, 0, 0], bool)
    expected = {"recall": 60, "precision": 75, "frr": 25, "far": 40}
    expected |= {"test_accuracy": 600 / 9, "f1": 200 / 3}
    assert detection_rates(flagged, forged) == pytest.approx(expected)


def test_two_step_writes_the_table_and_the_figures(folder, tmp_path):
    flags = "--writers=3,4 --replications=2 --end_to_end_replications=1 --sweep_replications=1"
    flags += " --transitions=2,4 --bands=5 --ratios=0,1,9 --extractor=handcrafted:all"
    assert not two_step.main([f"--dataset={folder}", f"--output_dir={tmp_path}", *flags.split()])
    results = pd.read_csv(tmp_path / "results.csv")
    assert results[["replication", "writers"]].to_numpy().tolist() == [
        [0, 3],
        [0, 4],
        [1, 3],
        [1, 4],
    ]
    assert results["end_to_end_accuracy"].notna().tolist() == [True, True, False, False]
    both = results[:2]
    assert (both["identification_accuracy"] > 80).all()
    assert (both["end_to_end_accuracy"] <= both["chosen_accuracy"]).all()
    ratios = pd.read_csv(tmp_path / "tables" / "ratios.csv").groupby("ratio")["chosen_accuracy"]
    assert ratios.get_group(0).tolist() == pytest.approx(both["generic_accuracy"].tolist())
    assert ratios.get_group(9).tolist() == pytest.approx(both["test_accuracy"].tolist())
    assert len(pd.read_csv(tmp_path / "tables" / "ranking.csv")) == 14
    assert pd.read_csv(tmp_path / "tables" / "mdf.csv")["values"].tolist() == [80, 160]
    figures = {path.stem for path in (tmp_path / "figures").iterdir()}
    assert figures == {"accuracy", "ratio", "feature_ranking", "mdf_sweep"}


def test_noise_scores_chance_even_when_every_row_is_filed_twice(tmp_path):
    dataset = synthetic_features(4, 18, 18, dimensions=16)
    noise = np.random.default_rng(0).normal(size=dataset.features.shape).astype(np.float32)
    twice = dataclasses.replace(dataset, features=noise).take(np.arange(len(dataset)).repeat(2))
    save_dataset(twice, tmp_path / "noise.npz")
    config = TwoStepConfig(
        dataset=tmp_path / "noise.npz", replications=8, end_to_end_replications=0
    )
    assert 30 < study(config).results["test_accuracy"].mean() < 65
    with pytest.raises(InputError, match="asks for 5"):
        study(dataclasses.replace(config, writers=(5,)))


def test_dbn_writes_its_figures_and_an_extractor(folder, signatures, tmp_path):
    flags = "--writers=4 --epochs=2,40 --image_size=24,36 --hidden=64,16 --fine_tune_epochs=0"
    flags += " --checkpoint_every=99 --extractor=handcrafted:all"
    assert not dbn.main([f"--dataset={folder}", f"--output_dir={tmp_path}", *flags.split()])
    results = pd.read_csv(tmp_path / "results.csv").set_index(["model", "epochs"])
    assert len(results) == 5
    assert results.loc[("dbn_first_layer", 40), "identification_accuracy"] > 80
    curves = pd.read_csv(tmp_path / "tables" / "curves.csv").query("layer == 1 and epochs == 40")
    assert curves["reconstruction_error"].iloc[-1] < curves["reconstruction_error"].iloc[0]
    assert len(list((tmp_path / "figures").iterdir())) == 4

    extractor = get_extractor(f"dbn:{tmp_path / 'model'}")
    assert extract(signatures.take(np.arange(3)), extractor).features.shape == (3, 16)
    with pytest.raises(InputError, match="not trained on"):
        study(TwoStepConfig(dataset=folder, extractor=extractor.spec))


@pytest.mark.parametrize("sample", ["dbn_extractor_v1", "dbn_extractor_v2"])
def test_each_format_of_a_dbn_still_opens(signatures, sample):
    features = extract_images(signatures.images[:1], f"dbn:{SAMPLES / sample}")
    np.testing.assert_allclose(features, [[0.5, 1 / (1 + np.exp(-1))]], atol=1e-6)


def test_a_stored_dbn_keeps_the_frame_that_it_was_trained_on(signatures, tmp_path):
    first, second = (DeepBeliefExtractor.load(SAMPLES / f"dbn_extractor_v{n}") for n in (1, 2))
    first.save(tmp_path)
    again, scan = DeepBeliefExtractor.load(tmp_path), signatures.images[0]
    np.testing.assert_array_equal(again.prepare(scan), Pixels((8, 8), clipping=True).prepare(scan))
    np.testing.assert_array_equal(second.prepare(scan), Pixels((8, 8)).prepare(scan))
    assert again.feature_space == first.feature_space != second.feature_space


@pytest.mark.parametrize("tail", [(980, 300), (20, 330), (520, 590)])
def test_the_frame_holds_a_long_tail(tail):
    page = np.full((600, 1000), 255, np.uint8)
    scribble = np.random.default_rng(0).integers((420, 270), (580, 330), (60, 2))
    cv2.polylines(page, [np.int32([*scribble, tail])], False, 0, 2)

    def at_the_edge(frame):
        pixels = frame.prepare(page).reshape(frame.shape)
        return max(pixels[[0, -1]].max(), pixels[:, [0, -1]].max())

    assert at_the_edge(Pixels()) < 0.1 < at_the_edge(Pixels(clipping=True))


def test_the_paper_s_tone_does_not_reach_the_pixels(signatures):
    scans = signatures.images[:4]
    clean = extract_images(scans, Pixels())
    toned = extract_images([np.uint8(scan * 0.7 + 0.5) for scan in scans], Pixels())
    assert clean.shape == (4, 32_400)
    assert np.abs(toned - clean).mean() < 0.03 * np.abs(clean[0] - clean[1]).mean()


@pytest.mark.parametrize(
    ("facts", "clipping"), [(None, False), ({}, True), ({"frame": "a"}, False)]
)
def test_a_dbn_folder_keeps_the_frame_it_was_begun_with(facts, clipping, tmp_path, monkeypatch):
    def stop(dataset, frame, **_):
        raise StopIteration(frame)

    monkeypatch.setattr("sigjax.studies.dbn.open_writers", lambda *_: synthetic_signatures(1, 1, 0))
    monkeypatch.setattr("sigjax.studies.dbn.extract", stop)
    if facts is not None:
        Tables(facts=facts).save(tmp_path / "steps" / "stages-0.npz")
    with pytest.raises(StopIteration) as stopped:
        dbn_study(DbnConfig(), Run(claim=lambda *_: tmp_path))
    assert stopped.value.value.clipping == clipping
