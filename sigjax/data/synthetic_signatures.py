"""Seeded images of made-up signatures, for examples and tests.

Forgeries differ from genuine signatures in shape and steadiness alone. Pen, ink, paper, size and
placing are drawn afresh for every image, in the same way for both kinds.
"""

import cv2
import numpy as np

from sigjax.data.dataset import Dataset, Kind
from sigjax.data.images import content_digest
from sigjax.data.limits import MAX_ARRAY_BYTES, check_limit
from sigjax.data.synthetic_strokes import Strokes, design, trace, vary
from sigjax.errors import InputError

_FORGERIES_A_FORGER = 3
_OVERSAMPLING = 2
_SUBPIXEL_BITS = 4


def synthetic_signatures(
    writers: int = 20,
    genuine: int = 16,
    skilled: int = 10,
    seed: int = 0,
    name: str = "synthetic",
    size: tuple[int, int] = (150, 300),
    forger_error: float = 1.5,
) -> Dataset:
    """Grey images of `size` (height, width). Another seed gives other writers.

    A typical forger misses the shape by `forger_error` times a typical writer's own variation.
    """
    if not 0 <= forger_error <= 100:
        raise InputError(f"forger_error must be from 0 to 100, not {forger_error}")
    if min(writers, genuine) < 1 or skilled < 0 or min(size) < 16:
        raise InputError("synthetic signatures need a writer, a genuine one and 16 x 16 pixels")
    each = genuine + skilled
    check_limit(name, writers * each * size[0] * size[1], MAX_ARRAY_BYTES, "bytes of images")
    images = tuple(
        image
        for writer in range(writers)
        for image in _writer(
            genuine, skilled, size, forger_error, np.random.default_rng([seed, writer])
        )
    )
    ids = [str(writer + 1) for writer in range(writers)]
    names = [f"genuine-{n + 1}" for n in range(genuine)]
    names += [f"forgery-{n + 1}" for n in range(skilled)]
    kinds = np.repeat([Kind.GENUINE, Kind.SKILLED], [genuine, skilled]).astype(np.int8)
    return Dataset(
        name=name,
        writers=np.repeat(ids, each),
        kinds=np.tile(kinds, writers),
        samples=np.array([f"{writer}/{sample}" for writer in ids for sample in names]),
        digests=np.array([content_digest(image) for image in images]),
        parts=np.full(len(images), ""),
        images=images,
        synthetic=True,
    )


def _writer(
    genuine: int,
    skilled: int,
    size: tuple[int, int],
    forger_error: float,
    random: np.random.Generator,
) -> list[np.ndarray]:
    model = design(random)
    looseness, own_tremor = random.lognormal(sigma=0.2), random.uniform(0.003, 0.012)

    def sign(strokes: Strokes, tremor: float) -> np.ndarray:
        attempt = vary(strokes, looseness * random.lognormal(sigma=0.15), random)
        return _scan([trace(stroke, tremor, random) for stroke in attempt], size, random)

    images = [sign(model, own_tremor) for _ in range(genuine)]
    for number in range(skilled):
        if number % _FORGERIES_A_FORGER == 0:  # a forger repeats their own mistakes
            clumsiness = random.lognormal(sigma=0.3)
            imitation = vary(model, forger_error * clumsiness, random)
        images.append(sign(imitation, own_tremor + 0.015 * clumsiness))
    return images


def _scan(paths: Strokes, size: tuple[int, int], random: np.random.Generator) -> np.ndarray:
    """Ink the paths on a page, with a pen that runs thinner where it moves fast."""
    page = _OVERSAMPLING * np.array(size[::-1])
    segments = np.concatenate([np.stack([path[:-1], path[1:]], axis=1) for path in paths])
    speed = np.hypot(*(segments[:, 1] - segments[:, 0]).T)
    segments = segments @ (np.diag([1, -1]) + random.normal(0, [[0.03, 0.02], [0.04, 0.03]]))
    segments -= segments.min(axis=(0, 1))
    extent = segments.max(axis=(0, 1))
    scale = random.uniform(0.8, 0.92) * min(page / extent)
    segments = scale * segments + (page - scale * extent) * random.uniform(0.3, 0.7, 2)
    corners = np.rint(segments * 2**_SUBPIXEL_BITS).astype(np.int32)

    canvas = np.zeros(page[::-1], np.uint8)
    pen = random.uniform(0.85, 1.15) * page[0] / 200
    pace = np.digitize(speed, np.quantile(speed, [0.45, 0.85]))
    for level, width, flow in ((2, 0.7, 215), (1, 0.95, 238), (0, 1.15, 255)):
        thickness = max(1, round(pen * width))
        lines = list(corners[pace == level])
        cv2.polylines(canvas, lines, False, (flow,), thickness, cv2.LINE_8, _SUBPIXEL_BITS)
    ink = cv2.resize(canvas, size[::-1], interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    ink = cv2.GaussianBlur(ink, (3, 3), 0.55).astype(np.float32)
    paper, darkest = random.uniform(232, 252), random.uniform(15, 70)
    grain = random.random(size, np.float32) * (3 + 25 * ink)
    return (paper - (paper - darkest) * ink + grain).astype(np.uint8)
