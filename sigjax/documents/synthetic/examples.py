"""Batches of training examples for the detector and the separator."""

from collections.abc import Callable

import cv2
import numpy as np

from sigjax.documents.boxes import enlarged
from sigjax.documents.networks import darkness_of, resized
from sigjax.documents.synthetic import layouts
from sigjax.documents.synthetic.sheet import Scanner, Sheet
from sigjax.documents.synthetic.stock import Stock
from sigjax.documents.synthetic.wording import pick
from sigjax.kernels.networks.documents import CELL, cell_centres

Example = tuple[np.ndarray, np.ndarray]  # an image and its targets, or several of each
_Scene = tuple[np.ndarray, np.ndarray]  # a grey scan, and its signatures' (n, 4) boxes

_WINDOW, _CHEQUE, _CUTTING = (320, 416), (320, 704), (192, 384)
_PATCHES = {(112, 160): 5, (128, 320): 3}  # wide ones show whether a line has an end
_OVERSAMPLING = 1.5  # documents are drawn finer than the detector sees them, as real ones are


def detector_batch(stock: Stock, random: np.random.Generator) -> list[Example]:
    """Windows onto real and synthetic pages, whole cheques, and cuttings, in three sizes."""
    real = _real_page if stock.pages else _synthetic_page
    plan: dict[tuple[int, int], list[Callable[[Stock, np.random.Generator], _Scene]]] = {
        _WINDOW: [real, real, real, _synthetic_page, _synthetic_page],
        _CHEQUE: [_cheque],
        _CUTTING: [_cutting] * 3,
    }
    return [
        _stacked([_seen(*make(stock, random), shape, random) for make in makers])
        for shape, makers in plan.items()
    ]


def separator_batch(stock: Stock, random: np.random.Generator) -> list[Example]:
    """Patches of signatures on print, with the pen's share of each pixel."""
    return [
        _stacked([_patch(stock, shape, random) for _ in range(count)])
        for shape, count in _PATCHES.items()
    ]


