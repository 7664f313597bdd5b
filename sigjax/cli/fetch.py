"""Download the SigNet features or weights that Hafemann et al. publish.

  gpds, mcyt, cedar, brazilian   features, into a folder such as ./gpds_signet
  signet, signet_f               weights, into sigjax's cache, for --extractor=signet

Nothing is put in place until it has been checked to be what it claims.
"""

import argparse
import functools
from pathlib import Path

from sigjax.storage import cache_folder

NAMES = ("gpds", "mcyt", "cedar", "brazilian", "signet", "signet_f")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=NAMES, metavar="NAME", help=", ".join(NAMES))
    parser.add_argument("--output_dir", type=Path, metavar="FOLDER", help="the folder to put it in")
    parser.add_argument(
        "--source",
        "--url",
        metavar="URL_OR_FILE",
        help="a mirror, or a file that you downloaded yourself (default: the authors' link)",
    )


def run(arguments: argparse.Namespace) -> None:
    from rich import progress
    from rich.console import Console

    from sigjax.data import fetch

    download = fetch.DOWNLOADS[arguments.name]
    folder = arguments.output_dir or (Path() if download.family else cache_folder("weights"))
    target = folder.expanduser() / download.saved_as
    source = arguments.source or download.url
    print(f"{download.description}\n{download.terms}\n", flush=True)
    check = functools.partial(fetch.check_features, download.family) if download.family else _signet
    if target.is_file() or (target.is_dir() and any(target.iterdir())):
        check(target)
        print(f"{target} is already there.")
        return

    console = Console(stderr=True)
    columns = (progress.BarColumn(), progress.DownloadColumn(), progress.TransferSpeedColumn())
    with progress.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        advance = functools.partial(bar.advance, bar.add_task("", total=None))
        if download.family:
            fetch.fetch_features(download.family, source, target, advance)
        else:
            fetch.fetch_file(source, target, check, advance)
    print(f"Saved {target}")


def _signet(path: Path) -> None:
    from sigjax.features.signet import import_weights

    import_weights(path)
