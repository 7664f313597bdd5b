"""The file that holds a verifier."""

import os
from pathlib import Path
from typing import NamedTuple

from sigjax.errors import InputError
from sigjax.features.extractor import Extractor, get_extractor
from sigjax.storage import atomic_file
from sigjax.verification.archive import pack, unpack
from sigjax.verification.calibration import Calibration
from sigjax.verification.feature_scorer import FeatureScorer
from sigjax.verification.feature_scorer.views import Views
from sigjax.verification.joined_scorer import scorer_for_images
from sigjax.verification.scorer import Scorer

FILE, VERSION = "verifier.npz", 1


class Parts(NamedTuple):
    """All that a verifier is made of. `vectors` is the scorer, a part of it, or None."""

    scorer: Scorer
    calibration: Calibration
    trained_on: dict[str, list[str]]
    extractor: Extractor | None = None
    vectors: FeatureScorer | None = None


def write_parts(folder: str | os.PathLike, parts: Parts) -> None:
    header = {
        "space": parts.scorer.space,
        "takes_images": parts.scorer is not parts.vectors,
        "extractor": parts.extractor and parts.extractor.spec,
        "feature_space": parts.vectors and parts.vectors.feature_space,
        "calibration": parts.calibration.to_json(),
        "trained_on": parts.trained_on,
    }
    arrays = parts.vectors.views._asdict() if parts.vectors else {}
    with atomic_file(Path(folder).expanduser() / FILE) as draft:
        draft.write_bytes(pack(VERSION, header, arrays))


def read_parts(folder: str | os.PathLike, extractor: str | Path | Extractor | None) -> Parts:
    """`extractor` stands in for the one that the file names."""
    path = Path(folder).expanduser() / FILE
    if not path.is_file():
        raise InputError(f"{folder}: not a saved verifier (it has no {FILE})")
    header, arrays = unpack(path.read_bytes(), VERSION, str(path))
    try:
        vectors = FeatureScorer(Views(**arrays), header["feature_space"]) if arrays else None
        calibration = Calibration.from_json(header["calibration"])
        spec, space, trained_on = header["extractor"], header["space"], header["trained_on"]
        takes_images = header["takes_images"]
    except (KeyError, TypeError) as error:
        raise InputError(f"{path}: damaged, or not a verifier") from error
    if spec == "" and not extractor:
        raise InputError(f"{folder}: pass the extractor that it was trained with to load")
    chosen = None if spec is None else get_extractor(extractor or spec, imports=bool(extractor))
    scorer = scorer_for_images(chosen, vectors) if takes_images or not vectors else vectors
    if scorer.space != space:
        raise InputError(f"{folder}: was trained on {space}, not {scorer.space}: train it again")
    return Parts(scorer, calibration, trained_on, chosen, vectors)
