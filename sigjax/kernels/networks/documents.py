"""The forward passes of the two document networks: the detector and the separator.

Both are small U-Nets, written once for `xp` as NumPy or as `jax.numpy`. JAX trains them, and NumPy
runs them in less time than JAX takes to import.
"""

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from sigjax.data.cores import Share, spare_cores

_BLOCK_VALUES = 200_000  # patches are gathered in blocks that fit a core's own cache


class UNet(NamedTuple):
    """The shape of a network. Each level has half the resolution of the one before it.

    Attributes:
        inputs: Channels of the image.
        outputs: Channels of the result, for each cell of the last level that is decoded.
        fold: The side of the square of pixels that become one cell's channels.
        widths: Channels at each level.
        down: For each level, the dilations of its residual 3 x 3 layers on the way down.
        up: The same on the way back, starting below the deepest level.
    """

    inputs: int
    outputs: int
    fold: int
    widths: tuple[int, ...]
    down: tuple[tuple[int, ...], ...]
    up: tuple[tuple[int, ...], ...]

    @property
    def multiple(self) -> int:
        """An image's height and width must be multiples of this."""
        return self.fold << (len(self.widths) - 1)

    def layers(self) -> dict[str, tuple[int, int, int]]:
        """Each layer's name, with its kernel's side, its inputs and its outputs."""
        widths = self.widths
        layers = {"down0": (3, self.inputs * self.fold**2, widths[0])}
        for level, (width, dilations) in enumerate(zip(widths, self.down, strict=True)):
            if level:
                layers[f"down{level}"] = (1, 4 * widths[level - 1], width)
            layers |= {f"down{level}_{n}": (3, width, width) for n in range(len(dilations))}
        for level, dilations in zip(reversed(range(len(widths) - 1)), self.up, strict=False):
            width = widths[level]
            layers[f"up{level}"] = (1, widths[level + 1], 4 * width)
            layers |= {f"up{level}_{n}": (3, width, width) for n in range(len(dilations))}
        return layers | {"head": (1, width, self.outputs)}


DETECTOR = UNet(1, 5, 4, (24, 48, 64, 96), down=((), (1,), (1, 1), (1, 2, 4, 1)), up=((1, 1),))
SEPARATOR = UNet(3, 4, 2, (24, 40, 64, 80), ((), (1,), (1,), (1, 2, 3)), up=((1,), (1,), (1,)))
CELL = 16  # pixels between the detector's predictions

Weights = Mapping[str, Mapping[str, Any]]  # each layer's "kernel" and "bias"


def detect(weights: Weights, darkness: Any, xp: Any) -> tuple[Any, Any]:
    """Predict a signature's box at every 16th pixel.

    Args:
        weights: The detector's.
        darkness: (n, h, w, 1) uint8, 0 for paper.
        xp: `numpy` or `jax.numpy`.

    Returns:
        (n, h / 16, w / 16) logits that the cell is in the middle of a signature, and that
        signature's (left, top, right, bottom) in pixels, along one more axis.
    """
    result = _unet(DETECTOR, weights, darkness, xp)
    reach = 2 * CELL * xp.exp(xp.clip(result[..., 1:], -4, 4))
    centres = cell_centres(*result.shape[1:3])[None]
    corners = [centres - reach[..., :2], centres + reach[..., 2:]]
    return result[..., 0] - 4, xp.concatenate(corners, axis=-1)  # few cells are signatures


def separate(weights: Weights, darkness: Any, xp: Any) -> Any:
    """(n, h, w, 3) uint8 darkness in red, green and blue -> (n, h, w) logits of the pen's share."""
    return _unfold(_unet(SEPARATOR, weights, darkness, xp))[..., 0]


def cell_centres(rows: int, columns: int) -> np.ndarray:
    """(rows, columns, 2): the x and y, in pixels, at which the detector predicts."""
    return (np.indices((columns, rows), np.float32).T + 0.5) * CELL


def _unet(shape: UNet, weights: Weights, darkness: Any, xp: Any) -> Any:
    if xp is not np:
        return _layers(shape, weights, darkness, xp, _convolve_in_jax)
    with spare_cores() as share:
        return _layers(shape, weights, darkness, np, functools.partial(_convolve_in_numpy, share))


def _layers(
    shape: UNet, weights: Weights, darkness: Any, xp: Any, convolve: Callable[..., Any]
) -> Any:
    def layer(name: str, x: Any, dilation: int = 1) -> Any:
        kernel = weights[name]["kernel"]
        if len(kernel) == 1:
            y = (x.reshape(-1, x.shape[3]) @ kernel[0, 0]).reshape(*x.shape[:3], -1)
        else:
            y = convolve(x, kernel, dilation)
        y += weights[name]["bias"]
        return y

    def residuals(name: str, x: Any, dilations: tuple[int, ...]) -> Any:
        for number, dilation in enumerate(dilations):
            x = xp.maximum(x + layer(f"{name}_{number}", x, dilation), 0)
        return x

    # The root brings out a thin stroke, which is faint once the page has been reduced.
    x, skips = xp.sqrt(_fold(darkness, shape.fold).astype(np.float32) / 64), []
    for level, dilations in enumerate(shape.down):
        x = xp.maximum(layer(f"down{level}", _fold(x, 2) if level else x), 0)
        skips.append(x := residuals(f"down{level}", x, dilations))
    for level, dilations in zip(reversed(range(len(skips) - 1)), shape.up, strict=False):
        x = residuals(f"up{level}", skips[level] + _unfold(layer(f"up{level}", x)), dilations)
    return layer("head", x)


def _fold(x: Any, side: int) -> Any:
    count, rows, columns, channels = x.shape
    squares = x.reshape(count, rows // side, side, columns // side, side * channels)
    return squares.swapaxes(2, 3).reshape(count, rows // side, columns // side, -1)


def _unfold(x: Any) -> Any:
    count, rows, columns, _ = x.shape
    squares = x.reshape(count, rows, columns, 2, -1).swapaxes(2, 3)
    return squares.reshape(count, 2 * rows, 2 * columns, -1)


def _convolve_in_jax(x: Any, kernel: Any, dilation: int) -> Any:
    """(n, h, w, inputs) with (3, 3, inputs, outputs), padded with zeros to keep its size."""
    from jax import lax

    layout = ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(x, kernel, (1, 1), "SAME", None, (dilation,) * 2, layout)


def _convolve_in_numpy(
    share: Share, x: np.ndarray, kernel: np.ndarray, dilation: int
) -> np.ndarray:
    """The same, as a matrix product for each block of rows."""
    count, rows, columns, inputs = x.shape
    padded = np.zeros((count, rows + 2 * dilation, columns + 2 * dilation, inputs), np.float32)
    padded[:, dilation:-dilation, dilation:-dilation] = x
    image, down, across, channel = padded.strides
    strides = image, down, across, dilation * down, dilation * across, channel
    patches = np.ndarray((count, rows, columns, 3, 3, inputs), np.float32, padded, 0, strides)
    matrix = kernel.reshape(9 * inputs, -1)
    result = np.empty((count, rows, columns, matrix.shape[1]), np.float32)
    step = -(-rows // (2 * -(-patches[0].size // (2 * _BLOCK_VALUES))))  # an even number of blocks

    def multiply(block: tuple[int, slice]) -> None:
        target = result[block].reshape(-1, matrix.shape[1])
        np.matmul(patches[block].reshape(-1, 9 * inputs), matrix, out=target)

    share(
        multiply,
        [(n, slice(top, top + step)) for n in range(count) for top in range(0, rows, step)],
    )
    return result
