"""The one path from a file, bytes, a PIL image or an array to the pixels of its pages."""

import hashlib
import io
import itertools
import os
import struct
import threading
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image, ImageSequence, UnidentifiedImageError

from sigjax.data.files import is_clutter, natural_key, walk
from sigjax.data.limits import MAX_DOCUMENT_BYTES, MAX_PAGES, MAX_PIXELS, check_limit, check_pages
from sigjax.data.pixels import Page, page_of_array, page_of_image
from sigjax.errors import InputError

ImageSource = str | os.PathLike | bytes | IO[bytes] | Image.Image | np.ndarray

IMAGE_SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".bmp", ".webp", ".gif", ".avif"}
    | {".pbm", ".pgm", ".ppm", ".pnm", ".heic", ".heif", ".hif"}
)
# These may well hold a signature, so they are refused by name and never passed over.
UNSUPPORTED_SUFFIXES = frozenset({".jxl", ".jp2", ".dng", ".psd", ".svg", ".eps", ".emf"})
DOCUMENT_SUFFIXES = IMAGE_SUFFIXES | {".pdf"}
# Named, because Pillow would hand some other formats to an outside interpreter.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF")
_HEAD = 1024  # bytes that tell a file's format

_seeking = threading.RLock()  # a caller's open file or image has one position for all threads


def read_image(source: ImageSource) -> np.ndarray:
    """Decode one image to (height, width) uint8 grey, upright, with dark ink on light paper.

    Colour becomes luminance, which is linear in how much of a pixel the ink covers, whatever the
    colours of ink and paper. Transparency becomes white paper. Light ink on dark is inverted.

    Args:
        source: A file of one page, as a path, bytes or a binary file object; a PIL image, whose
            current frame is read; or an array of (h, w), (h, w, channels) or (1, h, w), in 0..1,
            0..255 or 0..65535.

    Raises:
        InputError: It is damaged, too large, or has several pages.
    """
    if isinstance(source, Image.Image):
        with _refusals(source):
            return page_of_image(source, describe(source)).grey
    with closing(read_pages(source)) as pages:
        first, *others = itertools.islice(pages, 2)
    if others:
        raise InputError(f"{describe(source)}: has several pages; save one signature a file")
    return first.grey


def read_pages(source: ImageSource) -> Generator[Page, None, None]:
    """Decode every page of a document, one at a time. It takes what `read_image` takes."""
    name = describe(source)
    with _refusals(source):
        if isinstance(source, np.ndarray):
            yield page_of_array(source)
        elif isinstance(source, Image.Image):
            yield from _frames(source, name)
        else:
            with _opened(source) as file:
                if _is_pdf(_head(file)):
                    from sigjax.data.pdf import render_pages

                    yield from (page_of_image(image, name) for image in render_pages(file, name))
                else:
                    with _identified(file, name) as image:
                        image.draft("YCbCr", None)  # a colour JPEG stores its luminance apart
                        yield from _frames(image, name)


@contextmanager
def open_image(path: str | os.PathLike) -> Iterator[Image.Image]:
    """The file with only its header read. Whatever goes wrong with it is an InputError."""
    with _refusals(path), _opened(path) as file, _identified(file, describe(path)) as image:
        yield image


def describe(source: ImageSource) -> str:
    """What a message calls this image."""
    if isinstance(source, str | os.PathLike):
        return str(source)
    if isinstance(source, np.ndarray):
        return "an array"
    name = getattr(source, "filename", None) or getattr(source, "name", None)
    return str(name) if name and isinstance(name, str | os.PathLike) else "an image"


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


def list_images(folder: str | os.PathLike, subfolders: bool = False) -> list[Path]:
    """The images and PDFs in a folder, in natural order, whatever their files are called."""
    folder = Path(folder).expanduser()
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    names = walk(folder) if subfolders else [path.name for path in folder.iterdir()]
    paths = [folder / name for name in sorted(names, key=natural_key) if not is_clutter(name)]
    if not (images := list(filter(_may_be_an_image, paths))):
        raise InputError(f"{folder}: no images in this folder")
    return images


