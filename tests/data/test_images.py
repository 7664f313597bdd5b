import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps, TiffImagePlugin

from sigjax.data.images import content_digest, list_images, read_image
from sigjax.data.synthetic_signatures import synthetic_signatures
from sigjax.errors import InputError

GREY = synthetic_signatures(1, 1, 0, size=(60, 120)).images[0]
IMAGE = Image.fromarray(GREY)


def error(decoded, expected=GREY):
    assert (decoded.dtype, decoded.shape) == (np.uint8, expected.shape)
    return np.abs(decoded.astype(int) - expected).mean()


@pytest.mark.parametrize(
    ("mode", "suffix", "tolerance"),
    [
        *[(mode, "png", 0) for mode in ("L", "P", "LA", "RGB", "RGBA")],
        *[(mode, "tif", 0) for mode in ("L", "P", "RGB", "CMYK", "I", "F")],
        *[(mode, "jpg", 2) for mode in ("L", "RGB", "CMYK")],
        *[("P", "bmp", 0), ("RGB", "bmp", 0), ("RGB", "webp", 2), ("L", "gif", 0), ("L", "pgm", 0)],
    ],
)
def test_every_mode_and_format_gives_the_scan(tmp_path, mode, suffix, tolerance):
    path = tmp_path / f"é scan.{suffix}"
    IMAGE.convert(mode).save(path, **{"quality": 95} if tolerance else {})
    assert error(read_image(path)) <= tolerance
    with Image.open(path) as opened:
        assert error(read_image(opened)) <= tolerance


@pytest.mark.parametrize(("suffix", "white"), [("png", 65535), ("tif", 65535), ("tif", 4095)])
def test_deep_files_are_scaled_not_clipped(tmp_path, suffix, white):
    Image.fromarray(np.rint(GREY / 255 * white).astype(np.uint16)).save(tmp_path / f"a.{suffix}")
    assert error(read_image(tmp_path / f"a.{suffix}")) == 0


def test_bilevel(tmp_path):
    Image.fromarray(GREY > 128).save(tmp_path / "a.tif", compression="group4")
    assert error(read_image(tmp_path / "a.tif"), 255 * (GREY > 128)) == 0


@pytest.mark.parametrize("ink", [0, 255])
def test_transparency_is_white_paper(tmp_path, ink):
    Image.fromarray(np.dstack([np.full_like(GREY, ink)] * 3 + [255 - GREY])).save(
        tmp_path / "a.png"
    )
    assert error(read_image(tmp_path / "a.png")) == 0


def test_a_transparent_palette_entry_is_paper(tmp_path):
    image = Image.fromarray((GREY < 128).astype(np.uint8))
    image.putpalette([0, 0, 0, 9, 9, 9])
    image.save(tmp_path / "a.png", transparency=0)
    assert error(read_image(tmp_path / "a.png"), np.where(GREY < 128, 9, 255)) == 0


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_exif_rotation(tmp_path, suffix, orientation, turns):
    exif = Image.Exif()
    exif[274] = orientation
    quality = {} if suffix == "tif" else {"quality": 98}
    Image.fromarray(np.rot90(GREY, turns)).save(tmp_path / f"a.{suffix}", exif=exif, **quality)
    assert error(read_image(tmp_path / f"a.{suffix}")) < 2


@pytest.mark.parametrize(
    "array",
    [
        *[GREY / 255, GREY.astype(np.float32), GREY.astype(int), GREY.astype(np.uint16) * 257],
        *[GREY[None], GREY[..., None], np.dstack([GREY] * 3) / 255, np.stack([GREY] * 3)],
        *[np.dstack([GREY / 255] * 3 + [np.ones_like(GREY)]), 255 - GREY],
    ],
)
def test_arrays(array):
    assert error(read_image(array)) == 0


def test_blue_ink_on_tinted_paper_keeps_its_strokes():
    cover = 1 - GREY[..., None] / 255
    colour = (1 - cover) * [250, 240, 190] + cover * [30, 60, 200]
    assert np.corrcoef(read_image(colour).ravel(), GREY.ravel())[0, 1] > 0.999


