"""A sheet of paper to print and write on, which keeps the two apart, and a scanner for it."""

from collections.abc import Sequence

import cv2
import numpy as np

from sigjax.documents.networks import resized
from sigjax.documents.synthetic.stock import TYPE_SIZE, Stock
from sigjax.documents.synthetic.wording import pick

Colour = np.ndarray  # the share of red, green and blue light that an ink absorbs
Box = tuple[float, float, float, float]  # left, top, right, bottom

LUMINANCE = np.array([0.299, 0.587, 0.114])
_SUBPIXEL_BITS = 4
_PENS = ((1, 1, 1), (1, 1, 0.9), (1, 0.85, 0.35), (0.9, 0.9, 0.3), (1, 0.9, 0.6), (1, 0.7, 0.3))
_RARE_PENS = ((0.2, 0.95, 0.9), (1, 0.5, 0.8), (0.6, 0.95, 0.4))


class Sheet:
    """A window onto a document. All places and sizes are in millimetres.

    Args:
        stock: Where marks come from.
        random: The source of every choice.
        shape: The window's (rows, columns, channels) in pixels, with 1 or 3 channels.
        scale: Pixels to the millimetre.
        origin: The (x, y) of the window's top left corner.

    Attributes:
        printed: The light that the print lets through, as uint8 of that shape.
        written: The same for the pen.
        boxes: Each signature's box, in the window's pixels.
    """

    def __init__(
        self,
        stock: Stock,
        random: np.random.Generator,
        shape: tuple[int, int, int],
        scale: float,
        origin: Sequence[float] | np.ndarray = (0, 0),
    ) -> None:
        self.stock, self.random, self.scale, self.origin = stock, random, scale, np.array(origin)
        self.printed: np.ndarray = np.full(shape, 255, np.uint8)
        self.written = self.printed.copy()
        self.boxes: list[Box] = []
        self.font = stock.font(random)
        self.ink = self.any_colour() if self.chance(0.3) else np.ones(3)
        self.ink *= random.uniform(0.7, 1) if self.chance(0.75) else random.uniform(0.3, 0.7)
        self.pen = self.any_pen()
        self.rule_width, self.nib = np.exp(random.uniform(np.log([0.08, 0.13]), np.log([0.7, 0.6])))

    def chance(self, probability: float) -> bool:
        return bool(self.random.random() < probability)

    def any_colour(self) -> Colour:
        colour = self.random.uniform(0.1, 1, 3)
        return colour / colour.max()

    def any_pen(self) -> Colour:
        hue = pick(_RARE_PENS if self.chance(0.08) else _PENS, self.random)
        strength = (
            self.random.uniform(0.7, 1) if self.chance(0.7) else self.random.uniform(0.4, 0.7)
        )
        return np.clip(hue + self.random.normal(0, 0.04, 3), 0, 1) * strength

    def type(
        self, kind: str, x: float, y: float, size: float, align: float = 0, width: float = 999
    ) -> float:
        """Print a phrase in a font of `size`, with its middle at `y`. Returns its width.

        `align` is the share of the phrase that lies left of `x`. It is cut off at `width`.
        """
        mark = self.stock.type(kind, self.font, self.random)
        mark = mark[:, : max(1, int(width * TYPE_SIZE / size))]
        wide, high = np.array(mark.shape[::-1]) * size / TYPE_SIZE
        self.press(mark, x + (0.5 - align) * wide, y, (wide, high), self.ink)
        return wide

    def write(self, kind: str, x: float, y: float, height: float, width: float = 999) -> float:
        """Write a phrase by hand, from `x` and standing on `y`. Returns its width."""
        mark = self.stock.words(kind, self.random)
        wide = min(width, height * mark.shape[1] / mark.shape[0] * self.random.uniform(0.9, 1.4))
        middle = y - height * self.random.uniform(0.2, 0.65)
        angle = self.random.normal(0, 1.2)
        self.press(mark, x + wide / 2, middle, (wide, height), self.pen, angle, by_pen=True)
        return wide

    def sign(self, x: float, y: float, width: float, height: float, exact: bool = False) -> Box:
        """Sign as large as fits a box with its centre at (x, y). Returns the box that it took."""
        mark = self.stock.signature(self.random, exact)
        size = np.array(mark.shape[::-1]) * self.random.lognormal(0, 0.08, 2)
        size *= min(width / size[0], height / size[1])
        size[1] = max(size[1], min(5.5, height))  # a long name is squeezed, not made tiny
        angle = self.random.normal(0.5, 1) * pick((*[2.5] * 9, 8, 8, 22), self.random)
        box = self.press(mark, x, y, size, self.pen, angle, by_pen=True)
        if box:
            self.boxes.append(box)
        return x - size[0] / 2, y - size[1] / 2, x + size[0] / 2, y + size[1] / 2

    def press(
        self,
        mark: np.ndarray,
        x: float,
        y: float,
        size: Sequence[float] | np.ndarray,
        colour: Colour,
        angle: float = 0,
        by_pen: bool = False,
    ) -> Box | None:
        """Put a mark's centre at (x, y), turned by `angle` degrees. Returns its box in pixels."""
        layer = self.written if by_pen else self.printed
        centre, extent = (
            (np.array([x, y]) - self.origin) * self.scale,
            np.multiply(size, self.scale),
        )
        reach = extent / 2 + abs(np.sin(np.radians(angle))) * extent[::-1] / 2 + 1
        if (centre + reach < 0).any() or (centre - reach > layer.shape[1::-1]).any():
            return None
        if by_pen:  # small writing is made with the same nib as large
            mark = _widened(mark, self.nib * mark.shape[1] / size[0])
        mark = resized(mark, *np.maximum(np.rint(extent), 1).astype(int))
        if angle:
            turn = cv2.getRotationMatrix2D(tuple(extent / 2), angle, 1)
            turn[:, 2] += reach - extent / 2
            mark = cv2.warpAffine(mark, turn, (2 * reach).astype(int))
        left, top = np.rint(centre - np.array(mark.shape[::-1]) / 2).astype(int)
        region = layer[max(top, 0) : max(top + len(mark), 0)]
        region = region[:, max(left, 0) : max(left + mark.shape[1], 0)]
        if not region.size:
            return None
        seen = mark[max(-top, 0) :, max(-left, 0) :][: len(region), : region.shape[1]]
        self._absorb(region, seen, colour)
        across, down, wide, high = cv2.boundingRect((mark > mark.max() // 5).view(np.uint8))
        return left + across, top + down, left + across + wide, top + down + high

    def cover(self, coverage: np.ndarray, colour: Colour) -> None:
        """Print a mark that has the window's own size."""
        self._absorb(self.printed, coverage, colour)

    def rules(
        self, paths: Sequence[np.ndarray], width: float | None = None, colour: Colour | None = None
    ) -> None:
        """Print lines, each through its (n, 2) points."""
        pixels = (width or self.rule_width) * self.scale
        points = [(np.asarray(path) - self.origin) * self.scale for path in paths]
        every, pad = np.concatenate(points), pixels + 2
        left, top = np.maximum(every.min(axis=0) - pad, 0).astype(int)
        right, bottom = np.maximum(every.max(axis=0) + pad, 0).astype(int)
        region = self.printed[top:bottom, left:right]
        if not region.size:
            return
        corners = [((p - (left, top)) * 2**_SUBPIXEL_BITS).astype(np.int32) for p in points]
        coverage = np.zeros(region.shape[:2], np.uint8)
        style = cv2.LINE_AA if self.chance(0.7) else cv2.LINE_8
        level = (255 * min(1, 0.3 + pixels),)
        thickness = max(1, round(pixels - 0.3))
        cv2.polylines(coverage, corners, False, level, thickness, style, _SUBPIXEL_BITS)
        self._absorb(region, coverage, self.ink if colour is None else colour)

    def line(self, left: float, y: float, right: float) -> None:
        """Print a level line to write on: solid, dashed or dotted."""
        if self.chance(0.8):
            return self.rules([np.array([[left, y], [right, y]])])
        pitch, share = self.random.uniform(0.7, 2.5), pick((0.05, 0.2, 0.5, 0.8), self.random)
        starts = np.arange(left, right + pitch, pitch)
        self.rules([np.array([[x, y], [x + share * pitch, y]]) for x in starts])

    def frame(self, left: float, top: float, right: float, bottom: float) -> None:
        """Print a box, with square or round corners."""
        radius = min(self.random.uniform(1, 4), (bottom - top) / 2) * self.chance(0.3)
        centres = np.array([[right, bottom], [left, bottom], [left, top], [right, top]])
        centres = centres - radius * np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])
        angles = (np.arange(4)[:, None] + np.linspace(0, 1, 5)) * np.pi / 2
        path = centres[:, None] + radius * np.stack([np.cos(angles), np.sin(angles)], axis=-1)
        self.rules([np.concatenate([*path, path[0, :1]])])

    def bend(self, pixels: float) -> None:
        """Move the print smoothly by about so many pixels, as on paper that does not lie flat."""
        rows, columns, _ = self.printed.shape
        cells = (rows // 130 + 2, columns // 130 + 2, 2)
        shifts = self.random.normal(0, pixels, cells).astype(np.float32)
        places: np.ndarray = cv2.resize(shifts, (columns, rows), interpolation=cv2.INTER_CUBIC)
        places += np.indices((columns, rows), np.float32).T
        moved = cv2.remap(self.printed, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        self.printed = np.atleast_3d(moved)

    def _absorb(self, region: np.ndarray, coverage: np.ndarray, colour: Colour) -> None:
        shares = colour if region.shape[2] == 3 else [LUMINANCE @ colour]
        light = cv2.merge([cv2.convertScaleAbs(coverage, alpha=-s, beta=255) for s in shares])
        region[:] = cv2.multiply(region, light, scale=1 / 255).reshape(region.shape)


class Scanner:
    """One random scanner or camera: colour, grey or bilevel, more or less sharp and noisy.

    Args:
        random: The source of every choice.
        bilevel: The chance that it gives black and white alone.
    """

    def __init__(self, random: np.random.Generator, bilevel: float = 0.27) -> None:
        self.random = random
        self.threshold = random.uniform(120, 215) if random.random() < bilevel else None
        self.is_grey = self.threshold is not None or random.random() < 0.5
        self.blur = pick((0.1, 0.4, 0.6, 0.8, 1.1), random)

    def optics(self, light: np.ndarray) -> np.ndarray:
        """(h, w, channels) light -> the ideal scan, which is (h, w) if it is grey."""
        if light.shape[2] == 3 and self.is_grey:
            light = cv2.cvtColor(light, cv2.COLOR_RGB2GRAY)
        return cv2.GaussianBlur(light, (5, 5), self.blur)

    def adjust_to(self, pen: np.ndarray) -> None:
        """Raise a bilevel threshold until most of this ideal scan of the pen shows."""
        strokes = pen[pen < 235]
        if self.threshold and strokes.size:
            self.threshold = min(228, max(self.threshold, float(np.median(strokes))))

    def noise(self, shape: tuple[int, ...]) -> np.ndarray:
        """Random grain to add to an image of this shape, as int16."""
        tile = self.random.normal(0, pick((0, 1, 2, 4, 7), self.random), (97, 101))
        if self.threshold:
            tile *= 2.5
        grain = np.tile(tile.astype(np.int16), (shape[0] // 97 + 1, shape[1] // 101 + 1))
        grain = np.ascontiguousarray(grain[: shape[0], : shape[1]])
        return cv2.merge([grain] * 3) if len(shape) == 3 else grain

    def digitise(self, ideal: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """The result of `optics` as a file would hold it."""
        random = self.random
        if self.threshold:
            noisy = cv2.add(ideal, noise, dtype=cv2.CV_8U)
            return cv2.threshold(noisy, self.threshold, 255, cv2.THRESH_BINARY)[1]
        if random.random() < 0.7:  # tinted paper, in uneven light
            tint = 1 - random.uniform(0, pick((0.05, 0.25), random), ideal.shape[2:])
            shade = 1 - random.uniform(0, pick((0.02, 0.05, 0.35), random), (3, 3, 1)[: ideal.ndim])
            light = (255 * random.uniform(0.8, 1) * shade * tint).astype(np.uint8)
            ideal = cv2.multiply(ideal, cv2.resize(light, ideal.shape[1::-1]), scale=1 / 255)
        scan = cv2.add(ideal, noise, dtype=cv2.CV_8U)
        if random.random() < 0.3:
            quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(35, 95))]
            saved = cv2.imencode(".jpg", scan, quality)[1]
            return np.asarray(cv2.imdecode(saved, cv2.IMREAD_UNCHANGED))
        return scan


def _widened(mark: np.ndarray, pixels: float) -> np.ndarray:
    """The mark with strokes that are at least about this wide."""
    outline = cv2.norm(mark[1:], mark[:-1], cv2.NORM_L1) + cv2.norm(
        mark[:, 1:], mark[:, :-1], cv2.NORM_L1
    )
    side = round(pixels - 2.5 * cv2.norm(mark, cv2.NORM_L1) / (outline + 1)) + 1
    if side < 2:
        return mark
    nib = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    return cv2.dilate(np.pad(mark, side // 2), nib)
