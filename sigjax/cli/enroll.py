"""Add a person's genuine signatures to a gallery, which is made if need be.

  sigjax enroll NAME DOCUMENT...

They join any that the person already has. A card gives a reference for each specimen, and
duplicates count once. A folder's subfolders are not read, since they may be other people's.
"""

import argparse
from pathlib import Path

from sigjax.cli import verifying
from sigjax.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="any text")
    verifying.add_documents(parser)
    parser.add_argument("--replace", action="store_true", help="drop the earlier references")
    verifying.add_model(parser)
    verifying.add_gallery(parser)


def run(arguments: argparse.Namespace) -> None:
    from sigjax.data.images import DOCUMENT_SUFFIXES
    from sigjax.verification.gallery import Gallery

    first = Path(arguments.name)
    if first.suffix.lower() in DOCUMENT_SUFFIXES and first.is_file():
        raise InputError(f"{arguments.name}: the person's name comes before the images")
    images = verifying.image_paths(arguments.images, subfolders=False)
    gallery = Gallery(arguments.gallery, verifying.open_verifier(arguments.model))
    count = gallery.enroll(arguments.name, images, arguments.replace, arguments.region)
    record = {"name": arguments.name, "given": len(images), "references": count}
    verifying.show([record], list(record), arguments.json)
