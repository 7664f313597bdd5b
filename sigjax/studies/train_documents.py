"""Train the detector and the separator on generated documents."""

import hashlib
import time
from pathlib import Path
from typing import Any

import cv2
import jax
import numpy as np
import pandas as pd

from sigjax.data.files import is_clutter, natural_key
from sigjax.data.images import content_digest, list_images, read_image
from sigjax.data.layouts.boxed_pages import read_boxed_pages
from sigjax.documents.networks import darkness_of, resized, save_weights
from sigjax.documents.synthetic.examples import detector_batch, separator_batch
from sigjax.documents.synthetic.stock import BUNDLED_FONTS, RealPage, Stock
from sigjax.errors import InputError
from sigjax.models import checkpoint
from sigjax.models.networks.documents import trainer
from sigjax.studies.configs.documents import NETWORKS, TrainDocumentsConfig
from sigjax.studies.run import Run
from sigjax.studies.tables import Tables

_KIND, _VERSION = "document-training", 1
_BATCHES = {"detector": detector_batch, "separator": separator_batch}
_LONGEST_PAGE = 2400  # pixels; a longer page is halved, to save memory


def train_documents(config: TrainDocumentsConfig, run: Run | None = None) -> Tables:
    """Train, and leave each network in the run's folder as model/NAME.npz.

    Returns:
        A row for each network, and in `extra["curve"]` a row for each of its epochs.
    """
    run = run or Run()
    stock, files = open_stock(config, run)
    run.begin(also=hashlib.sha256("".join(map(content_digest, files)).encode()).hexdigest())
    curve = pd.DataFrame(
        [row for network in config.networks for row in _train(network, stock, config, run)]
    )
    results = curve.groupby("model", sort=False, as_index=False).agg(
        epochs=("epoch", "max"), loss=("loss", "last"), seconds=("seconds", "sum")
    )
    data = "synthetic documents" + " with real marks" * bool(files)
    results = results.assign(dataset=data, replication=0)
    facts = {"folder": str(run.folder or "")}
    return run.finish(Tables(results, {"curve": curve}, facts=facts))


def open_stock(config: TrainDocumentsConfig, run: Run) -> tuple[Stock, list[Path]]:
    """The marks that the documents are made of, and the files of the real ones."""
    files: list[Path] = []
    if config.signatures:
        folders = [
            f for f in Path(config.signatures).iterdir() if f.is_dir() and not is_clutter(f.name)
        ]
        if not folders:
            raise InputError(f"{config.signatures}: has no subfolder for each writer")
        folders.sort(key=lambda folder: natural_key(folder.name))
        files = [f for folder in folders[: config.signature_writers] for f in list_images(folder)]
    signatures = [darkness_of(read_image(file)) for file in files]
    pages, overlapped = [], []
    for page in run.track(read_boxed_pages(config.pages, "train") if config.pages else [], "Pages"):
        grey = read_image(page.path)
        for (left, top, right, bottom), touched in zip(page.boxes, page.overlapped, strict=True):
            ink = _without_letters(255 - grey[top:bottom, left:right])
            if touched:
                overlapped.append(ink)
            else:  # these are few, and the only real Latin signatures
                signatures += [ink] * 25
        step = 1 + (max(grey.shape) > _LONGEST_PAGE)
        size = np.array(grey.shape[::-1]) // step
        pages.append(RealPage.of(resized(grey, *size), page.boxes / step))
        files.append(page.path)
    fonts = config.print_fonts or BUNDLED_FONTS, config.hand_fonts or BUNDLED_FONTS[:1]
    return Stock(config.seed, *fonts, signatures, overlapped, pages), files


def _without_letters(ink: np.ndarray) -> np.ndarray:
    """A signature's box without the small marks along its top and bottom, which are type."""
    _, labels, stats, centres = cv2.connectedComponentsWithStats((ink > 127).view(np.uint8))
    is_small = stats[:, 2:4].max(axis=1) < 0.35 * len(ink)
    is_outer = np.abs(centres[:, 1] / len(ink) - 0.5) > 0.22
    return ink * ~(is_small & is_outer)[labels]


def _train(
    network: str, stock: Stock, config: TrainDocumentsConfig, run: Run
) -> list[dict[str, Any]]:
    """Run the epochs that are not on disk. A batch follows from the seed and its number alone."""
    state, step = trainer(network, config.epochs * config.steps, config.learning_rate, config.seed)
    folder, curve = run.folder and run.folder / "checkpoints" / network, []
    progress = checkpoint.Progress(folder, _KIND, _VERSION)
    if saved := progress.load():
        leaves, settings = saved
        ordered = [leaves[str(number)] for number in range(len(leaves))]
        state, curve = jax.tree.unflatten(jax.tree.structure(state), ordered), settings["curve"]
        run.say(f"{network}: resuming, {len(curve)} of {config.epochs} epochs already finished")
    for epoch in run.track(range(len(curve), config.epochs), network, config.epochs, len(curve)):
        start, losses = time.perf_counter(), []
        for number in range(config.steps):
            random = np.random.default_rng([config.seed, NETWORKS.index(network), epoch, number])
            batch = _BATCHES[network](stock, random)  # made while the device takes the last step
            state, loss = step(jax.block_until_ready(state), batch)
            losses.append(loss)
        mean = float(np.mean(losses))
        if not np.isfinite(mean):
            raise InputError(f"training diverged in epoch {epoch + 1}: lower --learning_rate")
        seconds = time.perf_counter() - start
        run.say(f"{network}: epoch {epoch + 1}, loss {mean:.4g}, {seconds:.0f} s")
        curve.append({"model": network, "epoch": epoch + 1, "loss": mean, "seconds": seconds})
        if (is_last := epoch + 1 == config.epochs) or progress.is_due():
            leaves = {str(number): leaf for number, leaf in enumerate(jax.tree.leaves(state))}
            progress.save(leaves, {"curve": curve}, is_last)
    if run.folder:
        save_weights(run.folder / "model" / f"{network}.npz", state.parameters["layers"])
    return curve
