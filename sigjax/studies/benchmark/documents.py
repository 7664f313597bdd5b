"""A signed A4 page at 300 dpi: finding its signature, and the whole way from file to decision."""

import functools
import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from sigjax.studies.benchmark import latency
from sigjax.studies.benchmark.job import Agreement, Contender, Job, Workload
from sigjax.studies.configs.benchmark import BenchmarkConfig

_FILES = {
    "jpg": "colour JPEG",
    "tif": "Group 4 TIFF",
    "png": "grey PNG",
    "pdf": "PDF of a colour JPEG",
}


def _prepare(config: BenchmarkConfig, folder: Path, suffix: str = "") -> Workload:
    from sigjax.documents.synthetic.papers import synthetic_document

    if not (folder / "page.npy").exists():
        latency.prepare_claim(config, folder)
        page = synthetic_document("letter", folder / "questioned.png", config.seed)
        grey = page.convert("L")
        page.save(folder / "page.jpg", quality=85)
        page.save(folder / "page.pdf", quality=85, resolution=300)
        grey.save(folder / "page.png")
        grey.point(lambda level: 255 * (level > 200), "1").save(
            folder / "page.tif", compression="group4"
        )
        unsigned = synthetic_document("letter", None, config.seed).convert("L")
        np.save(folder / "unsigned.npy", np.asarray(unsigned))
        np.save(folder / "page.npy", np.asarray(grey))
    return Workload(f"A synthetic A4 letter at 300 dpi, {_FILES.get(suffix, 'decoded')}")


def _detect(folder: Path) -> Callable[[], Any]:
    """The boxes alone, which is all that the peer gives."""
    from sigjax.documents.detection import find_candidates

    grey = np.load(folder / "page.npy")
    return lambda: find_candidates(grey)[0][0].box


def _find(folder: Path) -> Callable[[], Any]:
    from sigjax.documents.signatures import find_signatures

    grey = np.load(folder / "page.npy")
    return lambda: np.array(find_signatures(grey)[0].box)


def _peer(runtime: str, folder: Path) -> Callable[[], Any]:
    module = importlib.import_module("sigjax.studies.benchmark.torch_detector")
    return functools.partial(getattr(module, runtime)(), np.load(folder / "page.npy"))


def _check_box(folder: Path, ours: np.ndarray, _: Any) -> Agreement:
    from sigjax.documents.boxes import overlaps

    pen = np.load(folder / "unsigned.npy").astype(int) - np.load(folder / "page.npy") > 40
    places = np.argwhere(pen)[:, ::-1]
    overlap = float(overlaps(ours, np.r_[places.min(axis=0), places.max(axis=0)]))
    return Agreement(overlap > 0.5, f"its box overlaps the pen's by {overlap:.2f}")


def _check_score(folder: Path, ours: float, _: None) -> Agreement:
    from sigjax.verification.verifier import Verifier

    (clean,) = Verifier().verify(folder / "references", [folder / "questioned.png"])
    agrees = (ours >= clean.threshold) == clean.accepted
    return Agreement(agrees, f"score {ours:.2f}; on bare paper {clean.score:.2f}")


def _verifying(name: str, setup: Callable[..., Any], suffix: str) -> Job:
    ours = Contender("sigjax", functools.partial(setup, file=f"page.{suffix}"))
    prepare = functools.partial(_prepare, suffix=suffix)
    return Job(name, prepare, ours, (), _check_score, subfolder="page")


_PEERS = (
    Contender(
        "YOLOv8s's size, ONNX Runtime",
        functools.partial(_peer, "in_onnx_runtime"),
        ("torch", "onnx", "onnxruntime"),
    ),
    Contender("YOLOv8s's size, PyTorch", functools.partial(_peer, "in_pytorch"), ("torch",)),
)
JOBS = (
    Job(
        "detect_page", _prepare, Contender("sigjax", _detect), _PEERS, _check_box, subfolder="page"
    ),
    Job("find_page", _prepare, Contender("sigjax", _find), _PEERS, _check_box, subfolder="page"),
    *(_verifying(f"verify_page_{suffix}", latency.verify, suffix) for suffix in _FILES),
    _verifying("verify_page_shell", latency.from_the_shell, "jpg"),
)
