"""A PDF's pages as images, with their annotations and filled-in fields. No script in it is run."""

import threading
from collections.abc import Iterator
from contextlib import closing
from typing import IO

import pypdfium2
from PIL import Image
from pypdfium2 import raw

from sigjax.data.limits import MAX_PAGES, check_limit, check_pages
from sigjax.errors import InputError

_SCALE = 300 / 72  # pixels to the point, for a page that is not a scan
_A4_PIXELS = 3508

_pdfium = threading.RLock()  # it must never run in two threads at once


def render_pages(file: IO[bytes], name: str) -> Iterator[Image.Image]:
    """Render each page: a scan at its own resolution, and any other at 300 dpi.

    Raises:
        InputError: The file is locked, damaged or past a limit. The message starts with `name`.
    """
    try:
        with _pdfium:
            document = pypdfium2.PdfDocument(file)
        try:
            with _pdfium:
                document.init_forms()
                check_limit(name, len(document), MAX_PAGES, "pages")
                scales, pixels = zip(
                    *(_measure(document, n) for n in range(len(document))), strict=True
                )
            check_pages(name, pixels)
            for number, scale in enumerate(scales):
                with (
                    _pdfium,
                    closing(document[number]) as page,
                    closing(page.render(scale)) as bitmap,
                ):
                    image = bitmap.to_pil()  # a copy, since PDFium's channels are in another order
                yield image
        finally:
            with _pdfium:
                document.close()
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        cause = "this PDF is locked; save it without its password" if locked else "damaged PDF"
        raise InputError(f"{name}: {cause}") from error


def _measure(document: pypdfium2.PdfDocument, number: int) -> tuple[float, int]:
    """The scale at which to render a page, and the pixels that it then has."""
    with closing(document[number]) as page:
        width, height = page.get_size()
        scans, has_more = [], raw.FPDFPage_GetAnnotCount(page) > 0
        for item in page.get_objects(max_depth=1):
            left, bottom, right, top = item.get_bounds()
            area = (right - left) * (top - bottom)
            if isinstance(item, pypdfium2.PdfImage) and area > 0.7 * width * height:
                columns, rows = item.get_px_size()
                scans.append((columns * rows / area) ** 0.5)
            elif item.type != raw.FPDF_PAGEOBJ_TEXT:  # on a scan, text is its hidden transcript
                has_more = True
    # What was added to a coarse scan, or drawn over a letterhead, may be finer than it is.
    least = min(_SCALE, _A4_PIXELS / max(width, height)) * has_more
    scale = max(*scans, least) if scans else _SCALE
    # PDFium rounds the size up, and one more pixel than the scan has would blur all of it.
    return scale * (1 - 1e-5), round(width * scale) * round(height * scale)
