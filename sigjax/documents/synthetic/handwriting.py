"""Synthetic handwriting: the paths of signatures and of plain words, and pens that ink them."""

from collections.abc import Sequence

import cv2
import numpy as np
from skimage.morphology import skeletonize

from sigjax.data import synthetic_strokes
from sigjax.documents.synthetic.wording import pick, render, trimmed

# A trace is (n, 3): x, y downward, and the pen's pressure, at about every pixel along the strokes.
Trace = np.ndarray

_SIZE = 300  # pixels for the root of the area of a signature's box
_LONGEST = 900


def cursive_name(random: np.random.Generator) -> Trace:
    """A Latin signature, from legible to a mere wave after a tall capital."""
    strokes = synthetic_strokes.design(random)
    strokes = synthetic_strokes.vary(strokes, random.uniform(0, 5), random)
    if random.random() < 0.6:  # haste flattens the small letters and enlarges the rest
        power = random.uniform(1, 1.7)
        strokes = [np.c_[s[:, 0], np.sign(s[:, 1]) * np.abs(s[:, 1]) ** power] for s in strokes]
        strokes = [stroke * [1, random.uniform(1, 1.3) * 3 ** (1 - power)] for stroke in strokes]
    if random.random() < 0.2:  # initials, or one short name
        end = random.uniform(4, 10)
        strokes = [part for s in strokes if len(part := s[s[:, 0] < end]) > 1] or strokes
    return _traced([stroke * [random.uniform(0.95, 1.05), -1] for stroke in strokes], random)


def cursive_words(random: np.random.Generator) -> Trace:
    """A line of joined-up writing, with even letters and no flourish."""
    return _traced([s * [1, -1] for s in synthetic_strokes.plain_words(random)], random, 0.5)


def scribble(random: np.random.Generator) -> Trace:
    """A signature without letters: loops, zigzags and long sweeps, as in Persian or Dutch."""
    strokes = [_gesture(random) for _ in range(random.integers(2, 6))]
    if random.random() < 0.6:
        strokes = [np.concatenate(strokes[:2]), *strokes[2:]]
    return _traced([s * [random.uniform(1, 2.2), 1] for s in strokes], random)


def sweeps(random: np.random.Generator) -> Trace:
    """A sparse signature, as is common in Iran: hairpins, flat loops, uprights and a small name."""
    strokes = []
    for _ in range(random.integers(1, 4)):
        kind, reach = random.random(), random.uniform(0.4, 1)
        if kind < 0.4:
            turn = random.uniform(0, 7) + np.arange(random.integers(4, 11)) * 0.8
            points = np.c_[reach * np.cos(turn), np.exp(random.uniform(-3.5, -1)) * np.sin(turn)]
        else:
            count = pick((2, 2, 3, 4), random)
            ends = reach * (-1.0) ** np.arange(count) * random.uniform(0.4, 1, count)
            corners = np.c_[ends, np.cumsum(random.normal(0, pick((0.02, 0.15), random), count))]
            steps = np.arange(3 * count - 2) / 3
            points = np.column_stack([np.interp(steps, np.arange(count), c) for c in corners.T])
            points += random.normal(0, pick((0.002, 0.006, 0.015), random), points.shape)
        points[:, 1] += points[:, 0] * random.normal(-0.3, 1) * pick((0.03, 0.3), random)
        strokes.append(points * [pick((1, -1), random), 1] + random.normal(0, 0.15, 2))
    for _ in range(random.integers(1, 3)):
        upright = np.c_[random.normal(0, pick((0.01, 0.1), random), 3), [-0.6, -0.1, 0.3]]
        upright = upright * random.uniform(0.5, 1.3) + random.normal(0, (0.35, 0.1))
        if random.random() < 0.5:
            strokes.append(upright)
        else:
            strokes[0] = np.concatenate([upright, strokes[0]])
    for _ in range(random.integers(0, 4)):
        strokes.append(_gesture(random) * random.uniform(0.15, 0.5) + random.normal(0, (0.3, 0.15)))
    return _traced(strokes, random)


