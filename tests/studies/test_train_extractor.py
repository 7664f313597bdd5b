import dataclasses
import shutil
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
from flax import nnx

from experiments.train_extractor import main
from sigjax.data.load import load_dataset
from sigjax.data.save import save_dataset
from sigjax.data.synthetic_signatures import synthetic_signatures
from sigjax.errors import InputError
from sigjax.features.extraction import extract
from sigjax.features.extractor import get_extractor
from sigjax.models.networks.objectives import OBJECTIVES
from sigjax.models.networks.training import NetworkTrainer
from sigjax.studies.configs.train_extractor import TrainExtractorConfig
from sigjax.studies.train_extractor import _split


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    save_dataset(synthetic_signatures(writers=5, genuine=6, skilled=2), folder / "scans")
    assert train(folder, "whole") == 0
    return folder


def train(folder, name):
    flags = ["--train_writers=1-3", "--epochs=4", "--batch_size=8"]
    return main([*flags, f"--dataset={folder / 'scans'}", f"--output_dir={folder / name}"])


def test_the_loss_falls_and_the_curves_are_reported(folder):
    curve = pd.read_csv(folder / "whole" / "tables" / "curve.csv")
    assert curve["epoch"].tolist() == [1, 2, 3, 4]
    assert curve["loss"].iloc[-1] < curve["loss"].iloc[0]
    (result,) = pd.read_csv(folder / "whole" / "results.csv").itertuples()
    assert (result.train_writers, result.train_images, result.validation_writers) == (3, 24, 2)
    assert result.eer_user == curve["eer_user"].iloc[-1]
    assert (folder / "whole" / "figures" / "learning_curves.png").exists()


def test_an_interrupted_run_resumes_to_the_same_weights(folder, monkeypatch):
    run_epoch, epochs = NetworkTrainer.run_epoch, []

    def stopping_once(trainer, epoch):
        epochs.append(epoch)
        if epochs == [0, 1, 2]:
            raise KeyboardInterrupt
        return run_epoch(trainer, epoch)

    monkeypatch.setattr(NetworkTrainer, "run_epoch", stopping_once)
    monkeypatch.setattr("sigjax.models.checkpoint._SECONDS_BETWEEN_SAVES", 0)
    assert train(folder, "broken") == 130
    with pytest.raises(InputError, match="has not finished"):
        get_extractor(folder / "broken")
    assert train(folder, "broken") == 0
    assert epochs == [0, 1, 2, 2, 3]
    whole, broken = folder / "whole", folder / "broken"
    assert get_extractor(broken).feature_space == get_extractor(whole).feature_space
    assert (broken / "results.csv").read_text() == (whole / "results.csv").read_text()


def test_the_folder_is_an_extractor_that_knows_its_writers(folder):
    shutil.copytree(folder / "whole" / "model", folder / "copy")
    extractor = get_extractor(get_extractor(str(folder / "copy")).spec)
    for old, new in (("2", "bob"), ("4", "2")):
        (source,) = (folder / "scans").glob(f"*{old}")
        shutil.copytree(source, folder / "renamed" / new)
    renamed = load_dataset(folder / "renamed")
    assert extractor.seen_writers(renamed) == ["bob"]
    features = extract(renamed, extractor).features
    np.testing.assert_allclose(np.linalg.norm(features, axis=1), 1, atol=1e-5)


def test_a_stored_network_of_the_first_format_still_opens():
    samples = Path(__file__).parent / "samples"
    extractor = get_extractor(samples / "extractor_v1")
    frame = np.random.RandomState(0).randint(0, 256, (96, 192)).astype(np.uint8)
    expected = np.load(samples / "extractor_v1_features.npy")
    np.testing.assert_allclose(extractor.transform([frame])[0], expected, atol=1e-4)
    assert extractor.local_maps([frame]).shape == (1, 12, 24, 64)
    assert extractor.trained_on == {"0123"}


def test_an_exploitation_part_neither_trains_nor_validates():
    dataset = synthetic_signatures(writers=6, genuine=1, skilled=0)
    parts = np.repeat(["exploitation", "validation", "development"], 2)
    dataset, ids = dataclasses.replace(dataset, parts=parts), dataset.writer_ids
    assert _split(dataset, TrainExtractorConfig()) == (ids[4:], ids[2:4])
    assert _split(dataset, TrainExtractorConfig(train_writers=("3-6",))) == (ids[2:], [])
    for flag in ("train_writers", "validation_writers"):
        with pytest.raises(InputError, match="exploitation"):
            _split(dataset, TrainExtractorConfig(**{flag: ("2-4",)}))
    with pytest.raises(InputError, match="exploitation"):
        _split(dataset.select(parts="exploitation"), TrainExtractorConfig())
    with pytest.raises(InputError, match="in both"):
        _split(dataset, TrainExtractorConfig(train_writers=("3-5",), validation_writers=("5",)))


@pytest.mark.parametrize(("network", "weight"), [("signet", 0), ("signet_f", 0.95)])
def test_signets_loss_is_the_papers(network, weight):
    rng = np.random.default_rng(0)
    features = rng.standard_normal((4, 5), np.float32)
    writers, forged = np.array([0, 2, 1, 1], np.int32), np.array([False, False, True, False])
    objective = nnx.eval_shape(lambda: OBJECTIVES[network](3, nnx.Rngs(0)))

    def loss(images):
        layers = {
            "network": lambda crops, training: jax.numpy.asarray(features),
            "writer": lambda features: features[:, :3],
            "forgery": lambda features: features[:, 4:],
            "forgery_weight": objective.forgery_weight,
        }
        stand_in = type("StandIn", (), layers)
        return type(objective).__call__(stand_in, jax.random.key(0), images, writers, forged)[0]

    chances = np.exp(features[:, :3]) / np.exp(features[:, :3]).sum(axis=1, keepdims=True)
    naming = -np.log(chances[np.arange(4), writers])[~forged].mean()
    suspicion = 1 / (1 + np.exp(-features[:, 4]))
    spotting = -np.log(np.where(forged, suspicion, 1 - suspicion)).mean()
    expected = (1 - weight) * naming + weight * spotting
    assert jax.jit(loss)(np.zeros((4, 170, 242), np.float32)) == pytest.approx(expected, rel=1e-5)
