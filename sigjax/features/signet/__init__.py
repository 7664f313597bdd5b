"""SigNet as an extractor, with weights from sigver's .pth files or from `train_extractor`."""

from __future__ import annotations

import copy
import functools
import re
from collections.abc import Sequence
from pathlib import Path

import jax
import numpy as np

from sigjax.data.dataset import Dataset
from sigjax.data.families import CANVASES
from sigjax.data.layouts.arrays import SIGVER_IMAGES
from sigjax.errors import InputError
from sigjax.features.batches import images_a_call, in_padded_batches
from sigjax.features.extractor import Extractor, fingerprint
from sigjax.features.signet.preprocessing import RESIZED, crop_centre, preprocess
from sigjax.features.signet.pth import read_state_dict
from sigjax.kernels.networks.signet import KERNEL_SHAPES, Layer, fold, forward
from sigjax.storage import cache_folder

Canvas = tuple[int, int]

_NORM_NAMES = {"scale": "weight", "bias": "bias", "mean": "running_mean", "var": "running_var"}


class SigNetInput(Extractor):
    """SigNet's preprocessing. Without a `canvas`, a published set gets its own, and others GPDS's.

    The canvas makes up for a set's scan resolution, so it is not part of the feature space.
    """

    def __init__(self, canvas: Canvas | None = None) -> None:
        self.canvas = canvas or CANVASES["gpds"]
        self._canvas_is_chosen = canvas is not None
        self._preprocessed = False

    def for_dataset(self, dataset: Dataset) -> SigNetInput:
        adapted = copy.copy(self)
        adapted._preprocessed = dataset.layout == SIGVER_IMAGES
        if not self._canvas_is_chosen and dataset.family in CANVASES:
            adapted.canvas = rows, columns = CANVASES[dataset.family]
            adapted.spec = self.spec and f"{split_canvas(self.spec)[0]}@{rows}x{columns}"
        return adapted

    @property
    def cache_name(self) -> str:
        return f"{self.feature_space} {self.canvas} {self._preprocessed}"

    def prepare(self, image: np.ndarray) -> np.ndarray:
        if self._preprocessed and image.shape == RESIZED:
            return 255 - image
        return preprocess(image, self.canvas)


class SigNetExtractor(SigNetInput):
    """2,048 values. `weights` is the state of a `SigNet` as nested arrays."""

    name = "signet"

    def __init__(self, weights: dict, canvas: Canvas | None = None) -> None:
        super().__init__(canvas)
        self.version = f"1-{fingerprint(jax.tree.leaves(weights))}"
        self.batch_size = images_a_call()
        self._layers: tuple[Layer, ...] = fold(weights)

    def transform(self, prepared: Sequence[np.ndarray]) -> np.ndarray:
        crops = [crop_centre(image) for image in prepared]
        return in_padded_batches(functools.partial(forward, self._layers), crops)


class ImportedSigNet(SigNetExtractor):
    """Weights in sigver's format, whose published files were trained on GPDS's development part."""

    def seen_writers(self, dataset: Dataset) -> list[str]:
        seen = (dataset.parts == "development") & (dataset.family == "gpds")
        return list(dict.fromkeys(dataset.writers[seen].tolist()))


def official_signet(argument: str | Path = "", fetched: str = "signet") -> ImportedSigNet:
    """SigNet from "PATH" or "PATH@ROWSxCOLUMNS". With no path, from what `sigjax fetch` stored."""
    name, canvas = split_canvas(str(argument))
    path = Path(name).expanduser().resolve() if name else cache_folder("weights") / f"{fetched}.pth"
    if not name and not path.exists():
        raise InputError(f"SigNet needs weights: run `sigjax fetch {fetched}`, or give signet:PATH")
    extractor = ImportedSigNet(import_weights(path), canvas)
    extractor.spec = f"signet:{path}{str(argument).removeprefix(name)}"
    return extractor


official_signet_f = functools.partial(official_signet, fetched="signet_f")


def split_canvas(text: str) -> tuple[str, Canvas | None]:
    """What comes before a final "@ROWSxCOLUMNS", and that canvas."""
    match = re.fullmatch(r"(.*)@(\d{1,9})x(\d{1,9})", text)
    if not match:
        return text, None
    canvas = int(match[2]), int(match[3])
    if not all(least <= side <= 20_000 for least, side in zip(RESIZED, canvas, strict=True)):
        raise InputError(f"{text}: SigNet's canvas must be from 170x242 to 20000x20000")
    return match[1], canvas


def import_weights(path: Path) -> dict:
    """A .pth file's tensors as the state of a `SigNet`."""
    return weights_of_state(read_state_dict(path), str(path))


def weights_of_state(state: dict[str, np.ndarray], source: str) -> dict:
    """Tensors under sigver's names, checked and rearranged. Messages call them `source`."""

    def tensor(key: str, shape: tuple[int, ...]) -> np.ndarray:
        if key not in state:
            raise InputError(f"{source}: not SigNet's weights: it has no {key}")
        if state[key].shape != shape:
            raise InputError(
                f"{source}: {key} has shape {state[key].shape}, and SigNet's has {shape}"
            )
        values = state[key].astype(np.float32, copy=False)
        if not np.isfinite(values).all() or (key.endswith("var") and values.min() < 0):
            raise InputError(f"{source}: {key} holds impossible values")
        return values

    weights = {}
    for name, (*window, inputs, outputs) in KERNEL_SHAPES.items():
        kind = "conv" if window else "fc"
        prefix = f"{kind}_layers.{name}"
        kernel = tensor(f"{prefix}.{kind}.weight", (outputs, inputs, *window))
        weights[name] = {
            "layer": {"kernel": np.ascontiguousarray(np.moveaxis(kernel, (0, 1), (-1, -2)))},
            "norm": {
                ours: tensor(f"{prefix}.bn.{theirs}", (outputs,))
                for ours, theirs in _NORM_NAMES.items()
            },
        }
    return weights
