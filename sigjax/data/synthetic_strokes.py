"""Pen strokes of made-up signatures: how a writer designs one, signs it, or imitates it.

A stroke is a list of control points, which the pen follows as a spline. x runs right and y up, and
a small letter is 1 high.
"""

import numpy as np

Strokes = list[np.ndarray]

# fmt: off
_SMALL_LETTERS = (
    [(0.3, 0.1), (0.9, 0.7), (0.6, 1.3), (0.1, 0.6), (0.5, -0.2)],  # e
    [(0.3, 0.1), (1.1, 1.7), (0.8, 3.0), (0.2, 1.6), (0.5, -0.3)],  # l
    [(0.2, 0.3), (0.5, 1.4), (0.3, 0.2), (0.7, -0.2), (1.1, 1.4), (0.9, 0.2), (1.3, -0.2)],  # u
    [(0.2, 0.8), (0.6, 1.2), (0.5, -0.4), (0.7, 0.8), (1.3, 1.2), (1.2, -0.2)],  # n
    [(0.5, 0.9), (1.2, 1.1), (0.2, 1.0), (0.1, -0.2), (0.8, 0.1), (1.1, 1.3), (1.1, -0.2)],  # a
    [(0.6, 1.1), (0.0, 0.6), (0.3, -0.3), (1.1, 0.4), (0.6, 1.2), (0.8, 0.6)],  # o
    [(0.8, 1.1), (0.1, 0.8), (0.3, -0.2), (1.1, 1.3), (0.9, -1.2), (0.1, -2.2), (0.2, -0.7)],  # g
    [(0.4, 0.3), (0.9, 2.2), (0.4, 2.8), (0.2, -0.6), (0.6, 0.9), (1.2, 1.0), (1.2, -0.2)],  # h
    [(0.3, 0.2), (0.7, 1.5), (0.5, 0.4), (0.7, -0.2)],  # i
    [(0.3, 0.3), (0.5, 1.5), (0.6, 0.8), (1.1, 1.1), (0.9, -0.2)],  # r
    [(0.3, 0.2), (0.7, 1.5), (1.1, 0.2), (0.3, -0.2), (0.4, 0.2)],  # s
    [(0.3, 0.2), (0.8, 2.9), (0.4, 0.8), (0.7, -0.3)],  # t
)
_CAPITALS = (
    [(0, -0.3), (0.7, 1), (1.7, 4), (1.7, 1.2), (2.1, -0.8), (1.4, 1.4), (-0.4, 1.2), (1.5, 0.9)],
    [(1.7, 2.2), (2.4, 3.2), (1.0, 3.5), (-0.4, 1.2), (0.4, -0.7), (1.9, 0.3)],
    [(0.2, 1.5), (2.4, 2.6), (1.6, 3.7), (0.4, 2.4), (2.3, 0.8), (0.9, -0.7), (-0.5, 0.6),
     (1.5, 0.4)],
    [(0, -0.2), (0.5, 1.3), (1, 3.9), (1, 0), (1.4, 1), (2.3, 3.8), (2, 0.8), (2.5, -0.4)],
    [(0.9, 3), (0.5, -0.9), (-0.3, 2), (1.2, 3.7), (2.7, 2.3), (0.2, 1.1), (1.4, 1.2), (2, -0.4)],
    [(0.3, 1.8), (2, 2.3), (1.7, 3.8), (0.9, 1.6), (0.4, -0.5), (-0.6, 0.4), (0.8, 0.4),
     (2.1, -0.4)],
    [(1.2, 0.4), (-0.2, 2), (1.2, 3.8), (1.6, 1), (0.9, -2.2), (-0.3, -1.4), (1.2, 0.3)],
    [(1, 2.9), (0.6, -0.3), (-0.4, 0.2), (1.4, -0.3), (2.9, 1.8), (1.3, 3.7), (-0.5, 2.3),
     (1.2, 1.7)],
)
# fmt: on
_B_SPLINE = ((1, 4, 1, 0), (-3, 0, 3, 0), (3, -6, 3, 0), (-1, 3, -3, 1))


