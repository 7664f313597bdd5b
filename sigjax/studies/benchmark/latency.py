"""How long one answer takes: in a running process, from the shell, and among many writers."""

import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sigjax.errors import InputError
from sigjax.studies.benchmark.job import Agreement, Contender, Job, Workload
from sigjax.studies.configs.benchmark import BenchmarkConfig

_REFERENCES, _PEOPLE, _SIZE = 12, 1000, (350, 560)


def prepare_claim(config: BenchmarkConfig, folder: Path) -> Workload:
    """Write one writer's references/ and questioned.png."""
    from PIL import Image

    from sigjax.data.images import read_image
    from sigjax.data.load import load_dataset

    images = _drawn(config.seed)
    if config.images:
        dataset = load_dataset(config.images).without_duplicates()
        rows = max(dataset.rows_by_writer().values(), key=len)[: _REFERENCES + 1]
        if dataset.images is None or len(rows) < 2:
            raise InputError(f"--images: {config.images} has no writer with two genuine images")
        images = [read_image(dataset.images[row]) for row in rows]
    (folder / "references").mkdir(exist_ok=True)
    Image.fromarray(images[0]).save(folder / "questioned.png")
    for number, image in enumerate(images[1:]):
        Image.fromarray(image).save(folder / "references" / f"{number}.png")
    return Workload(f"1 image file, {len(images) - 1} references")


def _drawn(seed: int, count: int = _REFERENCES + 1) -> list[Any]:
    from sigjax.data.synthetic_signatures import synthetic_signatures

    return list(synthetic_signatures(1, count, 0, seed=seed, size=_SIZE).images or ())


def verify(folder: Path, file: str = "questioned.png") -> Callable[[], float]:
    """From the file to its score, with the references enrolled."""
    from sigjax.verification.verifier import Verifier

    verifier = Verifier()
    enrolled = verifier.enroll(folder / "references")
    return lambda: verifier.verify(enrolled, [folder / file])[0].score


def from_the_shell(folder: Path, file: str = "questioned.png") -> Callable[[], float]:
    """The whole command, references included."""
    command = [sys.executable, "-m", "sigjax.cli.main", "verify", "--json"]
    command += [f"--references={folder / 'references'}", str(folder / file)]

    def call() -> float:
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1):
            raise RuntimeError(done.stderr)
        return json.loads(done.stdout)[0]["score"]

    return call


def _check_score(folder: Path, ours: float, _: None) -> Agreement:
    from sigjax.verification.verifier import Verifier

    plain = Verifier().score(folder / "references", [folder / "questioned.png"])[0]
    return Agreement(bool(abs(ours - plain) < 1e-3), f"score {ours:.3f}; plain call {plain:.3f}")


def _prepare_gallery(config: BenchmarkConfig, folder: Path) -> Workload:
    """Only shortlisted people's references cost time, so only they get all twelve."""
    from PIL import Image

    from sigjax.verification.gallery import Gallery

    gallery, people = Gallery(folder / "gallery"), max(2, round(_PEOPLE * config.scale))
    references = max(2, min(_REFERENCES, round(_REFERENCES * config.scale * 10)))
    for person in range(1, people):
        gallery.enroll(str(person), _drawn(config.seed + person, 1))
    unknown, *own = _drawn(config.seed, references + 1)
    Image.fromarray(unknown).save(folder / "unknown.png")
    gallery.enroll("0", own)
    full = {"0"}
    while short := {name for name, _ in gallery.identify([unknown])[0].candidates} - full:
        for name in short:
            gallery.enroll(name, _drawn(config.seed + int(name), references), replace=True)
        full |= short
    return Workload(f"{people:,} synthetic writers, the shortlisted with {references} references")


def _identify(folder: Path) -> Callable[[], str]:
    from sigjax.verification.gallery import Gallery

    gallery = Gallery(folder / "gallery")
    return lambda: gallery.identify([folder / "unknown.png"])[0].candidates[0].name


def _check_name(_: Path, ours: str, __: None) -> Agreement:
    return Agreement(ours == "0", f"the true writer is {'' if ours == '0' else 'not '}ranked first")


JOBS = (
    Job("verify", prepare_claim, Contender("sigjax", verify), (), _check_score),
    Job("verify_shell", prepare_claim, Contender("sigjax", from_the_shell), (), _check_score),
    Job("identify", _prepare_gallery, Contender("sigjax", _identify), (), _check_name),
)
