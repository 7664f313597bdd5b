"""A testbed whose training and test writers can be listed by hand."""

import dataclasses

import numpy as np

from sigjax.data.dataset import Dataset
from sigjax.errors import InputError
from sigjax.evaluation.writer_lists import listed_writers
from sigjax.studies.configs.dichotomy import VerificationConfig
from sigjax.studies.configs.verification import TrialsConfig
from sigjax.studies.inputs import (
    Features,
    listed,
    load_input,
    open_dataset,
    writers_behind_features,
)
from sigjax.studies.run import Run
from sigjax.studies.testbed import Testbed


def load_sides(config: TrialsConfig, run: Run, **synthetic: int) -> Dataset:
    """The writers that the config lists, copies and all: the search for those reads every image."""
    if config.dataset:
        return with_sides(load_input(config.dataset, run), config)
    return with_sides(open_dataset("", run, seed=config.seed, **synthetic), config)


def with_sides(dataset: Dataset, config: TrialsConfig) -> Dataset:
    """The listed writers alone, with those to be tested as the exploitation part."""
    if not config.test_writers and not config.train_writers:
        return dataset
    test, train = (
        np.isin(dataset.writers, listed_writers(dataset, getattr(config, flag), flag))
        for flag in ("test_writers", "train_writers")
    )
    reserved = dataset.parts == "exploitation"
    if not config.test_writers:
        test = reserved if reserved.any() else ~train
    if (barred := train & (test | reserved)).any():
        writers = listed(dataset.take(barred).writer_ids)
        raise InputError(f"--train_writers: these are kept for testing: {writers}")
    if not test.any():
        raise InputError("--train_writers leaves nobody to test")
    if not config.train_writers:
        train = ~test & ~reserved
    parts = np.where(test, "exploitation", dataset.parts)
    seen = tuple(writers_behind_features(dataset))  # the old parts are what says so
    return dataclasses.replace(dataset, parts=parts, learned_from=seen).take(test | train)


def testbed_for(features: Features, config: TrialsConfig, references: int | None) -> Testbed:
    settings = VerificationConfig(
        seed=config.seed, replications=config.replications, references=references
    )
    return Testbed(features, settings)
