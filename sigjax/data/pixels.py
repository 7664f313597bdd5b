"""From a decoded image or an array to upright, square pixels with dark ink on light paper."""

import struct
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image

from sigjax.data.limits import MAX_PIXELS, check_limit
from sigjax.errors import InputError

# What undoes each EXIF orientation.
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_COLOUR_MODES = ("RGB", "RGBA", "CMYK", "YCbCr", "P")
# One resolution over the other. Less is a fine fax's few percent, and more is a wrong tag.
_LEAST_STRETCH, _MOST_STRETCH = 1.2, 4.2


class Page(NamedTuple):
    """One page of a document, upright and with square pixels.

    Attributes:
        grey: (h, w) uint8, dark ink on light paper.
        colour: The same page in colour, if it has any and was not inverted.
        stretch: How much its width and its height were enlarged to make its pixels square.
    """

    grey: np.ndarray
    colour: Image.Image | None = None
    stretch: tuple[float, float] = (1, 1)


def page_of_image(image: Image.Image, name: str) -> Page:
    """Decode the image's current frame. `name` is what a refusal calls it."""
    _check_size(name, image.width * image.height)
    stretch = _stretch(image)
    image.load()  # which turns a TIFF upright by itself
    if (turn := _UPRIGHT.get(_orientation(image))) is not None:
        image = image.transpose(turn)
    grey = _luminance(image, name)
    if image.mode not in _COLOUR_MODES:
        colour = None
    elif image.has_transparency_data:
        colour = Image.new("RGB", image.size, "white")
        colour.paste(ink := image.convert("RGBA"), mask=ink)
        # White ink on nothing was taken from the alpha, and has no colour to offer.
        colour = colour if np.asarray(colour.convert("L")).min() < 240 else None
    else:
        colour = image
    if stretch != (1, 1):
        size = round(image.width * stretch[0]), round(image.height * stretch[1])
        _check_size(name, size[0] * size[1])
        grey = np.array(Image.fromarray(grey).resize(size, Image.Resampling.BILINEAR))
        colour = colour and colour.convert("RGB").resize(size, Image.Resampling.BILINEAR)
    return _positive(Page(grey, colour, stretch))


def page_of_array(array: np.ndarray) -> Page:
    """An (h, w), (h, w, channels) or (channels, h, w) array, in 0..1, 0..255 or 0..65535."""
    name = f"an array of shape {array.shape}"
    if array.ndim == 3 and array.shape[0] in (1, 3, 4) and array.shape[2] > 4:
        array = np.moveaxis(array, 0, 2)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    if array.dtype.kind not in "buif":
        raise InputError(f"{name}: holds {array.dtype}, not numbers")
    if array.ndim != 2 and not (array.ndim == 3 and array.shape[2] in (2, 3, 4)):
        raise InputError(f"{name}: an image is (height, width) or (height, width, channels)")
    _check_size(name, array.shape[0] * array.shape[1])
    values = _to_bytes(array, name)
    return (
        _positive(Page(values))
        if values.ndim == 2
        else page_of_image(Image.fromarray(values), name)
    )


def _check_size(name: str, pixels: int) -> None:
    if pixels == 0:
        raise InputError(f"{name}: has no pixels")
    check_limit(name, pixels, MAX_PIXELS, "pixels")


def _orientation(image: Image.Image) -> int:
    # Unlike ImageOps.exif_transpose, this does not trip over the other tags, which are often bad.
    with suppress(SyntaxError, struct.error):
        return image.getexif().get(ExifTags.Base.Orientation, 1)
    return 1


def _stretch(image: Image.Image) -> tuple[float, float]:
    """What makes the upright pixels square. A fax has half as many lines to the inch as columns."""
    notes = image.info if image.format else {}  # an edited image keeps its file's stale notes
    across, down = map(
        float, notes.get("dpi") or notes.get("aspect") or notes.get("jfif_density") or (1, 1)
    )
    if (
        not 0
        < _LEAST_STRETCH * min(across, down)
        < max(across, down)
        < _MOST_STRETCH * min(across, down)
    ):
        return 1, 1
    if _orientation(image) in (5, 6, 7, 8):  # stored on its side
        across, down = down, across
    return max(1, down / across), max(1, across / down)


