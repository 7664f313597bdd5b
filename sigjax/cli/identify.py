"""Find which enrolled person signed each document, if any.

  sigjax identify DOCUMENT...

A person is named only if the signature passes verification as theirs; otherwise it is nobody's.
Exit status: 0 if all are recognised; 1 if any is nobody's, a copy or unsigned; 2 on an error.
"""

import argparse

from sigjax.cli import verifying

_COLUMNS = ("image", "decision", "name", "score", "threshold", "page", "box", "nearest")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    verifying.add_documents(parser)
    verifying.add_rate(parser)
    verifying.add_model(parser)
    verifying.add_gallery(parser)


def run(arguments: argparse.Namespace) -> int:
    from sigjax.verification.gallery import Gallery

    images = verifying.image_paths(arguments.images)
    gallery = Gallery(arguments.gallery, verifying.open_verifier(arguments.model))
    answers = gallery.identify(images, arguments.far, region=arguments.region)
    records = []
    for image, answer in zip(images, answers, strict=True):
        nearest, decision = answer.candidates[0]
        signed = decision.outcome != "unsigned"
        candidates = [
            {"name": name, **verifying.decision_fields(each)} for name, each in answer.candidates
        ]
        records.append(
            {"image": str(image), "name": answer.name, **verifying.decision_fields(decision)}
            | {"decision": "nobody" if decision.outcome == "reject" else decision.outcome}
            | {"nearest": nearest if signed and not answer else None}
            | {"candidates": candidates if signed else []}
        )
    verifying.show(records, _COLUMNS, arguments.json)
    return verifying.ACCEPTED if all(answers) else verifying.REJECTED
