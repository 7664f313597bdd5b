"""Do paper tone, margins, file format or resolution move the default verifier's error rates?"""

import dataclasses
import io
from collections.abc import Sequence

import numpy as np
import pandas as pd
from PIL import Image

from sigjax.data.dataset import Kind
from sigjax.data.images import ImageSource, read_image
from sigjax.errors import InputError
from sigjax.evaluation.metrics import error_rates
from sigjax.evaluation.protocols import protocol_for
from sigjax.evaluation.splits import generator
from sigjax.evaluation.trials import draw_trials
from sigjax.evaluation.writer_lists import listed_writers
from sigjax.studies.configs.verification import InvarianceConfig
from sigjax.studies.inputs import load_input, open_dataset
from sigjax.studies.run import Run
from sigjax.studies.tables import Tables
from sigjax.studies.verifying.operating_point import rates_at
from sigjax.studies.verifying.trials import decide_trials, shipped_fingerprint
from sigjax.verification.training.comparisons import Comparisons
from sigjax.verification.verifier import FAR_PERCENT, Verifier


def invariance(config: InvarianceConfig, run: Run | None = None) -> Tables:
    """A row for each change and replication; the model "original" has none."""
    run = run or Run()
    if config.dataset:
        source = load_input(config.dataset, run)
    else:
        source = open_dataset("", run, writers=4, genuine=6, skilled=3, seed=config.seed)
    if config.test_writers:
        source = source.select(listed_writers(source, config.test_writers, "test_writers"))
    dataset = open_dataset(source, run)
    if dataset.images is None:
        raise InputError(f"{dataset.name} holds features, and images are needed")
    images, protocol = dataset.images, protocol_for(dataset)
    if (dataset.kinds == Kind.SKILLED).any():
        protocol = dataclasses.replace(protocol, random=0)
    draws = [
        draw_trials(dataset, dataset.writer_ids, protocol, generator(config.seed, "trials", number))
        for number in range(config.replications)
    ]
    run.begin(dataset, also=shipped_fingerprint())
    verifier, changes = Verifier(), ["original", *dict.fromkeys(config.changes)]

    def measure(step: int) -> Tables:
        change, rows = changes[step], []
        comparisons = Comparisons(verifier.scorer, dataset, takes_images=True)
        offset = len(dataset) * change.startswith("questioned")
        comparisons.signatures = _Changed(images, change, offset, config.seed)
        for replication, trials in enumerate(draws):
            asked = dataclasses.replace(trials, questioned=trials.questioned + offset)
            scores, accepted = decide_trials(verifier, comparisons, asked, FAR_PERCENT)
            rows.append(
                {"dataset": dataset.name, "model": change, "replication": replication}
                | error_rates(scores, trials.kinds, trials.claims)
                | rates_at(accepted, trials.kinds)
            )
        return Tables(pd.DataFrame(rows))

    return run.finish(run.steps("Changes", len(changes), measure))


@dataclasses.dataclass
class _Changed:
    """Images changed as they are read. Rows below `offset` are the originals."""

    images: Sequence[ImageSource]
    change: str
    offset: int
    seed: int

    def __getitem__(self, row: int) -> ImageSource:
        if row < self.offset or self.change == "original":
            return self.images[row]
        grey, rng = read_image(self.images[row - self.offset]), generator(self.seed, "change", row)
        if self.change == "tone":
            ink, paper = rng.uniform(0, 60), rng.uniform(170, 255)
            return np.rint(ink + (paper - ink) / 255 * grey).astype(np.uint8)
        if self.change == "margins":
            return np.pad(grey, rng.integers(0, 200, (2, 2)), constant_values=np.median(grey))
        picture = Image.fromarray(grey)
        if self.change == "jpeg":
            picture.save(buffer := io.BytesIO(), "JPEG", quality=75)
            return Image.open(buffer)
        factor = 0.5 if self.change.endswith("half") else 2
        return picture.resize((round(picture.width * factor), round(picture.height * factor)))