def in_parts(random: np.random.Generator) -> Trace:
    """Two or three hasty initials with gaps between them."""
    strokes, left = [], 0.0
    for _ in range(pick((2, 2, 3), random)):
        part = [_gesture(random) for _ in range(random.integers(1, 3))]
        across = np.concatenate(part)[:, 0]
        strokes += [np.add(stroke, (left - across.min(), 0)) for stroke in part]
        left += np.ptp(across) + random.uniform(0, 0.4)
    return _traced(strokes, random)


def from_font(text: str, font_file: str, haste: float, random: np.random.Generator) -> Trace:
    """The centre lines of printed text, bent as by a hand. `haste` runs from 0 to 1."""
    size = 72
    points = _centre_lines(render(text, font_file, size))
    points[:, 1] -= np.median(points[:, 1])
    # Letters swell and shrink along the line, and those of a signature start large.
    swell = np.exp(_waves(points[:, :1], 2 * size, random)[:, 0] * (0.08 + 0.2 * haste))
    points[:, 1] *= swell * (1 + haste * random.random() * np.exp(-points[:, 0] / size))
    for wavelength, amount in ((0.5, 0.014), (1.2, 0.03), (4, 0.05)):
        points += _waves(points, wavelength * size, random) * size * amount * (0.5 + 1.2 * haste)
    return _pressed(points, random)


def from_scan(coverage: np.ndarray, random: np.random.Generator) -> Trace:
    """The centre lines of a real signature, slightly bent, for another pen to follow."""
    scale = min(_SIZE / np.sqrt(coverage.size), _LONGEST / max(coverage.shape))
    large = cv2.GaussianBlur(cv2.resize(coverage, None, fx=scale, fy=scale), (0, 0), 1)
    points = _centre_lines(large)
    return _pressed(points + _waves(points, _SIZE, random) * 6, random)


def flourished(trace: Trace, random: np.random.Generator) -> Trace:
    """The trace with an underline, a tail, a stroke through it, or a loop around it."""
    low, size = trace[:, :2].min(axis=0), np.ptp(trace[:, :2], axis=0) + 1
    if random.random() < 0.75:
        start, end = random.uniform(-0.2, 0.4), random.uniform(0.7, 1.25)
        if random.random() < 0.3:  # the last letter runs out in a long tail
            start, end = 0.95, random.uniform(1.2, 1.8)
        tilt, wobble = random.normal(0, pick((0.04, 0.2), random)), pick((0.015, 0.05), random)
        level = pick((1.0, 0.9, 0.75, 0.5, 0.1), random) + tilt * np.r_[1, 0, -1]
        stroke = np.c_[np.linspace(start, end, 3), level + random.normal(0, wobble, 3)]
    else:
        stroke = 0.5 + 0.9 * _gesture(random)
    return np.concatenate([trace, _sampled(low + stroke * size, 0.0, random)])


def inked(trace: Trace, random: np.random.Generator, is_text: bool = False) -> np.ndarray:
    """Draw a trace with a random pen, from a dry ballpoint or a pencil to a felt tip.

    Returns:
        (h, w) uint8: how much of the pen's full colour each pixel has.
    """
    slant, stretch = random.normal(-0.1, 0.2), random.lognormal(0, 0.15)
    points = trace[:, :2] @ [[stretch, 0], [slant, 1]]
    points -= points.min(axis=0)
    extent = points.max(axis=0) + 1
    scale = 64 / extent[1] if is_text else min(_SIZE / np.sqrt(extent.prod()), 1.2)
    scale = min(scale, _LONGEST / extent.max())
    radius = np.exp(random.uniform(np.log(0.65), np.log(1.7 if is_text else 3.2)))
    margin = int(3 * radius) + 2
    columns, rows = (extent * scale).astype(int) + 2 * margin + 1

    part, whole = np.modf(points * scale + margin)
    x, y = whole.astype(int).T
    load = trace[:, 2] ** random.uniform(0.3, 1.5) * scale
    density = np.zeros((rows, columns), np.float32)
    for down, across in np.ndindex(2, 2):
        nearness = np.abs(1 - across - part[:, 0]) * np.abs(1 - down - part[:, 1])
        np.add.at(density, (y + down, x + across), (load * nearness).astype(np.float32))
    density = cv2.GaussianBlur(density, (0, 0), radius) * np.float32(2.5 * radius)
    if random.random() < 0.6:  # the paper's tooth shows through
        tooth = cv2.GaussianBlur(random.standard_normal(density.shape, np.float32), (0, 0), 0.8)
        density *= 1 + np.float32(random.uniform(0.1, 0.8)) * tooth
    flow = np.float32(np.exp(random.uniform(np.log(1.2), np.log(8))))
    return trimmed((255 - 255 * np.exp(-flow * np.maximum(density - 0.2, 0))).astype(np.uint8))


