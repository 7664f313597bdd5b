"""Train a feature extractor on some writers, and follow its error on others."""

import dataclasses
import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from sigjax.data.dataset import Dataset, Kind
from sigjax.errors import InputError
from sigjax.evaluation.metrics import error_rates
from sigjax.evaluation.protocols import protocol_for
from sigjax.evaluation.splits import generator
from sigjax.evaluation.trials import Trials, draw_trials
from sigjax.evaluation.writer_lists import listed_writers
from sigjax.features.extraction import prepare_images
from sigjax.features.extractor import Extractor
from sigjax.features.trained import SUBFOLDER, network_extractor, network_input, save_trained
from sigjax.models import checkpoint
from sigjax.models.networks.objectives import OBJECTIVES
from sigjax.models.networks.training import NetworkTrainer, Recipe
from sigjax.studies.configs.train_extractor import TrainExtractorConfig
from sigjax.studies.inputs import load_input, open_dataset
from sigjax.studies.run import Run
from sigjax.studies.tables import Tables

_KIND, _VERSION = "extractor-training", 1
_RATES = ("eer_user", "eer_global", "eer_random")
_VALIDATION_DRAWS = 5

Validation = Callable[[Extractor], dict[str, float]]


def train_extractor(config: TrainExtractorConfig, run: Run | None = None) -> Tables:
    """Train, and leave the network in the run's folder. `extra["curve"]` has a row an epoch."""
    run = run or Run()
    source: str | Dataset = config.dataset
    if config.dataset:  # to refuse wrong writers before every image is searched for copies
        source = load_input(config.dataset, run)
        _split(source, config)
    dataset = open_dataset(source, run)
    objective = OBJECTIVES[config.network]
    train_ids, validation_ids = _split(dataset, config)
    known = dataset.select(writers=train_ids)
    kinds = [Kind.GENUINE, Kind.SKILLED] if objective.uses_forgeries else [Kind.GENUINE]
    training = known.take(np.isin(known.kinds, kinds))
    if len(training.writer_ids) < 2:
        raise InputError(f"{dataset.name}: training needs the signatures of at least 2 writers")
    if config.network == "signet_f" and not training.kinds.any():
        raise InputError(
            f"{dataset.name}: signet_f needs skilled forgeries of the training writers"
        )

    canvas = (config.canvas[0], config.canvas[1]) if config.canvas else None
    preprocessing = network_input(config.network, canvas).for_dataset(dataset)
    images = _prepared(training, preprocessing, run)
    validate = _validation(dataset, validation_ids, preprocessing, config.seed, run)
    run.begin(dataset)
    recipe = Recipe(
        config.network,
        config.epochs or objective.default_epochs,
        config.batch_size,
        config.learning_rate or objective.default_rate,
        config.seed,
    )
    labels = np.unique(training.writers, return_inverse=True)[1]
    trainer = NetworkTrainer(recipe, images, labels, training.kinds != Kind.GENUINE)
    curve = _train(trainer, validate, run)

    weights = trainer.network_arrays()
    if run.folder:
        canvas = getattr(preprocessing, "canvas", None)
        save_trained(
            run.folder / SUBFOLDER, config.network, weights, known.digests.tolist(), canvas
        )
    result = {
        "dataset": dataset.name,
        "model": config.network,
        "replication": 0,
        "train_writers": len(train_ids),
        "train_images": len(training),
        "validation_writers": len(validation_ids),
        "epochs": recipe.epochs,
        **{name: value for name, value in curve[-1].items() if name not in ("epoch", "seconds")},
    }
    facts = {
        "feature_space": network_extractor(config.network, weights).feature_space,
        "folder": str(run.folder or ""),
    }
    tables = Tables(pd.DataFrame([result]), {"curve": pd.DataFrame(curve)}, facts=facts)
    return run.finish(tables)


def cosine_rates(dataset: Dataset, seed: int = 0) -> dict[str, float]:
    """The learning curve's error rates, for any features: by cosine to the references' mean."""
    vectors, rates = _unit(dataset.vectors), []
    for trials in _draws(dataset, seed):
        centres = _unit(vectors[trials.references].mean(axis=1))
        scores = (vectors[trials.questioned] * centres[trials.claims]).sum(axis=1)
        rates.append(error_rates(scores, trials.kinds, trials.claims))
    return {name: float(np.mean([rate[name] for rate in rates])) for name in _RATES}