def _may_be_an_image(path: Path) -> bool:
    if path.suffix.lower() in DOCUMENT_SUFFIXES | UNSUPPORTED_SUFFIXES:
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = _head(file)
        # A binary file with no suffix may be a damaged image, which must be named as one.
        if _is_pdf(head) or _is_heif(head) or (not path.suffix and b"\0" in head):
            return True
        with suppress(Exception), Image.open(file) as image:  # this reads the header alone
            return image.format in Image.MIME
    return False


@contextmanager
def _opened(source: object) -> Iterator[IO[bytes]]:
    # Given a name, Pillow maps a plain TIFF into memory, and garbles it if it is also rotated.
    if isinstance(source, str | os.PathLike):
        with Path(source).expanduser().open("rb") as file:
            yield file if file.seekable() else io.BytesIO(file_bytes(file))
    else:
        yield io.BytesIO(file_bytes(source))


def file_bytes(source: Any) -> bytes:
    """Bytes as they are, or all that a binary file object holds, from its start if it can seek."""
    data = source
    if hasattr(source, "read") and not isinstance(source, io.TextIOBase):
        with _seeking:
            with suppress(AttributeError, OSError):
                source.seek(0)
            data = source.read(MAX_DOCUMENT_BYTES + 1)
    if not isinstance(data, bytes | bytearray | memoryview):
        wanted = "a path, bytes, binary file, PIL image or array"
        raise InputError(f"expected {wanted}, not {type(source).__name__}")
    check_limit(describe(source), len(data), MAX_DOCUMENT_BYTES, "bytes")
    return bytes(data)


def _head(file: IO[bytes]) -> bytes:
    head = file.read(_HEAD)
    file.seek(0)
    return head


def _is_pdf(head: bytes) -> bool:
    return head.lstrip(b"\xef\xbb\xbf\r\n\t ").startswith(b"%PDF-")


def _is_heif(head: bytes) -> bool:
    return head[4:12].startswith((b"ftyphe", b"ftypmif", b"ftypmsf"))


def _identified(file: IO[bytes], name: str) -> Image.Image:
    formats: tuple[str, ...] = _FORMATS
    if _is_heif(_head(file)):
        import pi_heif

        pi_heif.register_heif_opener()
        formats = ("HEIF", "AVIF")
    image = Image.open(file, formats=formats)
    check_limit(name, image.width * image.height, MAX_PIXELS, "pixels")
    return image


def _frames(image: Image.Image, name: str) -> Iterator[Page]:
    # A phone's JPEG may carry a preview as a second frame, and so may a scanner's TIFF.
    if image.format == "MPO" or not getattr(image, "is_animated", False):
        yield page_of_image(image, name)
        return
    with _keeping_its_frame(image):
        frames = enumerate(itertools.islice(ImageSequence.Iterator(image), 2 * MAX_PAGES + 1))
        sizes = {
            number: frame.width * frame.height
            for number, frame in frames
            if not frame.getexif().get(ExifTags.Base.NewSubfileType, 0) & 1
        }
    check_pages(name, list(sizes.values()))
    for number in sizes:
        with _keeping_its_frame(image):
            image.seek(number)
            page = page_of_image(image, name)
            page = page._replace(colour=page.colour and page.colour.copy())
        yield page


@contextmanager
def _keeping_its_frame(image: Image.Image) -> Iterator[None]:
    with _seeking:
        frame = image.tell()
        try:
            yield
        finally:
            image.seek(frame)


@contextmanager
def _refusals(source: ImageSource) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        cause = f"more than the limit of {MAX_PIXELS:,} pixels"
    except UnidentifiedImageError:
        cause = "damaged, or not a PDF, PNG, JPEG, TIFF, HEIC, BMP, WebP, AVIF, GIF or PNM file"
    except (
        OSError,
        ValueError,
        SyntaxError,
        EOFError,
        TypeError,
        RuntimeError,
        struct.error,
    ) as error:
        cause = getattr(error, "strerror", None) or f"truncated or damaged image ({error})"
    else:
        return
    raise InputError(f"{describe(source)}: {' '.join(cause.split())}")
