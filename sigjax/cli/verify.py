"""Check the signatures on questioned documents against one writer's references.

  sigjax verify --references=FOLDER DOCUMENT...
  sigjax verify --name=NAME DOCUMENT...            (somebody in the gallery)

A folder of documents includes its subfolders, and a folder of references does not.
Exit status: 0 if all are accepted; 1 if any is rejected, a copy or unsigned; 2 on an error.
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sigjax.cli import verifying
from sigjax.errors import InputError

_COLUMNS = (
    *("image", "decision", "score", "threshold", "references"),
    *("page", "box", "copy_of", "explanation"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    verifying.add_documents(parser)
    writer = parser.add_mutually_exclusive_group(required=True)
    writer.add_argument(
        "--references",
        metavar="FOLDER",
        type=verifying.path_text,
        action="append",
        help="genuine signatures: a folder or a file; may be repeated",
    )
    writer.add_argument("--name", help="an enrolled person")
    verifying.add_rate(parser)
    parser.add_argument(
        "--explain",
        metavar="PATH",
        type=verifying.path_text,
        help="draw what was found, removed and unlike the references: into a folder, or one .png",
    )
    verifying.add_model(parser)
    verifying.add_gallery(parser)


def run(arguments: argparse.Namespace) -> int:
    files = verifying.image_paths(arguments.references or (), subfolders=False)
    images = _questioned(arguments.images, files)
    _refuse_a_spilt_pattern(arguments.references or (), images)
    pictures = _picture_paths(arguments, images) if arguments.explain else []
    verifier = verifying.open_verifier(arguments.model)
    references: Sequence[Any] = files
    if files:
        decisions = verifier.verify(files, images, arguments.far, arguments.region)
    else:
        from sigjax.verification.gallery import Gallery

        gallery = Gallery(arguments.gallery, verifier)
        decisions = gallery.verify(arguments.name, images, arguments.far, arguments.region)
        references = gallery.signatures(arguments.name) if pictures else []
    records = []
    for image, decision in zip(images, decisions, strict=True):
        place = decision.copy_of
        copied = None if place is None else str(files[place]) if files else f"reference {place + 1}"
        fields = verifying.decision_fields(decision)
        records.append({"image": str(image), **fields, "copy_of": copied})
    if pictures:
        from sigjax.verification.explanation import Explainer

        explainer = Explainer(verifier, references)
        for path, image, decision, record in zip(pictures, images, decisions, records, strict=True):
            verifying.save_picture(
                explainer.draw(image, decision, arguments.region), path, verifying.EXPLAINER
            )
            record["explanation"] = str(path)
    verifying.show(records, _COLUMNS, arguments.json)
    return verifying.ACCEPTED if decisions else verifying.REJECTED


def _questioned(words: Sequence[str], references: Sequence[Path]) -> list[Path]:
    """The documents, without the references that lie in a subfolder of theirs."""
    known = {file.resolve() for file in references}
    images = [
        image
        for word in words
        for image in verifying.image_paths([word])
        if Path(word).expanduser() in (image, image.parent) or image.resolve() not in known
    ]
    if not images:
        raise InputError(f"{words[0]}: holds only references and explanations")
    return images


def _refuse_a_spilt_pattern(references: Sequence[str], images: Sequence[Path]) -> None:
    """`--references refs/*.png other.png` would take one reference, and question the rest."""
    if len(references) == 1 and (only := Path(references[0])).is_file():
        beside = [image.parent == only.parent for image in images]
        if beside[0] and not beside[-1]:
            raise InputError(
                f"{images[0]}: is this a reference too? Give their folder, or --references for each"
            )


def _picture_paths(arguments: argparse.Namespace, images: Sequence[Path]) -> list[Path]:
    """Where each explanation goes. Only an earlier explanation is ever overwritten."""
    from sigjax.data.images import IMAGE_SUFFIXES

    target = arguments.explain
    place = Path(target).expanduser()
    if place.suffix.lower() in IMAGE_SUFFIXES and not place.is_dir():
        if len(images) > 1 or place.suffix.lower() != ".png":
            raise InputError(f"--explain={target}: give a folder, or a .png file for one image")
        paths = [place]
    else:
        paths = [place / f"{stem}-explained.png" for stem in verifying.output_stems(images)]
    folders = {Path(word).expanduser().resolve() for word in arguments.references or ()}
    if paths[0].parent.resolve() in folders:
        raise InputError(f"--explain={target}: among the references, it would later pass for one")
    for path in filter(Path.exists, paths):
        if not verifying.is_made_by(verifying.EXPLAINER, path):
            raise InputError(f"{path}: exists and is not an explanation, so it is left alone")
    return paths
