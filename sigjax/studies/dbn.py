"""Ribeiro et al.'s deep belief network, and what its features are worth beside handcrafted ones."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.pairwise import cosine_similarity

from sigjax.data.dataset import Dataset
from sigjax.errors import InputError
from sigjax.estimators.dbn import DeepBeliefClassifier, DeepBeliefNetwork
from sigjax.evaluation.metrics import error_rates
from sigjax.evaluation.splits import generator
from sigjax.features.dbn import DeepBeliefExtractor, Pixels
from sigjax.features.extraction import extract
from sigjax.studies.configs.dbn import DbnConfig
from sigjax.studies.holdout import (
    detection_rates,
    hold_out,
    is_forged,
    open_writers,
    percent,
)
from sigjax.studies.run import Run
from sigjax.studies.tables import Tables
from sigjax.verification.two_step import TwoStepModel

_SHOWN, _MONITORED, _COMPARED = 6, 64, 512


def dbn(config: DbnConfig, run: Run | None = None) -> Tables:
    """One row for each replication, kind of feature and number of epochs."""
    run = run or Run()
    dataset = open_writers(config.dataset, config.extractor, config.writers, config.seed, run)
    if dataset.images is None:
        raise InputError(f"{dataset.name} holds features, and the DBN trains on images")
    epochs = sorted(set(config.epochs or ((100, 500) if config.dataset else (20,))))
    run.begin(dataset)
    first = run.finished("Stages", 0)
    # A step that names no frame was made with the clipping one.
    frame = Pixels(config.image_size, clipping=bool(first and "frame" not in first.facts))
    if frame.clipping:
        run.note("This run keeps the tighter frame that it was begun with, which cuts long tails.")
    with run.working("Framing", len(dataset)) as advance:
        pixels = extract(dataset, frame, cache=False, progress=advance).vectors

    def step(number: int) -> Tables:
        replication, stage = divmod(number, len(epochs) + 1)
        held = hold_out(dataset, generator(config.seed, "hold out", replication))
        if not stage:
            row = _judge(config.extractor, dataset.vectors, dataset, held, config.seed)
            tables = Tables(pd.DataFrame([row | {"epochs": 0}]))
            tables.facts |= {} if frame.clipping else {"frame": frame.feature_space}
        else:
            # Each stage goes on from the first layer's checkpoint of the stage before.
            folder = (run.folder or Path(scratch)) / "checkpoints" / str(replication)
            settings = _settings(config, epochs[stage - 1], replication, folder)
            settings["checkpoint_every"] = config.checkpoint_every
            shown = None if replication else frame
            tables = _train(dataset, pixels, held, settings, config, run, shown)
        tables.results.insert(0, "dataset", dataset.name)
        tables.results.insert(2, "replication", replication)
        tables.results.insert(3, "writers", len(dataset.writer_ids))
        tables.results.insert(4, "epochs", tables.results.pop("epochs"))
        return tables

    with tempfile.TemporaryDirectory(prefix="sigjax-dbn-") as scratch:
        return run.finish(run.steps("Stages", config.replications * (len(epochs) + 1), step))


def _settings(config: DbnConfig, epochs: int, replication: int, folder: Path) -> dict[str, Any]:
    same = "learning_rate", "momentum", "weight_decay", "batch_size", "k", "persistent"
    return {name: getattr(config, name) for name in same} | {
        "hidden_layer_sizes": config.hidden,
        "n_iter": epochs,
        "random_state": int(generator(config.seed, "dbn", replication).integers(2**31)),
        "checkpoint_dir": folder,
    }


def _train(
    dataset: Dataset,
    pixels: np.ndarray,
    held: np.ndarray,
    settings: dict[str, Any],
    config: DbnConfig,
    run: Run,
    shown: Pixels | None,
) -> Tables:
    """Train on the rows that are not held out. Given their frame, it is `shown` and saved."""
    train, epochs = pixels[~held], settings["n_iter"]
    watched = pixels[_evenly(np.flatnonzero(held), _MONITORED)]
    with run.working(f"{epochs} epochs a layer", epochs * len(config.hidden)) as advance:
        network = DeepBeliefNetwork(**settings).fit(train, monitor=watched, progress=advance)
    spaces = {"dbn": network.transform(pixels)}
    if len(config.hidden) > 1:
        spaces["dbn_first_layer"] = network.layers_[0].transform(pixels)
    rows = [_judge(name, x, dataset, held, config.seed) for name, x in spaces.items()]
    curves = [
        pd.DataFrame(layer.history_).assign(layer=depth)
        for depth, layer in enumerate(network.layers_, 1)
    ]

    if config.fine_tune_epochs:
        tuned = DeepBeliefClassifier(fine_tune_iter=config.fine_tune_epochs, **settings)
        total = epochs * len(config.hidden) + config.fine_tune_epochs
        with run.working("Fine-tuning", total) as advance:
            tuned.fit(train, dataset.writers[~held], progress=advance)
        row = _judge("dbn_fine_tuned", tuned.transform(pixels), dataset, held, config.seed)
        softmax = percent(tuned.predict(pixels[held]) == dataset.writers[held])
        rows.append(row | {"softmax_accuracy": softmax})

    tables = Tables(pd.DataFrame(rows).assign(epochs=epochs))
    if shown:
        tables.extra["curves"] = pd.concat(curves).assign(epochs=epochs)
        examples = pixels[_evenly(np.flatnonzero(held & ~is_forged(dataset)), _SHOWN)]
        learned = train[_evenly(np.arange(len(train)), _COMPARED)]
        tables.arrays = _pictures(network, learned, examples, config)
        if run.folder:
            trained_on = dataset.digests[~held].tolist()
            extractor = DeepBeliefExtractor(
                network.module_, shown.shape, trained_on, shown.clipping
            )
            extractor.save(run.folder / "model")
    return tables


def _judge(
    name: str, features: np.ndarray, dataset: Dataset, held: np.ndarray, seed: int
) -> dict[str, Any]:
    """What the two-step model's identifier and specific SVMs make of these features."""
    writers, forged = dataset.writers[held], is_forged(dataset)[held]
    model = TwoStepModel(random_state=seed)
    model.fit(features[~held], dataset.writers[~held], dataset.kinds[~held])
    identified = model.identify(features[held]) == writers
    scores = model.specific_scores(features[held], writers)
    rates = error_rates(-scores, forged.astype(int), np.unique(writers, return_inverse=True)[1])
    return {
        "model": name,
        "identification_accuracy": percent(identified),
        "genuine_identification_accuracy": percent(identified[~forged]),
        "softmax_accuracy": np.nan,
        "test_accuracy": detection_rates(scores > 0, forged)["test_accuracy"],
        "eer_user": rates["eer_user"],
        "eer_global": rates["eer_global"],
    }


def _pictures(
    network: DeepBeliefNetwork, learned: np.ndarray, examples: np.ndarray, config: DbnConfig
) -> dict[str, np.ndarray]:
    """Images by name. Those that are shown for every stage have its epochs in their name."""
    weights = network.layers_[0].components_
    rows, units = _most_alike(learned, weights, len(examples))
    pictures = {
        f"originals_{network.n_iter}": learned[rows],
        f"matching_weights_{network.n_iter}": weights[units],
        f"reconstructions_{network.n_iter}": network.reconstruct(examples),
        f"samples_{network.n_iter}": network.sample(len(examples), random_state=config.seed),
        "signatures": examples,
        "weights": weights[: 3 * _SHOWN],
    }
    return {name: images.reshape(-1, *config.image_size) for name, images in pictures.items()}


def _most_alike(images: np.ndarray, weights: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    """The rows and units of the best correlated pairs, with no row twice."""
    likeness = cosine_similarity(images - images.mean(axis=0), weights)
    rows, units = linear_sum_assignment(likeness, maximize=True)
    best = np.argsort(-likeness[rows, units])[:count]
    return rows[best], units[best]


def _evenly(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]