def _gesture(random: np.random.Generator) -> np.ndarray:
    """Control points of one movement, within about half a unit of the origin."""
    kind = random.random()
    if kind < 0.3:  # one or two turns of an ellipse
        angles = random.uniform(0, 7) + np.arange(random.integers(5, 13)) * pick((1, -1), random)
        points = np.c_[np.cos(angles), np.sin(angles)] * random.uniform(0.12, 0.6, 2)
        points += random.normal(0, 0.03, points.shape)
    elif kind < 0.6:  # a zigzag that dies away
        steps = np.arange(random.integers(5, 18))
        heights = random.uniform(0.1, 0.7) * random.uniform(0.8, 1) ** steps
        heights *= (-1.0) ** steps * random.lognormal(0, 0.35, len(steps))
        along = (
            steps / len(steps) * random.uniform(0.3, 1) - 0.35 - random.normal(0.2, 0.3) * heights
        )
        points = np.c_[along + random.normal(0, 0.025, len(steps)), heights]
    elif kind < 0.82:  # a long stroke, which may turn back sharply
        ends = np.c_[[-1, 0, 1, 1, -0.5], random.normal(0, 0.05, 5)] * random.uniform(0.3, 0.8)
        points = ends[: pick((3, 3, 5), random)]
    else:
        points = random.normal(0, 0.3, (random.integers(4, 9), 2))
    angle = pick((0.1, 0.3, 0.9), random) * random.normal(-0.4, 1)
    turn = [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
    return points @ turn + random.normal(0, 0.1, 2)


def _traced(strokes: Sequence[np.ndarray], random: np.random.Generator, size: float = 1) -> Trace:
    scale = size * _SIZE / np.sqrt(np.prod(np.ptp(np.concatenate(strokes), axis=0) + 0.05))
    tremor = pick((0, 0, 0.15, 0.4), random)
    return np.concatenate([_sampled(stroke * scale, tremor, random) for stroke in strokes])


def _sampled(stroke: np.ndarray, tremor: float, random: np.random.Generator) -> Trace:
    """One stroke at every pixel. The pen runs lighter where it is fast, and as it lifts."""
    path = synthetic_strokes.trace(stroke, 0.0, random, samples=32)
    speed = np.hypot(*np.diff(path, axis=0, prepend=path[:1]).T)
    travelled = np.cumsum(speed)
    steps = np.arange(0, travelled[-1] + 1)
    points = np.column_stack([np.interp(steps, travelled, column) for column in path.T])
    points += tremor * _waves(steps[:, None], 25, random)
    pressure = np.interp(steps, travelled, 1.2 / (1 + 0.25 * speed / (speed.mean() + 1e-6)))
    pressure *= np.exp(0.2 * _waves(steps[:, None], 200, random)[:, 0])
    lift = np.clip((steps[-1] - steps) / random.uniform(2, 70), 0, 1)
    return np.c_[points, pressure * (0.3 + 0.7 * lift)]


def _centre_lines(coverage: np.ndarray) -> np.ndarray:
    skeleton = skeletonize(coverage >= 0.4 * coverage.max())
    return np.argwhere(skeleton)[:, ::-1].astype(float)


def _pressed(points: np.ndarray, random: np.random.Generator) -> Trace:
    return np.c_[points, 1.1 * np.exp(0.25 * _waves(points, 70, random)[:, 0])]


def _waves(points: np.ndarray, wavelength: float, random: np.random.Generator) -> np.ndarray:
    """(n, d) -> (n, 2): two smooth random fields of unit variance."""
    frequencies = random.normal(0, 2 * np.pi / wavelength / 1.4, (points.shape[1], 8))
    waves = np.sin((points @ frequencies + random.uniform(0, 7, 8)).astype(np.float32))
    return waves @ random.normal(0, 0.5, (8, 2))
