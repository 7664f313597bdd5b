"""A trained deep belief network as an extractor, and the images that it sees."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import jax
import numpy as np

from sigjax.errors import InputError
from sigjax.features.extractor import Extractor, fingerprint
from sigjax.features.frame import Pose, find_pose, redraw
from sigjax.features.ink import find_ink
from sigjax.models import checkpoint
from sigjax.models.boltzmann.dbn import DBN
from sigjax.models.boltzmann.inference import map_rows
from sigjax.models.boltzmann.rbm import RBM

PAPER_SHAPE = (144, 225)

_KIND, _FORMAT = "dbn_extractor", 2
# The canvas holds this many deviations of the ink, across and down.
_SPREADS, _CLIPPING_SPREADS = np.array([6.0, 7.0]), np.array([4.6, 5.4])
_WIDENING, _GAIN = 1.5 / 225, 1.8


class Pixels(Extractor):
    """A DBN's visible units: the ink, levelled and centred with its aspect kept, from 0 to 1.

    Args:
        clipping: The tighter frame of networks stored in format 1, which cuts off long tails.
    """

    batch_size = 64

    def __init__(self, shape: Sequence[int] = PAPER_SHAPE, clipping: bool = False) -> None:
        self.shape, self.clipping = (int(shape[0]), int(shape[1])), clipping
        self.name, self.version = "pixels-{}x{}".format(*self.shape), "1" if clipping else "2"

    def prepare(self, image: np.ndarray) -> np.ndarray:
        ink = find_ink(image)
        pose = find_pose(ink)
        if self.clipping:
            extent = _CLIPPING_SPREADS * pose.spread
        else:  # moments line signatures up better than their boxes, so the box is only a limit
            extent = np.maximum(_SPREADS * pose.spread, _centred_box(ink, pose))
        scale = np.min(np.array(self.shape[::-1]) / extent)
        canvas = redraw(ink, pose, np.full(2, scale), self.shape)
        # Fine strokes of two signatures hardly ever share a pixel, and a dense layer needs them to.
        canvas = cv2.GaussianBlur(canvas, (0, 0), _WIDENING * self.shape[1])
        return np.clip(canvas * (_GAIN / max(canvas.max(), 1e-6)), 0, 1).ravel()


def _centred_box(ink: np.ndarray, pose: Pose) -> np.ndarray:
    """The width and height of a level box around the centre that holds all the ink and its blur."""
    places = cv2.findNonZero(ink).reshape(-1, 2) - pose.centre
    return 2.1 * np.abs(pose.axes @ places.T).max(axis=1)


class DeepBeliefExtractor(Pixels):
    """The top layer of a DBN that was trained on `Pixels` of this shape.

    Args:
        network: Such as the `module_` of a fitted `DeepBeliefNetwork`.
        trained_on: `Dataset.digests` of its training rows, so that experiments do not test them.
    """

    def __init__(
        self,
        network: DBN,
        shape: Sequence[int] = PAPER_SHAPE,
        trained_on: Iterable[str] = (),
        clipping: bool = False,
    ) -> None:
        super().__init__(shape, clipping)
        first = network.layers[0]
        if first.gaussian or first.visible_bias.shape != (np.prod(self.shape),):
            raise InputError(f"the network must have Bernoulli units for {self.name}")
        self.network, self.trained_on = network, frozenset(trained_on)
        weights = map(np.asarray, jax.tree.leaves(network))
        self.name = "dbn"
        self.version += f"-{fingerprint([np.array(self.shape), *weights])}"

    def transform(self, prepared: Sequence[np.ndarray]) -> np.ndarray:
        return map_rows(self.network, "features", np.stack(prepared))

    def save(self, folder: str | Path) -> None:
        """Store it, after which the spec "dbn:FOLDER" names it."""
        arrays = {
            str(depth): {
                name: getattr(layer, name)[...]
                for name in ("weights", "visible_bias", "hidden_bias")
            }
            for depth, layer in enumerate(self.network.layers)
        }
        settings = {
            "shape": self.shape,
            "trained_on": sorted(self.trained_on),
            "clipping": self.clipping,
        }
        checkpoint.save(folder, _KIND, _FORMAT, arrays, settings)

    @classmethod
    def load(cls, folder: str | Path = "") -> DeepBeliefExtractor:
        if not folder:
            raise InputError("name a DBN as dbn:FOLDER, with the model that experiments.dbn wrote")
        arrays, settings = checkpoint.load(folder, _KIND, _FORMAT)
        network = DBN([RBM(**arrays[str(depth)]) for depth in range(len(arrays))])
        extractor = cls(
            network, settings["shape"], settings["trained_on"], settings.get("clipping", True)
        )
        extractor.spec = f"dbn:{Path(folder).expanduser().resolve()}"
        return extractor
