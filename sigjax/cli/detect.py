"""Find every signature on letters, forms, cheques and specimen cards.

  sigjax detect DOCUMENT... [--output_dir=FOLDER] [--json]

There is a row for each signature, and one without a page for a document that has none.
Exit status: 0 if every document could be read, signed or not, and 2 on an error.
"""

import argparse
from pathlib import Path
from typing import Any

from sigjax.cli import verifying
from sigjax.errors import InputError

_COLUMNS = ("image", "page", "box", "confidence", "file")
_SOFTWARE = "sigjax detect"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    verifying.add_documents(parser)
    parser.add_argument(
        "--output_dir",
        metavar="FOLDER",
        type=verifying.path_text,
        help="save each signature's ink there, without the print, as a PNG",
    )
    parser.add_argument(
        "--min_confidence",
        metavar="SHARE",
        type=float,
        default=0.5,
        help="from 0 to 1; lower finds more signatures, and more that are none (default: 0.5)",
    )
    verifying.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    from PIL import Image

    from sigjax.data.cores import in_threads
    from sigjax.documents.signatures import find_signatures

    images = verifying.image_paths(arguments.images)
    folder = arguments.output_dir and Path(arguments.output_dir).expanduser()
    if folder:  # it may lie among the documents, with what an earlier run wrote
        images = [
            image
            for image in images
            if image.resolve().parent != folder.resolve()
            or not verifying.is_made_by(_SOFTWARE, image)
        ]

    def rows(item: tuple[Path, str]) -> list[dict[str, Any]]:
        (image, stem), records = item, []
        signatures = find_signatures(image, arguments.min_confidence, arguments.region)
        for number, found in enumerate(signatures, 1):
            path = folder and folder / f"{stem}-signature-{number}.png"
            if path:
                if path.exists() and not verifying.is_made_by(_SOFTWARE, path):
                    raise InputError(
                        f"{path}: exists and is not this command's, so it is left alone"
                    )
                verifying.save_picture(Image.fromarray(found.image), path, _SOFTWARE)
            fields = str(image), found.page, found.box, found.confidence, path and str(path)
            records.append(dict(zip(_COLUMNS, fields, strict=True)))
        return records or [dict.fromkeys(_COLUMNS) | {"image": str(image)}]

    parts = in_threads(rows, list(zip(images, verifying.output_stems(images), strict=True)))
    verifying.show([record for part in parts for record in part], _COLUMNS, arguments.json)
