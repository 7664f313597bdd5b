"""Fitting the constants that the default verifier ships with, and the priors of trained ones."""

import dataclasses
import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from sigjax.data.dataset import Dataset
from sigjax.data.load import load_dataset
from sigjax.data.synthetic_features import synthetic_features_like
from sigjax.errors import InputError
from sigjax.evaluation.metrics import error_rates
from sigjax.evaluation.writer_lists import listed_writers
from sigjax.features.seen import writer_marks
from sigjax.storage import atomic_file
from sigjax.studies.configs.calibrate import CalibrateConfig
from sigjax.studies.inputs import open_dataset
from sigjax.studies.run import Run
from sigjax.studies.tables import Tables
from sigjax.studies.verifying.operating_point import rates_at
from sigjax.verification.calibration import DEFAULTS, Calibration
from sigjax.verification.joined_scorer import scorer_for_images
from sigjax.verification.training import fitting
from sigjax.verification.training.comparisons import Sample, pool_samples
from sigjax.verification.training.fusion import calibrate, measured_thresholds
from sigjax.verification.verifier import FAR_PERCENT

VERSION = 1
_ABSENT = {
    "vectors": ("forgery", "drift", "critic"),
    "vectors_forged": ("critic",),
    "vectors_critic": (),
}


def calibrate_defaults(config: CalibrateConfig, run: Run | None = None) -> Tables:
    """Error rates on the writers that were fitted, with the constants in `facts["defaults"]`."""
    run = run or Run()
    images, vectors = _open(config, run)
    run.begin(*images, *([vectors] if vectors else []))
    defaults = json.loads(DEFAULTS.read_text(encoding="utf-8")) | {"version": VERSION}
    rows: list[dict[str, Any]] = []
    if images:
        defaults["images"] = _fit_images(images, config.seed, run, rows)
    if vectors:
        defaults |= _fit_vectors(vectors, config.seed, rows)
    defaults = json.loads(json.dumps(defaults), parse_float=lambda text: round(float(text), 5))
    if run.folder:
        with atomic_file(run.folder / DEFAULTS.name) as draft:
            draft.write_text(_compact(defaults) + "\n", encoding="utf-8")
    return run.finish(Tables(pd.DataFrame(rows), facts={"defaults": defaults}))


def _open(config: CalibrateConfig, run: Run) -> tuple[list[Dataset], Dataset | None]:
    images = []
    for name in ("cedar", "hindi", "bengali"):
        if path := getattr(config, name):
            dataset, flag = load_dataset(path), f"{name}_writers"
            writers = listed_writers(dataset, getattr(config, flag), flag)
            images.append(open_dataset(fitting.training_rows(dataset, writers, True), run))
            if dataset.images is None:
                raise InputError(f"--{name}: {dataset.name} holds no images")
    if config.gpds:
        vectors = fitting.training_rows(open_dataset(config.gpds, run), None, forgeries=True)
        if vectors.features is None or "validation" not in vectors.parts:
            raise InputError(f"--gpds: {vectors.name} must hold features, with a validation part")
        return images, vectors
    if images:
        return images, None
    drawn = open_dataset("", run, writers=5, genuine=6, skilled=4, seed=config.seed)
    vectors = synthetic_features_like("gpds", dimensions=64, scale=0.1, seed=config.seed)
    return [drawn], fitting.training_rows(vectors, None, forgeries=True)


def _fit_images(
    datasets: list[Dataset], seed: int, run: Run, rows: list[dict[str, Any]]
) -> dict[str, Any]:
    """Every data set counts alike. Each is also scored with constants fitted to the others."""
    scorer = scorer_for_images()
    samples = {dataset.name: _samples(dataset, seed, run) for dataset in datasets}
    calibration = _for_every_set(scorer.evidence_names, list(samples.values()))
    for name, own in samples.items():
        rows += _rates(name, "images", calibration, own)
        if others := [part for other, part in samples.items() if other != name]:
            blind = _for_every_set(scorer.evidence_names, others)
            rows += _rates(name, "images_other_sets", blind, own)
    trained_on = {
        f"{dataset.name} {writer}": marks
        for dataset in datasets
        for writer, marks in writer_marks(dataset).items()
    }
    return {"space": scorer.space, "calibration": calibration.to_json(), "trained_on": trained_on}


def _for_every_set(names: tuple[str, ...], sets: list[dict[int, Sample]]) -> Calibration:
    """Weights from all sets together, and thresholds at which even the hardest keeps its rate."""
    pooled = calibrate(names, pool_samples(sets))
    thresholds = [
        np.max(
            [measured_thresholds(pooled.score(s[c].evidence, c), s[c]) for s in sets if c in s],
            axis=0,
        )
        for c in pooled.counts.tolist()
    ]
    return dataclasses.replace(pooled, thresholds=np.array(thresholds))


def _fit_vectors(dataset: Dataset, seed: int, rows: list[dict[str, Any]]) -> dict[str, Any]:
    """A prior for each choice of evidence that a training set can lead to."""
    fitted, priors = fitting.fit(dataset, seed=seed), {}
    names = np.array(fitted.scorer.evidence_names)
    for prior, absent in _ABSENT.items():
        kept = np.array([not any(word in name for word in absent) for name in names])
        samples = {c: s._replace(evidence=s.evidence[:, kept]) for c, s in fitted.samples.items()}
        calibration = calibrate(names[kept].tolist(), samples)
        priors[prior] = {"calibration": calibration.to_json()}
        rows += _rates(dataset.name, prior, calibration, samples)
    return priors


def _samples(dataset: Dataset, seed: int, run: Run) -> dict[int, Sample]:
    """The slow part, kept on disk as a step."""

    def step(_: int) -> Tables:
        parts = fitting.calibration_samples(
            scorer_for_images(),
            dataset,
            takes_images=True,
            writers=dataset.writer_ids,
            seed=seed,
            track=lambda writers: run.track(writers, f"Comparing {dataset.name}"),
        )
        arrays = {
            f"{field}_{count}": array
            for count, sample in pool_samples(parts).items()
            for field, array in sample._asdict().items()
        }
        return Tables(arrays=arrays)

    arrays = run.steps(dataset.name, 1, step).arrays
    counts = sorted({int(key.rpartition("_")[2]) for key in arrays})
    samples = {c: Sample(*(arrays[f"{field}_{c}"] for field in Sample._fields)) for c in counts}
    return {c: s._replace(weights=s.weights / s.weights.sum()) for c, s in samples.items()}


def _rates(
    dataset: str, model: str, calibration: Calibration, samples: Mapping[int, Sample]
) -> Iterator[dict[str, Any]]:
    for count, sample in samples.items():
        scores = calibration.score(sample.evidence, count)
        rates = error_rates(scores, sample.kinds, np.unique_inverse(sample.writers)[1])
        yield (
            {"dataset": dataset, "model": model, "replication": 0, "references": count}
            | {name: rates[name] for name in ("eer_global", "eer_random")}
            | rates_at(scores >= calibration.threshold(count, FAR_PERCENT), sample.kinds)
        )


def _compact(value: Any, indent: str = "") -> str:
    """JSON with a line for each row of a table."""
    inner = indent + " "
    if isinstance(value, dict):
        lines = [f"{inner}{json.dumps(key)}: {_compact(v, inner)}" for key, v in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], list):
        return "[\n" + ",\n".join(inner + json.dumps(row) for row in value) + f"\n{indent}]"
    return json.dumps(value)
