"""Ribeiro et al.'s Table 1 and ratio sweep, with what the first step's errors add to them."""

from typing import Any

import numpy as np
import pandas as pd

from sigjax.data.dataset import Dataset
from sigjax.evaluation.splits import generator
from sigjax.studies.configs.two_step import TwoStepConfig
from sigjax.studies.holdout import (
    detection_rates,
    first_writers,
    hold_out,
    is_forged,
    open_writers,
    percent,
)
from sigjax.studies.run import Run
from sigjax.studies.tables import Tables
from sigjax.studies.two_step.feature_sweeps import sweep_features
from sigjax.verification.two_step import SpecificClassifiers, TwoStepModel

TABLE_1_WRITERS = (10, 20, 39, 44, 60, 120, 200, 240, 300)
_BOTH_STEPS = (
    "identification_accuracy",
    "end_to_end_accuracy",
    "generic_accuracy",
    "chosen_accuracy",
    "specific_share",
)


def two_step(config: TwoStepConfig, run: Run | None = None) -> Tables:
    """One row for each number of writers, classifier and replication."""
    run = run or Run()
    most = max(config.writers, default=None)
    dataset = open_writers(config.dataset, config.extractor, most, config.seed, run)
    available = len(dataset.writer_ids)
    counts = sorted(set(config.writers or np.minimum(TABLE_1_WRITERS, available).tolist()))
    dataset = first_writers(dataset, counts[-1])
    run.begin(dataset)

    def step(number: int) -> Tables:
        replication, place = divmod(number, len(counts))
        own = first_writers(dataset, counts[place])
        names = dict.fromkeys(config.classifiers)
        return Tables.concat(_evaluate(own, name, replication, config) for name in names)

    def specific_rates(features: np.ndarray, replication: int) -> dict[str, float]:
        model = SpecificClassifiers(config.classifiers[0], **_settings(config, replication))
        held = _fit(model, dataset, features, replication, config)
        flagged = model.specific_scores(features[held], dataset.writers[held]) > 0
        return detection_rates(flagged, is_forged(dataset)[held])

    tables = run.steps("Runs", config.replications * len(counts), step)
    tables.facts["ratio"] = config.ratio
    if config.sweep_replications and dataset.images is not None:
        tables = Tables.concat([tables, sweep_features(dataset, specific_rates, config, run)])
    return run.finish(tables)


def _settings(config: TwoStepConfig, replication: int) -> dict[str, Any]:
    seed = int(generator(config.seed, "folds", replication).integers(2**31))
    grid = {"costs": config.costs, "gammas": config.gammas}
    return {"folds": config.folds, "random_state": seed, **grid}


def _fit(
    model: SpecificClassifiers,
    dataset: Dataset,
    features: np.ndarray,
    replication: int,
    config: TwoStepConfig,
) -> np.ndarray:
    """Train on this replication's training rows, and return the mask of the others."""
    held = hold_out(dataset, generator(config.seed, "hold out", replication))
    model.fit(features[~held], dataset.writers[~held], dataset.kinds[~held])
    return held


def _evaluate(dataset: Dataset, name: str, replication: int, config: TwoStepConfig) -> Tables:
    limit, settings = config.end_to_end_replications, _settings(config, replication)
    if limit is None or replication < limit:
        model: SpecificClassifiers = TwoStepModel(name, ratio=config.ratio, **settings)
    else:
        model = SpecificClassifiers(name, **settings)
    x, writers, forged = dataset.vectors, dataset.writers, is_forged(dataset)
    held = _fit(model, dataset, x, replication, config)
    flagged = model.specific_scores(x, writers) > 0
    right = pd.Series(flagged == forged)

    labels = {
        "dataset": dataset.name,
        "model": name,
        "replication": replication,
        "writers": len(model.writers_),
    }
    row = labels | detection_rates(flagged[held], forged[held])
    row["train_accuracy"] = percent(right[~held])
    row["test_accuracy_writer_sd"] = 100 * right[held].groupby(writers[held]).mean().std()
    row |= dict.fromkeys(_BOTH_STEPS, np.nan)
    if not isinstance(model, TwoStepModel):
        return Tables(pd.DataFrame([row]))

    x, writers, forged, specific = x[held], writers[held], forged[held], flagged[held]
    identified, generic = model.identify(x) == writers, model.generic_scores(x) > 0

    def at_ratio(ratio: float) -> dict[str, float]:
        chosen = np.where(model.uses_specific(writers, ratio), specific, generic)
        return {
            "chosen_accuracy": percent(chosen == forged),
            # A signature that goes to another writer is an error, whatever is then said of it.
            "end_to_end_accuracy": percent(identified & (chosen == forged)),
            "specific_share": percent(model.uses_specific(model.writers_, ratio)),
            "sensitivity": percent(chosen[forged]),
            "specificity": percent(~chosen[~forged]),
        }

    row |= {key: rate for key, rate in at_ratio(config.ratio).items() if key in _BOTH_STEPS}
    row["identification_accuracy"] = percent(identified)
    row["generic_accuracy"] = percent(generic == forged)
    ratios = [labels | {"ratio": ratio} | at_ratio(ratio) for ratio in sorted(set(config.ratios))]
    return Tables(pd.DataFrame([row]), {"ratios": pd.DataFrame(ratios)})