def box_targets(boxes: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """What `Detector.loss` takes for one image of `shape` with these (n, 4) signatures."""
    centres = cell_centres(shape[0] // CELL, shape[1] // CELL)
    targets = np.zeros((*centres.shape[:2], 6), np.float32)
    targets[..., 1] = 1
    for box in boxes:
        seen = np.clip(box, 0, np.tile(shape[::-1], 2))
        size = seen[2:] - seen[:2]
        if size.min() < 2:
            continue
        offsets = np.abs(centres - (seen[:2] + seen[2:]) / 2) / np.maximum(size / 2, CELL)
        central = np.clip(2 - 2 * offsets.max(axis=-1), 0, 1)
        if size.prod() < 0.6 * np.prod(box[2:] - box[:2]):  # too little shows to tell what it is
            targets[central > 0, 1] = 0
            continue
        own = central > targets[..., 0]
        targets[own] = [
            0,
            min(2, (8 / central.sum()) ** 0.8),
            *seen,
        ]  # large boxes count little more
        targets[own, 0] = central[own]
    return targets


def _stacked(examples: list[Example]) -> Example:
    images, targets = zip(*examples, strict=True)
    return np.stack(images), np.stack(targets)


def _oversampled(shape: tuple[int, int]) -> tuple[int, int, int]:
    return int(shape[0] * _OVERSAMPLING), int(shape[1] * _OVERSAMPLING), 1


def _scanned(sheet: Sheet) -> _Scene:
    scanner = Scanner(sheet.random, bilevel=0.2)
    if sheet.chance(0.2):
        sheet.bend(sheet.random.uniform(0.5, 2))
    light = cv2.multiply(sheet.printed, sheet.written, scale=1 / 255)
    ideal = scanner.optics(light[..., None])
    if scanner.threshold:  # at this resolution, a real scanner's threshold would lose thin strokes
        scanner.threshold = 0.4 * scanner.threshold + 125
        scanner.adjust_to(scanner.optics(sheet.written))
    grey = scanner.digitise(ideal, scanner.noise(ideal.shape) // 2)
    size = (np.array(grey.shape[::-1]) / _OVERSAMPLING).astype(int)
    return resized(grey, *size), np.reshape(sheet.boxes, (-1, 4)) / _OVERSAMPLING


def _synthetic_page(stock: Stock, random: np.random.Generator) -> _Scene:
    scale = random.uniform(1.9, 3.6)
    slack = np.array(layouts.PAGE) - np.array(_WINDOW[::-1]) / scale
    origin = random.uniform(-0.1, 1.1, 2) * slack
    sheet = Sheet(stock, random, _oversampled(_WINDOW), scale * _OVERSAMPLING, origin)
    layout = pick((*[layouts.page] * 5, layouts.card, layouts.card, layouts.notes), random)
    layout(sheet, random.random() < 0.9)
    return _scanned(sheet)


def _cheque(stock: Stock, random: np.random.Generator) -> _Scene:
    size = random.uniform((150, 66), (205, 92))
    scale = min(_CHEQUE[::-1] / size) * _OVERSAMPLING * min(1, random.uniform(0.6, 1.4))
    zoom = random.uniform(1, 1.3) if random.random() < 0.4 else 1  # this cuts off the top left
    columns, rows = (size * scale).astype(int)
    sheet = Sheet(stock, random, (rows, columns, 1), scale * zoom, size * (1 - 1 / zoom))
    layouts.cheque(sheet, size[0], size[1], signed=random.random() < 0.75)
    return _scanned(sheet)


def _cutting(stock: Stock, random: np.random.Generator) -> _Scene:
    width, pixels = random.uniform(30, 65), random.uniform(90, 370)
    shape = np.minimum(pixels * random.uniform((0.45, 1), (1, 1.8)), _CUTTING).astype(int)
    scale = pixels / width
    origin = -shape[::-1] / scale * random.uniform(0.46, 0.54, 2)
    sheet = Sheet(stock, random, _oversampled((shape[0], shape[1])), scale * _OVERSAMPLING, origin)
    signed = random.random() < 0.8
    layouts.cutting(sheet, width, signed)
    if not signed and random.random() < 0.4:
        kind = pick(("date", "number", "amount"), random)
        sheet.write(kind, -width / 2, 3, random.uniform(5, 10), width)
    grey, boxes = _scanned(sheet)
    if len(boxes) and random.random() < 0.3:  # cropped close to the ink
        left, top, right, bottom = enlarged(boxes[0], random.uniform(0.02, 0.1), grey.shape)
        if min(right - left, bottom - top) > 8:
            return grey[top:bottom, left:right], boxes - [left, top, left, top]
    return grey, boxes


def _real_page(stock: Stock, random: np.random.Generator) -> _Scene:
    grey, boxes, decoys = pick(stock.pages, random)
    zoom = max(grey.shape) / random.uniform(600, 1000) * random.lognormal(0, 0.06, 2)
    size = np.minimum(np.array(_WINDOW[::-1]) * zoom, grey.shape[::-1]).astype(int)
    slack = grey.shape[::-1] - size
    corner = random.uniform(-0.2, 1.2, 2) * slack
    if (
        len(marks := pick((boxes, boxes, decoys), random) if len(boxes) else decoys)
        and random.random() < 0.85
    ):
        corner = pick(list(marks), random).reshape(2, 2).mean(axis=0) - size * random.uniform(
            0.15, 0.85, 2
        )
    left, top = np.clip(corner, 0, slack).astype(int)
    window = grey[top : top + size[1], left : left + size[0]]
    if random.random() < 0.2:
        window = cv2.erode(window, np.ones((2, 2), np.uint8))
    window = resized(window, *np.minimum(size / zoom, _WINDOW[::-1]).astype(int))
    boxes = (boxes - [left, top, left, top]) / np.tile(zoom, 2)
    if random.random() < 0.25:  # a few hundred real signatures alone would be learned by heart
        sheet = Sheet(stock, random, (len(window), window.shape[1], 1), 3.0)
        x, y = random.uniform(0.2, 0.8, 2) * window.shape[::-1]
        if window[int(y) - 15 : int(y) + 15, int(x) - 60 : int(x) + 60].mean() > 250:
            sheet.sign(x / 3, y / 3, random.uniform(25, 60), random.uniform(10, 22))
            window = cv2.multiply(window, sheet.written[..., 0], scale=1 / 255)
            boxes = np.concatenate([boxes, sheet.boxes])
    contrast = min(1, random.uniform(0.4, 1.6))
    return cv2.convertScaleAbs(window, alpha=contrast, beta=255 * (1 - contrast)), boxes


def _seen(
    grey: np.ndarray, boxes: np.ndarray, shape: tuple[int, int], random: np.random.Generator
) -> Example:
    """A scene as the detector gets it, lying a little askew and now and then turned over."""
    darkness = darkness_of(grey, int(random.integers(4, 10)))
    angle = random.normal(0, pick((0.01, 1, 1, 4), random))
    if random.random() < 0.04:
        angle += pick((90, 180, 270) if shape == _WINDOW else (180,), random)
    size = np.array(grey.shape[::-1])
    turn = cv2.getRotationMatrix2D(tuple(size / 2), angle, 1)
    shear = random.normal(0, 0.08) * (random.random() < 0.3)
    turn[0] += shear * np.array([0, 1, -size[1] / 2])
    turn[:, 2] += np.rint((shape[::-1] - size) * random.random(2))
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2 @ turn[:, :2].T + turn[:, 2]
    halves = np.sqrt(((boxes[:, 2:] - boxes[:, :2]) / 2) ** 2 @ turn[:, :2].T ** 2)
    image = cv2.warpAffine(darkness, turn, shape[::-1])
    return image[..., None], box_targets(np.hstack([centres - halves, centres + halves]), shape)


def _patch(stock: Stock, shape: tuple[int, int], random: np.random.Generator) -> Example:
    width, fineness = random.uniform(28, 70), pick((1, 1, 1.2, 1.5, 1.9), random)
    scale = random.uniform(230, 560) / width * fineness
    rows, columns = (int(side * fineness) for side in shape)
    centre = random.normal((0, 0.03), (0.2, 0.08)) * width
    origin = centre - np.array([columns, rows]) / scale / 2
    sheet = Sheet(stock, random, (rows, columns, 3), scale, origin)
    layouts.cutting(sheet, width, signed=random.random() < 0.96, exact=True)
    if random.random() < 0.6:
        turn = cv2.getRotationMatrix2D(
            (columns / 2, rows / 2), random.normal(0, pick((0.5, 3), random)), 1
        )
        sheet.printed = cv2.warpAffine(
            sheet.printed, turn, (columns, rows), borderMode=cv2.BORDER_REPLICATE
        )
    if random.random() < 0.1:
        sheet.bend(random.uniform(0.3, 1))

    scanner = Scanner(random)
    both: np.ndarray = cv2.multiply(sheet.printed, sheet.written, scale=1 / 255)
    if random.random() < 0.15:  # opaque inks, of which the darker hides the other
        both = np.minimum(sheet.printed, sheet.written)
    both = scanner.optics(both)
    pen, noise = scanner.optics(sheet.written), scanner.noise(both.shape)
    scanner.adjust_to(pen)
    scan = scanner.digitise(both, noise)
    if scanner.threshold:
        both, pen = scan, scanner.digitise(pen, noise) | ((pen > 250) * np.uint8(255))
    scan, both, pen = (resized(image, *shape[::-1]) for image in (scan, both, pen))
    darkness = darkness_of(scan, int(random.integers(3, 6)))
    if scan.ndim == 3:
        both, pen = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (both, pen))
    else:
        darkness = cv2.merge([darkness] * 3)
    if random.random() < 0.2:  # the scan ends within the patch
        np.rot90(darkness, int(random.integers(4)))[: random.integers(50)] = 0

    pen, total = 255 - pen.astype(np.float32), darkness_of(both, 4).astype(np.float32)
    near = cv2.dilate((pen > 12).view(np.uint8), np.ones((3, 3), np.uint8))
    share = np.clip((pen + 8 * near) / (total + 8), 0, 1)
    # What matters is darkness against the pen's own, and most of all where pen and print meet.
    seen = np.minimum(cv2.cvtColor(darkness, cv2.COLOR_RGB2GRAY) / max(0.7 * pen.max(), 50), 1)
    weight = seen * (1 + near * (1 + (share < 0.9)))
    return darkness, np.stack([share, weight], axis=-1).astype(np.float32)