def _positive(page: Page) -> Page:
    """The page, inverted if it is light ink on dark."""
    if _is_negative(page.grey, faintest=128):
        return page._replace(grey=255 - page.grey, colour=None)
    if page.colour and np.median(page.grey[::16, ::16]) < 110:
        # Red or blue on black has little luminance, but one of its channels is bright.
        brightest = np.maximum.reduce([np.asarray(c) for c in page.colour.convert("RGB").split()])
        if _is_negative(brightest, faintest=90):
            return page._replace(grey=255 - brightest, colour=None)
    return page


def _luminance(image: Image.Image, name: str) -> np.ndarray:
    if image.mode == "F" or image.mode.startswith("I"):
        values = np.asarray(image)
        grey = _to_bytes(values, name)
        if "transparency" in image.info:
            grey = np.where(values == image.info["transparency"], np.uint8(255), grey)
        return grey
    if image.mode == "LAB":
        return np.array(image.getchannel("L"))
    if image.has_transparency_data:
        return _on_white_paper(image)
    return np.array(image if image.mode == "L" else image.convert("L"))


def _on_white_paper(image: Image.Image) -> np.ndarray:
    grey, alpha = (image if image.mode == "LA" else image.convert("RGBA").convert("LA")).split()
    opacity = np.asarray(alpha)
    if opacity.min() == 255:
        return np.array(grey)
    paper = Image.new("L", image.size, 255)
    paper.paste(grey, mask=alpha)
    flat = np.array(paper)
    # A signature pad in dark mode draws white ink, and then only the alpha shows the strokes.
    return 255 - opacity if flat.min() >= 240 and opacity.mean() < 64 else flat


def _to_bytes(values: np.ndarray, name: str) -> np.ndarray:
    """Scale to 0..255. Paper is bright, so the largest value tells which range is in use."""
    low, high = float(values.min()), float(values.max())
    if not np.isfinite([low, high]).all():
        raise InputError(f"{name}: has NaN or infinite pixels")
    if values.dtype == np.uint8 and high > 1:
        return values
    overshoot = 1.5 if values.dtype.kind == "f" else 1  # as cubic resampling leaves
    white = next((top for top in (1, 255, 4095, 65535) if high <= top * overshoot), None)
    if white is None or low < -0.3 * white:
        raise InputError(f"{name}: pixels run from {low:g} to {high:g}; use 0..1 or 0..255")
    return np.rint(values.astype(np.float32) * (255 / white)).clip(0, 255).astype(np.uint8)


def _is_negative(grey: np.ndarray, faintest: int) -> bool:
    """Whether this is light ink on dark, and not a dim photo or a slip of paper on a dark desk."""
    step = max(1, min(grey.shape) // 32)
    sample = grey[::step, ::step]
    counts = np.bincount(sample.ravel(), minlength=256)
    usual = int(counts.argmax())
    # A screen's dark mode is grey, but unlike photographed paper it is all of one level.
    # So is a flat colour under dark ink, whose marks are the darker.
    is_screen = 40 <= usual < 110 and counts[usual - 1 : usual + 2].sum() > 0.7 * sample.size
    inner = sample[2:-2, 2:-2]  # a loose crop leaves a strip of something else at the edge
    is_screen = is_screen and np.sum(inner >= usual + 20) > 2 * np.sum(inner <= usual - 20)
    light = sample >= (usual + 20 if is_screen else 40)
    if np.count_nonzero(light) > 0.3 * light.size or grey.max() < faintest:
        return False
    if min(light.shape) < 4:
        return True
    solid = np.lib.stride_tricks.sliding_window_view(light, (4, 4)).all(axis=(2, 3))
    return bool(np.count_nonzero(solid) <= 0.2 * np.count_nonzero(light))