def _draws(dataset: Dataset, seed: int) -> list[Trials]:
    writers, protocol = dataset.writer_ids, protocol_for(dataset)
    return [
        draw_trials(dataset, writers, protocol, generator(seed, "trials", draw))
        for draw in range(_VALIDATION_DRAWS)
    ]


def _split(dataset: Dataset, config: TrainExtractorConfig) -> tuple[list[str], list[str]]:
    """The writers who train and those who validate. Neither includes an exploitation part."""
    reserved = set(dataset.writers[dataset.parts == "exploitation"].tolist())
    usable = _without(dataset.writer_ids, reserved)

    def listed(flag: str) -> list[str]:
        writers = listed_writers(dataset, getattr(config, flag), flag)
        if barred := [writer for writer in writers if writer in reserved]:
            raise InputError(
                f"--{flag}: writer {barred[0]} is in the exploitation part, which is for testing"
            )
        return writers

    train, validation = listed("train_writers"), listed("validation_writers")
    if both := sorted(set(train) & set(validation)):
        raise InputError(f"writer {both[0]} is in both --train_writers and --validation_writers")
    if not usable:
        raise InputError(f"{dataset.name} is an exploitation part, which is for testing")
    if not validation:
        others = _without(usable, train)
        set_aside = set(dataset.writers[dataset.parts == "validation"].tolist())
        validation = [writer for writer in others if writer in set_aside]
        if not validation and train:
            validation = others
        elif not validation and len(usable) >= 12:
            shuffled = generator(config.seed, "validation").permutation(usable)
            validation = shuffled[: len(usable) // 6].tolist()
    return train or _without(usable, validation), validation


def _without(writers: list[str], unwanted: Iterable[str]) -> list[str]:
    barred = set(unwanted)
    return [writer for writer in writers if writer not in barred]


def _prepared(dataset: Dataset, preprocessing: Extractor, run: Run) -> np.ndarray:
    images = prepare_images(dataset, preprocessing)
    return np.stack(list(run.track(images, "Reading images", total=len(dataset))))


def _validation(
    dataset: Dataset, writers: list[str], preprocessing: Extractor, seed: int, run: Run
) -> Validation | None:
    """`cosine_rates` of the validation writers, on the same trials after every epoch."""
    if not writers:
        run.note("No writer was left for validation, so there are no error rates.")
        return None
    held_out = dataset.select(writers=writers)
    try:
        _draws(held_out, seed)
    except InputError as error:
        run.note(f"There are no error rates. {error}.")
        return None
    images = _prepared(held_out, preprocessing, run)

    def validate(extractor: Extractor) -> dict[str, float]:
        features = extractor.transform(list(images))
        return cosine_rates(dataclasses.replace(held_out, features=features), seed)

    return validate


def _train(trainer: NetworkTrainer, validate: Validation | None, run: Run) -> list[dict[str, Any]]:
    """Run the epochs that are not on disk. The curve shares the checkpoint, so the two agree."""
    progress = checkpoint.Progress(run.folder and run.folder / "checkpoints", _KIND, _VERSION)
    epochs, curve = trainer.recipe.epochs, []
    if saved := progress.load():
        snapshot, settings = saved
        trainer.restore(snapshot)
        curve = settings["curve"]
        run.say(f"Resuming, {len(curve)} of {epochs} epochs already finished")
    for epoch in run.track(range(len(curve), epochs), "Epochs", total=epochs, done=len(curve)):
        start = time.perf_counter()
        loss, accuracy = trainer.run_epoch(epoch)
        if not np.isfinite(loss):
            raise InputError(f"training diverged in epoch {epoch + 1}: lower --learning_rate")
        row = {"epoch": epoch + 1, "loss": loss, "train_accuracy": 100 * accuracy}
        if validate:
            row |= validate(network_extractor(trainer.recipe.network, trainer.network_arrays()))
        run.say(", ".join(f"{name} {value:.4g}" for name, value in row.items()))
        curve.append(row | {"seconds": time.perf_counter() - start})
        if (is_last := epoch + 1 == epochs) or progress.is_due():
            progress.save(trainer.snapshot(), {"curve": curve}, is_last)
    return curve


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
