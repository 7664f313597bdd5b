import ctypes
import io
from pathlib import Path

import numpy as np
import pypdfium2
import pytest
from PIL import Image, ImageDraw
from pypdfium2 import raw

from sigjax.data import limits
from sigjax.data.images import list_images, read_image, read_pages
from sigjax.errors import InputError

SAMPLES = Path(__file__).parent / "samples"


def drawn(shift=0, mode="L", ink="black", paper="white"):
    image = Image.new(mode, (240, 120), paper)
    ImageDraw.Draw(image).line([20, 90, 70 + shift, 20, 110, 100, 220, 40], ink, 4)
    return image


def saved(kind, first, *others, **options):
    first.save(buffer := io.BytesIO(), kind, save_all=True, append_images=others, **options)
    return buffer.getvalue()


def pages(source):
    return [page.grey for page in read_pages(source)]


@pytest.mark.parametrize(("kind", "options"), [("TIFF", {}), ("PDF", {"resolution": 200})])
def test_every_page_comes_back_pixel_for_pixel(kind, options, tmp_path):
    originals = [drawn(shift, "1") for shift in (0, 20, 40)]
    data = saved(kind, *originals, **options)
    (tmp_path / "no suffix").write_bytes(data)
    with (tmp_path / "no suffix").open("rb") as file:
        for source in data, bytearray(data), io.BytesIO(data), file, file, tmp_path / "no suffix":
            np.testing.assert_array_equal(pages(source), [page.convert("L") for page in originals])
    with pytest.raises(InputError, match="several pages"):
        read_image(data)


def test_an_open_tiff_gives_all_its_pages_and_keeps_its_place():
    image = Image.open(io.BytesIO(saved("TIFF", drawn(0), drawn(30))))
    image.seek(1)
    np.testing.assert_array_equal(pages(image), [drawn(0), drawn(30)])
    assert image.tell() == 1


def test_a_pen_annotation_on_a_digital_page_is_drawn():
    document = pypdfium2.PdfDocument.new()
    page = document.new_page(144, 72)
    annotation = raw.FPDFPage_CreateAnnot(page, raw.FPDF_ANNOT_INK)
    raw.FPDFAnnot_SetRect(annotation, ctypes.byref(raw.FS_RECTF(0, 72, 144, 0)))
    raw.FPDFAnnot_SetBorder(annotation, 0, 0, 2)
    raw.FPDFAnnot_AddInkStroke(annotation, (raw.FS_POINTF * 2)((12, 36), (132, 36)), 2)
    raw.FPDFPage_CloseAnnot(annotation)
    document.save(buffer := io.BytesIO())
    (grey,) = pages(buffer)
    assert grey.shape == (300, 600)
    assert grey[150, 60:540].max() < 50 and grey[:130].min() == 255


def test_heic_is_read():
    difference = read_image(SAMPLES / "stroke.heic").astype(int) - drawn()
    assert np.abs(difference).mean() < 2


@pytest.mark.parametrize("ink", ["red", "blue", "#00a000"])
def test_coloured_ink_on_black_becomes_dark_on_light(ink):
    grey = read_image(drawn(0, "RGB", ink, "black"))
    np.testing.assert_array_equal(grey < 128, np.asarray(drawn()) < 128)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "BMP", "TIFF"])
def test_oblong_pixels_are_made_square(kind):
    drawn().resize((240, 60)).save(buffer := io.BytesIO(), kind, dpi=(200, 100))
    assert read_image(buffer).shape == (120, 240)


def test_a_bad_pdf_gets_one_line_with_its_name(tmp_path):
    (tmp_path / "cut.pdf").write_bytes(saved("PDF", drawn())[:200])
    for path, cause in (tmp_path / "cut.pdf", "damaged"), (SAMPLES / "locked.pdf", "locked"):
        with pytest.raises(InputError, match=rf"^[^\n]*{path.name}: [^\n]*{cause}[^\n]*$"):
            pages(path)


@pytest.mark.parametrize("kind", ["TIFF", "PDF"])
def test_too_many_pages_are_refused_before_the_first(kind):
    data = saved(kind, *[Image.new("1", (8, 8))] * (limits.MAX_PAGES + 1))
    with pytest.raises(InputError, match="limit of 100"):
        next(read_pages(data))


def test_a_huge_page_is_refused_before_it_is_rendered():
    document = pypdfium2.PdfDocument.new()
    document.new_page(14000, 14000)
    document.save(buffer := io.BytesIO())
    with pytest.raises(InputError, match="pixels"):
        pages(buffer)


def test_a_folder_gives_its_images_whatever_they_are_called(tmp_path):
    (tmp_path / "inner").mkdir()
    names = ["a", "b.001", "c.png", "inner/d.png"]
    for name in names:
        drawn().save(tmp_path / name, "PNG")
    (tmp_path / "notes.txt").write_text("Scanned on Monday")
    assert list_images(tmp_path, subfolders=True) == [tmp_path / name for name in names]
