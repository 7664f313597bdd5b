"""The one path from a file, a PIL image or an array to grey pixels."""

import hashlib
import itertools
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageSequence, UnidentifiedImageError

from sigjax.data.files import is_clutter, natural_key
from sigjax.data.limits import MAX_PIXELS, check_limit
from sigjax.errors import InputError

ImageSource = str | os.PathLike | Image.Image | np.ndarray

IMAGE_SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".bmp", ".webp", ".gif", ".avif"}
    | {".pbm", ".pgm", ".ppm", ".pnm"}
)
# These may well hold a signature, so they are refused by name and never passed over.
UNSUPPORTED_SUFFIXES = frozenset(
    {".heic", ".heif", ".hif", ".jxl", ".jp2", ".dng", ".psd", ".pdf", ".svg", ".eps", ".emf"}
)
# Named, because Pillow would hand some other formats to an outside interpreter.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF")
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


def read_image(source: ImageSource) -> np.ndarray:
    """Decode to (height, width) uint8 grey, upright, with dark ink on light paper.

    Colour becomes luminance, which is linear in how much of a pixel the ink covers, whatever the
    colours of ink and paper. Transparency becomes white paper. Arrays are (h, w), (h, w, channels)
    or (1, h, w), in 0..1, 0..255 or 0..65535. Light ink on dark is inverted.
    """
    with _refusals(source):
        if isinstance(source, np.ndarray):
            grey = _array_to_grey(source)
        elif isinstance(source, Image.Image):
            grey = _image_to_grey(source, describe(source))
        elif isinstance(source, str | os.PathLike):
            with open_image(source) as image:
                _seek_only_page(image, describe(source))
                image.draft("L", None)  # a colour JPEG stores its luminance apart
                grey = _image_to_grey(image, describe(source))
        else:
            raise InputError(f"expected a path, PIL image or array, not {type(source).__name__}")
    return 255 - grey if _is_negative(grey) else grey


@contextmanager
def open_image(path: str | os.PathLike) -> Iterator[Image.Image]:
    """The file with only its header read. Whatever goes wrong with it is an InputError."""
    # Given a name, Pillow maps a plain TIFF into memory, and garbles it if it is also rotated.
    with (
        _refusals(path),
        Path(path).expanduser().open("rb") as file,
        Image.open(file, formats=_FORMATS) as image,
    ):
        check_limit(describe(path), image.width * image.height, MAX_PIXELS, "pixels")
        yield image


def describe(source: ImageSource) -> str:
    """What a message calls this image."""
    if isinstance(source, str | os.PathLike):
        return str(source)
    if isinstance(source, np.ndarray):
        return "an array"
    return str(getattr(source, "filename", "") or "an image")


def content_digest(source: ImageSource) -> str:
    """A hash of a file's bytes, or of the pixels of an image in memory."""
    if isinstance(source, str | os.PathLike):
        with _refusals(source), Path(source).expanduser().open("rb", buffering=0) as file:
            digest = hashlib.sha256()
            while block := file.read(1 << 16):
                digest.update(block)
    else:
        grey = np.ascontiguousarray(read_image(source))
        digest = hashlib.sha256(repr(grey.shape).encode())
        digest.update(grey.data)
    return digest.hexdigest()[:32]


def list_images(folder: str | os.PathLike) -> list[Path]:
    """The images directly in a folder, in natural order."""
    folder = Path(folder).expanduser()
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    images = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in IMAGE_SUFFIXES | UNSUPPORTED_SUFFIXES
        and not is_clutter(path.name)
    ]
    if not images:
        raise InputError(f"{folder}: no images in this folder")
    return sorted(images, key=lambda path: natural_key(path.name))


@contextmanager
def _refusals(source: ImageSource) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        cause = f"more than the limit of {MAX_PIXELS:,} pixels"
    except UnidentifiedImageError:
        cause = "damaged, or not a PNG, JPEG, TIFF, BMP, WebP, AVIF, GIF or PNM image"
    except (OSError, ValueError, SyntaxError, EOFError, TypeError, struct.error) as error:
        cause = getattr(error, "strerror", None) or f"truncated or damaged image ({error})"
    else:
        return
    raise InputError(f"{describe(source)}: {cause}")


def _seek_only_page(image: Image.Image, name: str) -> None:
    # A phone's JPEG may carry a preview as a second frame, and so may a scanner's TIFF.
    if image.format == "MPO" or not getattr(image, "is_animated", False):
        return
    pages = (
        number
        for number, frame in enumerate(ImageSequence.Iterator(image))
        if not frame.getexif().get(ExifTags.Base.NewSubfileType, 0) & 1
    )
    found = list(itertools.islice(pages, 2))
    if len(found) != 1:
        raise InputError(f"{name}: has several pages; save one signature a file")
    image.seek(found[0])


def _check_size(name: str, pixels: int) -> None:
    if pixels == 0:
        raise InputError(f"{name}: has no pixels")
    check_limit(name, pixels, MAX_PIXELS, "pixels")


def _image_to_grey(image: Image.Image, name: str) -> np.ndarray:
    _check_size(name, image.width * image.height)
    square = _size_in_square_pixels(image)
    image.load()  # which turns a TIFF upright by itself
    # Unlike ImageOps.exif_transpose, this does not trip over the other tags, which are often bad.
    with suppress(SyntaxError, struct.error):
        if (turn := _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))) is not None:
            image = image.transpose(turn)
    grey = _luminance(image, name)
    if square:
        _check_size(name, square[0] * square[1])
        return np.array(Image.fromarray(grey).resize(square, Image.Resampling.BILINEAR))
    return grey


def _size_in_square_pixels(image: Image.Image) -> tuple[int, int] | None:
    """The upright size of a fax, which has about half as many lines to the inch as columns."""
    across, down = map(float, image.info.get("dpi", (1, 1))) if image.format == "TIFF" else (1, 1)
    if not 0 < 1.8 * down < across < 2.2 * down:
        return None
    stretch = across / down
    if image.getexif().get(ExifTags.Base.Orientation, 1) > 4:  # stored on its side
        return round(image.width * stretch), image.height
    return image.width, round(image.height * stretch)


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


def _array_to_grey(array: np.ndarray) -> np.ndarray:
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
    return values if values.ndim == 2 else _luminance(Image.fromarray(values), name)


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


def _is_negative(grey: np.ndarray) -> bool:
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
    if np.count_nonzero(light) > 0.3 * light.size or grey.max() <= 127:
        return False
    if min(light.shape) < 4:
        return True
    solid = np.lib.stride_tricks.sliding_window_view(light, (4, 4)).all(axis=(2, 3))
    return bool(np.count_nonzero(solid) <= 0.2 * np.count_nonzero(light))
