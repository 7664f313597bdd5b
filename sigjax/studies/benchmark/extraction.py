"""From image files to features, with an empty feature cache. SigNet's weights are random."""

import json
import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sigjax.data.families import CANVASES
from sigjax.errors import InputError
from sigjax.studies.benchmark.job import Agreement, Contender, Job, Workload, peak_megabytes
from sigjax.studies.configs.benchmark import BenchmarkConfig

_IMAGES, _BATCH = 1600, 32
_CANVAS = CANVASES["cedar"]
_TOLERANCE = 1e-3  # leaves room for pixels that differ by one grey level
_FLAT_MEGABYTES = 100


class _Answer(NamedTuple):
    features: np.ndarray
    megabytes: float  # the process's peak so far, less the features themselves


def _prepare(config: BenchmarkConfig, folder: Path) -> Workload:
    if not (folder / "scans.json").exists():
        count = max(4, round(_IMAGES * config.scale))
        (folder / "scans.json").write_text(json.dumps(_scans(config, count, folder)))
        np.savez(folder / "signet.npz", **_random_state(config.seed))  # type: ignore[arg-type]
    return Workload(f"{len(_paths(folder)):,} images")


def _scans(config: BenchmarkConfig, count: int, folder: Path) -> list[str]:
    from sigjax.data.load import load_dataset
    from sigjax.data.save import save_dataset
    from sigjax.data.synthetic_signatures import synthetic_signatures

    source = config.images or folder / "scans"
    if not config.images:
        drawn = synthetic_signatures(-(-count // 4), 2, 2, seed=config.seed, size=(350, 560))
        save_dataset(drawn, source)
    images = load_dataset(source).without_duplicates().images
    if not images or not isinstance(images[0], Path):
        raise InputError(f"--images: {source} holds no image files")
    return [str(path) for path in images[:count]]


def _random_state(seed: int) -> dict[str, np.ndarray]:
    from sigjax.kernels.networks.signet import KERNEL_SHAPES

    rng, state = np.random.default_rng(seed), {}
    for name, (*window, inputs, outputs) in KERNEL_SHAPES.items():
        kind = "conv" if window else "fc"
        prefix = f"{kind}_layers.{name}"
        kernel = rng.standard_normal((outputs, inputs, *window), np.float32)
        state[f"{prefix}.{kind}.weight"] = kernel * (2 / kernel[0].size) ** 0.5
        for part, mean in {"weight": 1, "bias": 0, "running_mean": 0, "running_var": 1}.items():
            state[f"{prefix}.bn.{part}"] = mean + rng.random(outputs, np.float32) / 2 - 0.25
    return state


def _paths(folder: Path) -> list[str]:
    return json.loads((folder / "scans.json").read_text())


def _ours(name: str, share: float, folder: Path) -> Callable[[], _Answer]:
    from sigjax.features.extraction import extract_images
    from sigjax.features.extractor import get_extractor
    from sigjax.features.signet import SigNetExtractor, weights_of_state

    paths = _paths(folder)
    paths = paths[: round(share * len(paths))]
    if name == "signet":
        weights = weights_of_state(dict(np.load(folder / "signet.npz")), "random weights")
        extractor = get_extractor(SigNetExtractor(weights, _CANVAS))
    else:
        extractor = get_extractor(name)

    def call() -> _Answer:
        os.environ["SIGJAX_CACHE"] = tempfile.mkdtemp(dir=folder)  # this process is ours alone
        features = extract_images(paths, extractor, cache=True)
        return _Answer(features, peak_megabytes() - features.nbytes / 2**20)

    return call


def _pytorch(folder: Path) -> Callable[[], _Answer]:
    import torch
    from PIL import Image

    from sigjax.studies.benchmark import torch_signet

    paths, network = _paths(folder), torch_signet.random_signet()
    state = {
        name: torch.from_numpy(array) for name, array in np.load(folder / "signet.npz").items()
    }
    network.load_state_dict(network.state_dict() | state)
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload, unused-ignore]

    def prepare(path: str) -> np.ndarray:
        with Image.open(path) as image:
            return torch_signet.preprocess(np.asarray(image.convert("L")), _CANVAS)

    def call() -> _Answer:
        # The peer too has every core at each stage.
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            images = np.stack(list(pool.map(prepare, paths)))
        batches = np.split(images, range(_BATCH, len(images), _BATCH))
        features = np.concatenate([torch_signet.features(network, batch) for batch in batches])
        return _Answer(features, peak_megabytes())

    return call


def _same_features(_: Path, ours: _Answer, theirs: _Answer | None) -> Agreement:
    if theirs is None:
        return Agreement(None, "")
    # Some scans differ by design: those that the usual preprocessing cuts or misreads.
    same = np.abs(ours.features - theirs.features).max(axis=1) < _TOLERANCE
    return Agreement(
        bool(same.mean() > 0.95), f"{same.sum():,} of {len(same):,} images within {_TOLERANCE}"
    )


def _length(_: Path, ours: _Answer, __: _Answer | None) -> Agreement:
    return Agreement(None, f"{ours.features.shape[1]:,} values an image")


def _flat(_: Path, whole: _Answer, quarter: _Answer | None) -> Agreement:
    if quarter is None:
        return Agreement(None, "")
    sizes = (
        f"{run.megabytes:,.0f} MB for {len(run.features):,} images" for run in (quarter, whole)
    )
    flat = whole.megabytes - quarter.megabytes < _FLAT_MEGABYTES
    return Agreement(flat, f"peak beside the features: {', '.join(sizes)}")


_OURS = {name: Contender("sigjax", partial(_ours, name, 1)) for name in ("signet", "default")}
JOBS = (
    Job(
        "extract_signet",
        _prepare,
        _OURS["signet"],
        [Contender("scikit-image and PyTorch", _pytorch, ("skimage", "torch"))],
        _same_features,
    ),
    Job(
        "extract_default",
        _prepare,
        _OURS["default"],
        [_OURS["signet"]._replace(name="sigjax's SigNet")],
        _length,
    ),
    Job(
        "extract_handcrafted",
        _prepare,
        Contender("sigjax", partial(_ours, "handcrafted", 1)),
        [],
        _length,
    ),
    *(
        Job(
            f"memory_{name}",
            _prepare,
            ours,
            [Contender("sigjax on a quarter of the images", partial(_ours, name, 0.25))],
            _flat,
        )
        for name, ours in _OURS.items()
    ),
)
