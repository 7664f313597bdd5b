"""Turn a data set of images into features, which every experiment then takes as --dataset.

  sigjax extract SIGNATURES features.npz
  sigjax extract SIGNATURES features.mat --extractor=signet:signet.pth

A .npz or .mat file holds sigver's arrays: features, y, yforg and filenames. A .csv file is a table.
Any other name is a new folder of real_<writer>.mat and forg_<writer>.mat, like the published sets.
Every image gets a row. Copies of a signature are marked, and experiments leave them out.
"""

import argparse
import functools
import os
from collections.abc import Callable
from pathlib import Path

from sigjax.errors import InputError
from sigjax.storage import local_path
from sigjax.text import printable

_FILE_SUFFIXES = (".npz", ".mat", ".csv")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", help="a folder of images, or a CSV list of them")
    parser.add_argument("output", type=Path, help="a .npz, .mat or .csv file, or a new folder")
    parser.add_argument(
        "--extractor",
        default="default",
        help="a name, a trained network's folder, SigNet's .pth file, or package.module:Class",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace an existing file")
    parser.add_argument("--no-cache", action="store_true", help="keep no copy of the features")


def run(arguments: argparse.Namespace) -> None:
    output = local_path(arguments.output)
    _check_output(output, Path(arguments.dataset).expanduser(), arguments.overwrite)

    from sigjax.cli.runtime import prepare_runtime
    from sigjax.data.load import load_dataset

    prepare_runtime()
    dataset = load_dataset(arguments.dataset)
    if dataset.images is None:
        raise InputError(f"{arguments.dataset} holds features already, and no images")

    from rich.console import Console
    from rich.progress import Progress

    from sigjax.data.save import save_dataset
    from sigjax.features.extraction import extract
    from sigjax.features.extractor import get_extractor
    from sigjax.studies.near_duplicates import mark_near_duplicates

    extractor = get_extractor(arguments.extractor)
    print(printable(str(dataset)), flush=True)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_interactive) as bars:

        def bar(label: str) -> Callable[[int], None]:
            return functools.partial(bars.advance, bars.add_task(label, total=len(dataset)))

        cache = not arguments.no_cache
        dataset = extract(dataset, extractor, cache=cache, progress=bar("Extracting"))
        if not dataset.synthetic:
            dataset = mark_near_duplicates(dataset, bar("Looking for copies"))
    save_dataset(dataset, output)
    rows, columns = dataset.vectors.shape
    print(
        printable(f"Wrote {rows:,} x {columns:,} features of {dataset.feature_space} to {output}")
    )
    if copies := rows - len(dataset.distinct_rows()):
        print(f"Rows that copy another signature, and that experiments will leave out: {copies:,}")


def _check_output(output: Path, source: Path, overwrite: bool) -> None:
    """Refuse at once what would otherwise fail, or lose data, after minutes of work."""
    is_file = output.suffix.lower() in _FILE_SUFFIXES
    if output.exists() and source.exists() and output.samefile(source):
        raise InputError(f"{output} is the data set itself; choose another output")
    if is_file and output.is_dir():
        raise InputError(f"{output} is a folder; choose another name")
    if is_file and output.exists() and not overwrite:
        raise InputError(f"{output} already exists; add --overwrite to replace it")
    if not is_file and output.exists() and (output.is_file() or any(output.iterdir())):
        raise InputError(f"{output} already exists; give a .npz, .mat or .csv file or a new folder")
    if not is_file and output.resolve().is_relative_to(source.resolve()):
        raise InputError(f"{output} is among the images; give a folder outside {source}")
    parent = next(folder for folder in output.absolute().parents if folder.exists())
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise InputError(f"{output}: cannot write in {parent}")
