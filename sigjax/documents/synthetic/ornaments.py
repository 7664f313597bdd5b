"""Print that is not text or a plain line: stamps, logos, security patterns and dirt."""

from collections.abc import Iterable

import cv2
import numpy as np

from sigjax.documents.networks import resized
from sigjax.documents.synthetic.sheet import Box, Sheet
from sigjax.documents.synthetic.wording import pick

_STAMP_INKS = ((0.15, 0.9, 0.85), (0.6, 0.9, 0.3), (0.95, 0.75, 0.25), (1, 1, 1), (1, 1, 1))


def stamp(sheet: Sheet, centre: np.ndarray, size: float) -> None:
    """A round, oval or square rubber stamp, `size` wide, tilted and unevenly inked."""
    random, side = sheet.random, 320
    mark: np.ndarray = np.zeros((side, side), np.uint8)
    font = sheet.stock.font(random)
    is_round, rim = sheet.chance(0.6), int(random.integers(2, 9))
    aspect = 1 if is_round and sheet.chance(0.7) else random.uniform(0.4, 0.8)
    reach = 150
    if is_round and sheet.chance(0.5):  # words along the rim
        band = np.zeros((side // 2, 900), np.uint8)
        words = sheet.stock.type("prose", font, random)[:, :1000]
        band[118:144] = resized(words, 900, 26)[::-1]
        flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS
        mark = cv2.warpPolar(np.ascontiguousarray(band.T), (side, side), (160, 160), 160, flags)
        reach = 110
    for radius in {152, reach + 2, *[140] * (reach == 150 and sheet.chance(0.3))}:
        if is_round:
            cv2.circle(mark, (160, 160), radius, (255,), rim, cv2.LINE_AA)
        elif sheet.chance(0.8):
            cv2.rectangle(mark, (160 - radius,) * 2, (160 + radius,) * 2, (255,), rim)
    count = int(random.integers(1, 5))
    height = int(min(random.uniform(20, 40) / aspect, 1.1 * reach / count))
    for row in range(count):
        words = sheet.stock.type(pick(("caption", "name", "date"), random), font, random)
        width = max(1, min(int(1.55 * reach), int(words.shape[1] * height * aspect / len(words))))
        top, left = int(160 + (row - count / 2) * 1.3 * height), 160 - width // 2
        mark[top : top + height, left : left + width] = resized(words, width, height)
    if sheet.chance(0.3):
        mark = cv2.dilate(mark, np.ones((2, 2), np.uint8))
    for cells in (5, 90):
        if sheet.chance(0.5):
            wear = np.clip(random.normal(230, 70, (cells, cells)), 0, 255).astype(np.uint8)
            mark = cv2.multiply(mark, cv2.resize(wear, (side, side)), scale=1 / 255)
    colour = np.array(pick(_STAMP_INKS, random)) * random.uniform(0.3, 0.95)
    angle = random.normal(0, 15) * sheet.chance(0.8)
    sheet.press(mark, centre[0], centre[1], (size, size * aspect), colour, angle)


def logo(sheet: Sheet, x: float, y: float, size: float) -> None:
    """An emblem of solid and outlined shapes, a bar code, or a square code."""
    random, kind = sheet.random, sheet.random.random()
    if kind < 0.3:
        cells = pick(((1, 60), (21, 21), (30, 1)), random)
        code = random.integers(2, size=cells, dtype=np.uint8) * np.uint8(255)
        mark = cv2.resize(code, (126, 126), interpolation=cv2.INTER_NEAREST)
    else:
        mark = np.zeros((126, 126), np.uint8)
        for _ in range(random.integers(1, 6)):
            sides = pick((3, 4, 5, 6, 40), random)
            angles = (np.arange(sides) + pick((0, 0.5), random)) * 2 * np.pi / sides
            outline = np.c_[np.sin(angles), np.cos(angles)] * random.uniform(12, 58)
            corners = (outline + 63 + random.normal(0, 12, 2) * sheet.chance(0.5)).astype(np.int32)
            if sheet.chance(0.4):
                cv2.fillPoly(mark, [corners], (255 - int(mark[63, 63]),))
            else:
                cv2.polylines(mark, [corners], True, (255,), int(random.integers(2, 8)))
    height = size * (1 if sheet.chance(0.6) else random.uniform(0.3, 1))
    sheet.press(mark, x, y, (size, height), sheet.any_colour() if sheet.chance(0.5) else sheet.ink)


def ruling(sheet: Sheet, box: Box) -> None:
    """Lined or squared paper."""
    random, (left, top, right, bottom) = sheet.random, box
    is_squared = sheet.chance(0.45)
    pitch = random.uniform(2.5, 7) if is_squared else random.uniform(5, 11)
    rows = np.arange(top + random.uniform(0, pitch), bottom + pitch, pitch)
    columns: Iterable[float] = (
        np.arange(left + random.uniform(0, pitch), right, pitch) if is_squared else []
    )
    paths = [np.array([[left, y], [right, y]]) for y in rows]
    paths += [np.array([[x, top], [x, bottom]]) for x in columns]
    colour = np.array([1, 0.7, 0.3]) if sheet.chance(0.5) else np.ones(3)
    sheet.rules(paths, random.uniform(0.08, 0.3), colour * random.uniform(0.15, 0.85))


def security_pattern(sheet: Sheet) -> None:
    """Cover the window with waves, a rosette, hatching, dots, tiny words, tiles or clouds."""
    random, (rows, columns, _) = sheet.random, sheet.printed.shape
    size = np.array([columns, rows]) / sheet.scale
    colour = sheet.any_colour() * np.exp(random.uniform(np.log(0.1), np.log(0.6)))
    kind, width = random.random(), random.uniform(0.06, 0.25)
    if kind < 0.45:
        reach, pitch = np.hypot(*size) / 2, np.exp(random.uniform(np.log(0.7), np.log(4)))
        wavelength = np.exp(random.uniform(np.log(4), np.log(60)))
        along = np.linspace(-reach, reach, min(300, int(24 * reach / wavelength) + 8))
        levels = np.arange(-reach, reach, max(pitch, reach / 60))[:, None]
        height = wavelength * random.uniform(0.03, 0.25) * sheet.chance(0.85)
        phases = 2 * np.pi * along / wavelength + levels * random.normal(0, 0.3) * sheet.chance(0.6)
        angle = random.uniform(0, np.pi) * sheet.chance(0.5)
        for sign in (1, -1)[: random.integers(1, 3)]:
            curves = (along + 1j * (levels + sign * height * np.sin(phases))) * np.exp(
                sign * 1j * angle
            )
            paths = np.stack([curves.real, curves.imag], axis=-1) + sheet.origin + size / 2
            sheet.rules(list(paths), width, colour)
    elif kind < 0.55:
        around, lobes = np.linspace(0, 2 * np.pi, 200), random.integers(3, 14)
        shifts = np.linspace(0, 2 * np.pi, random.integers(4, 16), endpoint=False)[:, None]
        radii = random.uniform(8, 35) * (
            1 + random.uniform(0.1, 0.5) * np.sin(lobes * around + shifts)
        )
        paths = radii[..., None] * np.c_[np.cos(around), np.sin(around)] + size * random.random(2)
        sheet.rules(list(paths + sheet.origin), width, colour)
    elif kind < 0.9:
        if kind < 0.67:
            tile = np.pad(sheet.stock.type("caption", sheet.stock.font(random), random), 6)
            height = random.uniform(0.8, 4)
        elif kind < 0.77:
            tile = cv2.circle(
                np.zeros((16, 16), np.uint8), (8, 8), int(random.integers(2, 7)), (255,), -1
            )
            height = random.uniform(0.3, 1.5)
        else:
            tile = np.zeros((64, 64), np.uint8)
            corners = list(random.integers(0, 5, (3, 3, 2), dtype=np.int32) * 16)
            cv2.polylines(tile, corners, sheet.chance(0.5), (255,), pick((1, 2, 4, 12), random))
            tile, height = np.hstack([tile, tile[:, ::-1]]), random.uniform(2, 12)
        high = max(2, round(height * sheet.scale))
        tile = resized(tile, max(2, high * tile.shape[1] // len(tile)), high)
        turn = cv2.getRotationMatrix2D((0, 0), pick((0, 0, 45, 30, -20), random), 1)
        sheet.cover(cv2.warpAffine(tile, turn, (columns, rows), borderMode=cv2.BORDER_WRAP), colour)
    else:
        cells = np.maximum(size[::-1] / random.uniform(0.5, 12), 2).astype(int)
        clouds = random.integers(0, 200, cells, dtype=np.uint8)
        sheet.cover(
            cv2.resize(clouds, (columns, rows), interpolation=cv2.INTER_CUBIC), 0.6 * colour
        )


def panel(sheet: Sheet, box: Box, strength: float) -> None:
    """A box filled with a flat colour."""
    left, top, right, bottom = box
    size, colour = (right - left, bottom - top), sheet.any_colour() * strength
    sheet.press(np.full((2, 2), 255, np.uint8), left + size[0] / 2, top + size[1] / 2, size, colour)


def swoosh(sheet: Sheet) -> None:
    """Cover the window with wide curved bands, each of which fades away from one edge."""
    random, (rows, columns, _) = sheet.random, sheet.printed.shape
    y, x = np.indices((rows // 2, columns // 2), np.float32) / np.float32(columns / 2)
    for _ in range(random.integers(1, 4)):
        height, slope, bend, phase = random.uniform(
            (0, -0.6, 2, 0), (rows / columns, 0.6, 9, 7)
        ).tolist()
        depth = y - height - slope * (x - 0.5) - 0.1 * np.sin(bend * x + phase)
        band = (depth > 0) * np.exp(-np.abs(depth) / random.uniform(0.005, 0.08))
        coverage = cv2.resize((255 * band).astype(np.uint8), (columns, rows))
        sheet.cover(coverage, sheet.any_colour() * random.uniform(0.08, 0.4))


def dirt(sheet: Sheet) -> None:
    """Specks, as a photocopier leaves them."""
    random, shape = sheet.random, sheet.printed.shape[:2]
    specks = np.zeros(shape, np.uint8)
    specks.flat[
        random.integers(specks.size, size=int(specks.size * 10 ** random.uniform(-4.5, -2.5)))
    ] = 255
    side = int(random.integers(1, 4))
    sheet.cover(
        cv2.dilate(specks, np.ones((side, side), np.uint8)), np.full(3, random.uniform(0.4, 1))
    )


def real_print(sheet: Sheet) -> None:
    """Cover the window with the type of a real page, from away from its signatures."""
    random, (rows, columns, _) = sheet.random, sheet.printed.shape
    grey, *written = pick(sheet.stock.pages, random)
    boxes = np.vstack(written)
    zoom = grey.shape[1] / 216 / sheet.scale * random.uniform(0.8, 1.3)
    size = np.minimum(np.array([columns, rows]) * zoom, 0.7 * np.array(grey.shape[::-1])).astype(
        int
    )
    # Small handwritten notes, which no box marks, are mostly in the margins.
    corner = (random.uniform((0.1, 0.25), (0.9, 0.85)) * (grey.shape[::-1] - size)).astype(int)
    coverage = 255 - grey[corner[1] : corner[1] + size[1], corner[0] : corner[0] + size[0]]
    for left, top, right, bottom in np.maximum(boxes - np.tile(corner, 2) + [-9, -9, 9, 9], 0):
        coverage[int(top) : int(bottom), int(left) : int(right)] = 0
    if sheet.chance(0.5):  # as the name is typed under a letter's signature
        coverage[: random.integers(len(coverage))] = 0
    sheet.cover(resized(coverage, columns, rows), sheet.ink)