def design(random: np.random.Generator) -> Strokes:
    """A new writer's signature: one or two names, each after a capital, and perhaps a flourish."""
    strokes: Strokes = []
    x = 0.0
    names = random.choice([1, 2], p=[0.35, 0.65])
    pitch, carelessness = random.uniform(0.9, 1.3), random.uniform(0.06, 0.16)
    for _ in range(names):
        capital = np.array(_CAPITALS[random.integers(len(_CAPITALS))], float)
        capital = capital * random.uniform(0.9, 1.35, 2) + random.normal(0, 0.22, capital.shape)
        pieces = [capital + np.array([x, 0])]
        x += capital[:, 0].max() - 0.1
        if random.random() < 0.5:  # the pen lifts after the capital
            strokes.append(pieces.pop())
        for place in range(random.integers(5, 9) if names == 1 else random.integers(2, 6)):
            index = random.integers(len(_SMALL_LETTERS))
            letter = np.array(_SMALL_LETTERS[index], float) * [pitch, 1.1 * 0.96**place]
            pieces.append(letter + random.normal(0, carelessness, letter.shape) + [x, 0])
            if len(letter) == 4:  # i and t take a dot or a bar
                reach = 0.1 if letter[:, 1].max() < 2 else random.uniform(0.7, 1.6)
                strokes.append(np.add([[-reach, 1.7], [0, 1.8], [reach, 1.85]], [x + 0.7, 0]))
            x += letter[:, 0].max() + 0.1
        pieces.append(np.array([[x + random.uniform(0.2, 1.2), random.uniform(0.1, 1.0)]]))
        strokes.append(np.concatenate(pieces))
        x += random.uniform(1.0, 1.6)
    if random.random() < 0.55:  # the last stroke sweeps back under the name
        reach, depth = x * random.uniform(0.0, 0.4), random.uniform(-1.3, -0.7)
        sweep = [(x, 0), (0.7 * x, depth), (reach, depth - 0.2), (reach + 1, depth - 0.7)]
        sweep += [(0.8 * x, depth - 0.4)] * random.integers(2)
        strokes[-1] = np.concatenate([strokes[-1], sweep])
    slant, rise = random.normal(0.25, 0.22), random.normal(0.04, 0.05)
    return [stroke @ [[1, rise], [slant, 1]] for stroke in strokes]


def plain_words(random: np.random.Generator) -> Strokes:
    """A few joined-up words, as in a note or an amount: even letters and no flourish."""
    strokes: Strokes = []
    x, pitch, tallness = 0.0, random.uniform(0.9, 1.5), random.uniform(0.6, 1)
    for _ in range(random.integers(2, 6)):
        letters = []
        for index in random.integers(len(_SMALL_LETTERS), size=random.integers(2, 8)):
            letter = np.array(_SMALL_LETTERS[index], float) * [pitch, 1.1]
            letter[np.abs(letter[:, 1]) > 1.6, 1] *= tallness
            letters.append(letter + random.normal(0, 0.08, letter.shape) + [x, 0])
            x += letter[:, 0].max() + 0.1
        strokes.append(np.concatenate(letters))
        x += random.uniform(1.2, 2.5)
    return strokes


def vary(strokes: Strokes, amount: float, random: np.random.Generator) -> Strokes:
    """The signature written again: each point strays, and the pen drifts along the line."""
    points = np.concatenate(strokes)
    moved = points + random.normal(0, 0.06 * amount, points.shape)
    for wavelength in (4.0, 9.0, 20.0):
        phase = 2 * np.pi * (points[:, :1] / wavelength + random.random(2))
        moved += np.sin(phase) * random.normal(0, 0.025 * amount * wavelength**0.5, 2)
    pieces = np.split(moved, np.cumsum([len(stroke) for stroke in strokes])[:-1])
    return [piece + random.normal(0, 0.05 * amount, 2) for piece in pieces]


def trace(
    stroke: np.ndarray, tremor: float, random: np.random.Generator, samples: int = 8
) -> np.ndarray:
    """The pen's path, at `samples` points a control point. A slow hand wavers by about `tremor`."""
    basis = np.linspace(0, 1, samples, endpoint=False)[:, None] ** np.arange(4) @ _B_SPLINE / 6
    padded = stroke[np.clip(np.arange(-2, len(stroke) + 2), 0, len(stroke) - 1)]
    spans = np.stack([padded[k : len(padded) - 3 + k] for k in range(4)], axis=1)
    path = (basis @ spans).reshape(-1, 2)
    distance = np.cumsum(np.hypot(*np.diff(path, axis=0, prepend=path[:1]).T))
    knots = np.arange(0, distance[-1] + 0.4, 0.2)
    shake = [np.interp(distance, knots, random.normal(0, tremor, len(knots))) for _ in range(2)]
    return path + np.transpose(shake)
