"""Fit a verifier, and its thresholds, to your own signatures.

  sigjax train DATASET --output_dir=FOLDER

Skilled forgeries are used if the set has them, and an exploitation part never is.
Give the folder to verify, enroll and identify as --model.
"""

import argparse
from pathlib import Path

from sigjax.cli import verifying
from sigjax.cli.runtime import prepare_runtime
from sigjax.errors import InputError
from sigjax.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    path = verifying.path_text
    parser.add_argument("dataset", metavar="DATASET", type=path, help="images or features")
    parser.add_argument("--output_dir", metavar="FOLDER", type=path, required=True)
    parser.add_argument("--train_writers", metavar="IDS", help="such as 1-80,95 (default: all)")
    parser.add_argument("--extractor", help="a trained network, or any other extractor, to add")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--overwrite", action="store_true", help="replace a verifier in FOLDER")


def run(arguments: argparse.Namespace) -> None:
    prepare_runtime()
    from sigjax.data.load import load_dataset
    from sigjax.evaluation.writer_lists import listed_writers
    from sigjax.studies.run import Run
    from sigjax.verification.saved import FILE
    from sigjax.verification.verifier import Verifier

    folder = Path(arguments.output_dir).expanduser()
    if (folder / FILE).exists() and not arguments.overwrite:
        raise InputError(f"{folder}: already holds a verifier; --overwrite replaces it")
    dataset, writers = load_dataset(arguments.dataset), arguments.train_writers
    if writers is not None:
        writers = listed_writers(dataset, writers.split(","), "train_writers")
    folder.mkdir(parents=True, exist_ok=True)  # a bad path is refused before the work
    progress = Run(console=True)
    progress.say(str(dataset))
    verifier = Verifier.train(
        dataset,
        arguments.extractor,
        train_writers=writers,
        seed=arguments.seed,
        track=lambda names: progress.track(names, "Comparing"),
    )
    verifier.save(folder)
    print(printable(f"{verifier}: {folder}"))
    if not verifier.calibration.measured:
        print("There were no skilled forgeries, so its false-accept rates are estimates.")
