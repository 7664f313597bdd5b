"""Ribeiro et al.'s ranking of the features (Fig. 3) and sweep of MDF's T and R (Fig. 4)."""

import functools
from collections.abc import Callable

import numpy as np
import pandas as pd

from sigjax.data.dataset import Dataset
from sigjax.features.extraction import prepare_images
from sigjax.features.handcrafted import FEATURES, PAPER_BEST, HandcraftedExtractor
from sigjax.studies.configs.two_step import TwoStepConfig
from sigjax.studies.run import Run
from sigjax.studies.tables import Tables

_SETS = [*((name,) for name in FEATURES), PAPER_BEST, FEATURES]


def sweep_features(
    dataset: Dataset,
    rates: Callable[[np.ndarray, int], dict[str, float]],
    config: TwoStepConfig,
    run: Run,
) -> Tables:
    """The tables `ranking` and `mdf`, from the `rates` of given features in a given replication."""
    bands, transitions = sorted(set(config.bands)), sorted(set(config.transitions))
    everything = HandcraftedExtractor(FEATURES)

    @functools.cache
    def inks() -> list[np.ndarray]:
        return list(run.track(prepare_images(dataset, everything), "Finding ink", len(dataset)))

    @functools.cache
    def table(extractor: HandcraftedExtractor) -> pd.DataFrame:
        return pd.DataFrame(extractor.transform(inks()), columns=extractor.columns)

    def rows(source: HandcraftedExtractor, part: HandcraftedExtractor) -> pd.DataFrame:
        features = table(source)[list(part.columns or ())].to_numpy()
        return pd.DataFrame(
            {"values": features.shape[1], "replication": replication} | rates(features, replication)
            for replication in range(config.sweep_replications)
        )

    def rank(number: int) -> Tables:
        name = "all" if _SETS[number] == FEATURES else "+".join(_SETS[number])
        frame = rows(everything, HandcraftedExtractor(name)).assign(features=name)
        return Tables(extra={"ranking": frame})

    def sweep(number: int) -> Tables:
        # The columns of a smaller T are among those of the largest.
        largest = HandcraftedExtractor("mdf", transitions[-1], bands[number])
        frames = [
            rows(largest, HandcraftedExtractor("mdf", count, bands[number])).assign(
                transitions=count, bands=bands[number]
            )
            for count in transitions
        ]
        return Tables(extra={"mdf": pd.concat(frames)})

    ranking = run.steps("Feature ranking", len(_SETS), rank)
    return Tables.concat([ranking, run.steps("MDF sweep", len(bands), sweep)])