def test_a_dim_photo_is_not_taken_for_a_negative():
    assert error(read_image(GREY // 7), GREY // 7) == 0
    on_a_dark_desk = np.pad(GREY, 80, constant_values=20)
    assert error(read_image(on_a_dark_desk), on_a_dark_desk) == 0


@pytest.mark.parametrize(
    "source",
    [
        np.zeros((0, 5)),
        np.zeros(9),
        np.zeros((9, 9, 9)),
        GREY * np.nan,
        GREY / 100 - 2,
        [[0]],
        None,
    ],
)
def test_what_is_no_image_is_refused(source):
    with pytest.raises(InputError):
        read_image(source)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("form", ["PNG", "JPEG", "TIFF", "BMP", "WEBP"])
@pytest.mark.parametrize("share", [0, 0.02, 0.5, 0.9])
def test_a_truncated_file_is_named(tmp_path, form, share):
    IMAGE.save(whole := io.BytesIO(), form)
    (tmp_path / "cut.img").write_bytes(whole.getvalue()[: int(share * len(whole.getvalue()))])
    with pytest.raises(InputError, match=r"cut\.img: .*damaged"):
        read_image(tmp_path / "cut.img")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [9_000, 12_000, 50_000])
def test_the_pixel_limit_is_checked_from_the_header(tmp_path, side):
    IMAGE.save(whole := io.BytesIO(), "PNG")
    data = bytearray(whole.getvalue())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "huge.png").write_bytes(data)
    with pytest.raises(InputError, match=r"huge\.png: .*limit of 80,000,000"):
        read_image(tmp_path / "huge.png")


def test_several_pages_and_missing_files_are_refused(tmp_path):
    IMAGE.save(tmp_path / "a.tif", save_all=True, append_images=[IMAGE])
    with pytest.raises(InputError, match="several pages"):
        read_image(tmp_path / "a.tif")
    with pytest.raises(InputError, match=r"gone\.png: No such file"):
        read_image(tmp_path / "gone.png")


def test_digests_see_shape_as_well_as_values():
    assert content_digest(GREY) == content_digest(IMAGE) != content_digest(GREY.reshape(120, 60))


def test_listing_is_natural_and_skips_clutter(tmp_path):
    for name in ("10.png", "2.PNG", "._2.png", "Thumbs.db", "notes.txt"):
        (tmp_path / name).touch()
    assert [path.name for path in list_images(tmp_path)] == ["2.PNG", "10.png"]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_rotation_survives_other_tags_that_are_bad(tmp_path, orientation):
    tags = [(274, 3, 1, orientation), (282, 2, 3, 0x3237), (296, 9, 1, 2**32 - 1)]
    entries = b"".join(struct.pack("<HHII", *tag) for tag in tags)
    IMAGE.save(tmp_path / "a.png", exif=b"Exif\0\0II*\0\x08\0\0\0\x03\0" + entries + bytes(4))
    clean = IMAGE.copy()
    clean.getexif()[274] = orientation
    assert error(read_image(tmp_path / "a.png"), np.array(ImageOps.exif_transpose(clean))) == 0


def test_unreadable_exif_is_passed_over(tmp_path):
    IMAGE.save(tmp_path / "a.png", exif=b"Exif\0\0garbage!")
    assert error(read_image(tmp_path / "a.png")) == 0


@pytest.mark.parametrize("on_its_side", [False, True])
def test_a_fax_gets_square_pixels(tmp_path, on_its_side):
    stored = Image.fromarray(np.rot90(GREY, on_its_side))
    stored = stored.resize((stored.width, stored.height // 2), Image.Resampling.BOX)
    stored.save(tmp_path / "a.tif", dpi=(200, 100), tiffinfo={274: 6 if on_its_side else 1})
    assert error(read_image(tmp_path / "a.tif")) < 5


@pytest.mark.parametrize("background", [18, 45, 90])
def test_a_screen_in_dark_mode_is_inverted(background):
    screen = np.where(GREY < 150, 240, background).astype(np.uint8)
    assert error(read_image(screen), 255 - screen) == 0
    dim_scan = np.where(GREY < 150, 5, background).astype(np.uint8)
    assert error(read_image(dim_scan), dim_scan) == 0
    dim_scan[0] = 255  # cropped a little too wide
    assert background < 40 or error(read_image(dim_scan), dim_scan) == 0


def test_previews_are_no_pages_wherever_they_stand(tmp_path):
    def write(*previews):
        with TiffImagePlugin.AppendingTiffWriter(tmp_path / "a.tif", new=True) as file:
            for preview in previews:
                IMAGE.reduce(1 + preview).save(file, "TIFF", tiffinfo={254: preview})
                file.newFrame()
        return tmp_path / "a.tif"

    assert error(read_image(write(0, 1))) == error(read_image(write(1, 0))) == 0
    with pytest.raises(InputError, match="several pages"):
        read_image(write(0, 1, 0))
