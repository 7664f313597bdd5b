"""Find what in a data set could flatter or spoil a result.

It counts signatures, lists unreadable files and duplicates, measures how well paper brightness,
image size and the like tell genuine from forged, and shows what preprocessing does.
"""

import argparse
import hashlib
import json
import re
from pathlib import Path

import sigjax
from sigjax.errors import InputError
from sigjax.storage import atomic_file

_RECORD = "audit.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a data set of images or features")
    parser.add_argument(
        "--output_dir",
        type=Path,
        metavar="FOLDER",
        help="where report.html and the tables go (default: results/audit-NAME-HASH)",
    )
    parser.add_argument(
        "--strict", action="store_true", help="exit with status 1 if a problem is found"
    )


def run(arguments: argparse.Namespace) -> int:
    from sigjax.data.load import load_dataset

    dataset = load_dataset(arguments.path)
    source = str(Path(arguments.path).expanduser().resolve())
    name = re.sub(r"\W+", "-", dataset.name)
    usual = f"results/audit-{name}-{hashlib.sha256(ascii(source).encode()).hexdigest()[:6]}"
    folder = (arguments.output_dir or Path(usual)).expanduser()
    _check_free(folder, source)

    from sigjax.reports.audit import report
    from sigjax.reports.spreadsheet import write_csv
    from sigjax.reports.terminal import print_report, say
    from sigjax.studies.audit import audit
    from sigjax.studies.run import Run

    tables = audit(dataset, Run(console=True))
    page = report(tables)
    record = {"version": 1, "path": source, "sigjax": sigjax.__version__}
    with atomic_file(folder / _RECORD) as draft:
        draft.write_text(json.dumps(record | {"fingerprint": tables.data[0].fingerprint}, indent=2))
    write_csv(tables.results, folder / "findings.csv")
    for table, frame in tables.extra.items():
        write_csv(frame, folder / "tables" / f"{table}.csv")
    saved = page.save(folder)

    print_report(page)
    for level, _, finding in tables.results.itertuples(index=False):
        say(f"{level.capitalize()}: {finding}")
    say(f"{page.lead} The report is {saved}")
    return int(arguments.strict and (tables.results["level"] == "problem").any())


def _check_free(folder: Path, source: str) -> None:
    """An audit replaces only an earlier audit of the same path, as after mending the data."""
    if not folder.exists() or not any(folder.iterdir()):
        return
    try:
        same = json.loads((folder / _RECORD).read_bytes())["path"] == source
    except (OSError, ValueError, LookupError, TypeError):
        same = False
    if not same:
        raise InputError(f"{folder}: holds something else; give another --output_dir")
