"""A detector with YOLOv8s's layers, 11 million random weights: a peer for speed alone.

It is given every advantage: batch normalisation is folded away, a page is padded to 480 x 640 and
not to a square, and its boxes are neither decoded nor merged.
"""

import io
import warnings
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
import torch
from torch import nn

from sigjax.data.cores import usable_cores

_SIZE = (480, 640)


def in_pytorch() -> Callable[[np.ndarray], Any]:
    """A function from a grey page to the network's outputs."""
    layout = torch.channels_last
    network = _Detector().eval().to(memory_format=layout)  # type: ignore[call-overload, unused-ignore]

    def run(grey: np.ndarray) -> Any:
        with torch.inference_mode():
            outputs = network(torch.from_numpy(_input(grey)).contiguous(memory_format=layout))
        return [output.numpy() for output in outputs]

    return run


def in_onnx_runtime() -> Callable[[np.ndarray], Any]:
    """The same, exported."""
    import onnxruntime

    file: Any = io.BytesIO()
    example = (torch.zeros(1, 3, *_SIZE[::-1]),)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(_Detector().eval(), example, file, input_names=["page"], dynamo=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = usable_cores()
    session = onnxruntime.InferenceSession(file.getvalue(), options)
    return lambda grey: session.run(None, {"page": _input(grey)})


def _input(grey: np.ndarray) -> np.ndarray:
    return np.tile(cv2.resize(grey, _SIZE) * np.float32(1 / 255), (1, 3, 1, 1))


def _conv(inputs: int, outputs: int, side: int = 3, stride: int = 1) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, side, stride, side // 2)
    nn.init.kaiming_normal_(layer.weight)  # else activations shrink into slow subnormal numbers
    return nn.Sequential(layer, nn.SiLU(inplace=True))


class _Stage(nn.Module):
    """Half of the channels pass through a chain of blocks, and every block's output is kept."""

    def __init__(self, inputs: int, outputs: int, depth: int, residual: bool = False) -> None:
        super().__init__()
        half, self.residual = outputs // 2, residual
        self.first, self.last = _conv(inputs, outputs, 1), _conv((2 + depth) * half, outputs, 1)
        self.blocks = nn.ModuleList(
            nn.Sequential(_conv(half, half), _conv(half, half)) for _ in range(depth)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        parts = list(self.first(x).chunk(2, 1))
        for block in self.blocks:
            parts.append(parts[-1] + block(parts[-1]) if self.residual else block(parts[-1]))
        return self.last(torch.cat(parts, 1))


class _Detector(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = _conv(3, 32, stride=2)
        self.backbone = nn.ModuleList(
            nn.Sequential(_conv(width // 2, width, stride=2), _Stage(width, width, depth, True))
            for width, depth in ((64, 1), (128, 2), (256, 2), (512, 1))
        )
        self.narrow, self.pooled = _conv(512, 256, 1), _conv(1024, 512, 1)
        self.rising = nn.ModuleList([_Stage(768, 256, 1), _Stage(384, 128, 1)])
        self.halving = nn.ModuleList(_conv(width, width, stride=2) for width in (128, 256))
        self.falling = nn.ModuleList([_Stage(384, 256, 1), _Stage(768, 512, 1)])
        self.heads = nn.ModuleList(
            nn.Sequential(_conv(width, inner), _conv(inner, inner), nn.Conv2d(inner, outputs, 1))
            for width in (128, 256, 512)
            for inner, outputs in ((64, 64), (128, 1))
        )

    def forward(self, x: torch.Tensor) -> list[torch.Tensor]:
        levels = [self.stem(x)]
        for stage in self.backbone:
            levels.append(stage(levels[-1]))
        pools = [self.narrow(levels.pop())]
        for _ in range(3):
            pools.append(nn.functional.max_pool2d(pools[-1], 5, 1, 2))
        up = [self.pooled(torch.cat(pools, 1))]
        for stage in self.rising:
            doubled = nn.functional.interpolate(up[-1], scale_factor=2)
            up.append(stage(torch.cat([doubled, levels.pop()], 1)))
        down = [up.pop()]
        for halve, stage in zip(self.halving, self.falling, strict=True):
            down.append(stage(torch.cat([halve(down[-1]), up.pop()], 1)))
        return [head(down[number // 2]) for number, head in enumerate(self.heads)]
