"""How much input is read. Each limit is far above the largest published signature set."""

from collections.abc import Sequence

from sigjax.errors import InputError

MAX_PIXELS = 80_000_000  # an A4 page at 600 dpi has 35 million
MAX_PAGES = 100
MAX_DOCUMENT_PIXELS = 1_000_000_000  # a hundred A4 pages at 300 dpi have 870 million
MAX_DOCUMENT_BYTES = 2**30  # of one that is handed over in memory or as a stream
MAX_SIGNATURES = 2_000_000
MAX_FEATURES = 100_000
MAX_ARRAY_BYTES = 8 * 2**30
MAX_TABLE_BYTES = 2 * 2**30
MAX_DOWNLOAD_BYTES = 4 * 2**30


def check_limit(where: object, count: int, limit: int, unit: str) -> None:
    """Refuse `count` units if they are more than `limit`."""
    if count > limit:
        raise InputError(f"{where}: {count:,} {unit} are more than the limit of {limit:,}")


def check_pages(name: str, pixels: Sequence[int]) -> None:
    """Refuse a document, from the number of pixels of each page, before any is decoded."""
    if not pixels:
        raise InputError(f"{name}: has no pages")
    if len(pixels) > MAX_PAGES:
        raise InputError(f"{name}: has more than the limit of {MAX_PAGES} pages")
    check_limit(name, max(pixels), MAX_PIXELS, "pixels")
    check_limit(name, sum(pixels), MAX_DOCUMENT_PIXELS, "pixels in all its pages")
