import cv2
import numpy as np
import pytest
from PIL import Image

from sigjax import InputError, find_signatures, synthetic_document
from sigjax.documents.boxes import cut, overlaps
from sigjax.documents.synthetic.papers import PAPERS

PRINTED = [paper for paper in PAPERS if paper != "clean"]


def grey(image):
    return np.asarray(image.convert("L")).astype(int)


def box_of(mask):
    places = np.argwhere(mask)[:, ::-1]
    return np.r_[places.min(axis=0), places.max(axis=0) + 1]


@pytest.mark.parametrize("paper", PRINTED)
def test_an_unsigned_form_has_no_signature(paper):
    assert not any(find_signatures(synthetic_document(paper, None, seed)) for seed in range(2))


@pytest.mark.parametrize("paper", ["cheque", "bilevel_cheque", "letter"])
def test_the_box_is_the_pens_and_the_image_has_no_print(paper, own):
    signed, empty = (synthetic_document(paper, signature) for signature in (own[0], None))
    pen, printed = grey(empty) - grey(signed) > 60, grey(empty) < 128
    (found,) = find_signatures(signed)
    assert found.page == 1 and 0.5 <= found.confidence <= 1
    assert overlaps(np.array(found.box), box_of(pen)) > 0.8
    kept = np.zeros(pen.shape, bool)
    cut(kept, np.array(found.box))[:] = found.image < 215
    near_pen = cv2.dilate(pen.view(np.uint8), np.ones((7, 7), np.uint8)) > 0
    assert kept[pen].mean() > 0.9
    assert (kept & printed & ~near_pen).sum() < 0.05 * pen.sum()


def test_a_clean_crop_is_matched_untouched(own):
    (found,) = find_signatures(own[0])
    np.testing.assert_array_equal(found.scan, own[0])
    assert overlaps(np.array(found.box), box_of(own[0] < 170)) > 0.9


def test_a_writers_own_underline_stays(own):
    x = np.arange(40, 470)
    underline = np.c_[x, 262 - 0.03 * x + 3 * np.sin(x / 110)].astype(np.int32)
    signature = np.pad(own[0], ((0, 30), (0, 0)), mode="edge")
    cv2.polylines(signature, [underline], False, 70, 2, cv2.LINE_AA)
    (found,) = find_signatures(synthetic_document("lined", signature, 1))
    (bare,) = find_signatures(synthetic_document("clean", signature, 1))
    assert overlaps(np.array(found.box), np.array(bare.box)) > 0.9
    assert (found.image < 180).sum() == pytest.approx((bare.image < 180).sum(), rel=0.1)


def test_a_card_is_read_row_by_row(own):
    cells = [np.pad(np.where(image > 225, 255, image), 90, constant_values=255) for image in own]
    card = np.vstack([np.hstack(cells[start : start + 2]) for start in (0, 2, 4)])
    centres = [np.reshape(found.box, (2, 2)).mean(axis=0) for found in find_signatures(card)]
    assert [(int(y // 430), int(x // 680)) for x, y in centres] == list(np.ndindex(3, 2))


def test_a_region_is_in_pixels_or_shares(own, stranger):
    page = np.vstack([synthetic_document("cheque", each) for each in (own[0], stranger)])
    upper, lower = find_signatures(page)
    for region in (0.5, 0.5, 1, 1), (1000, 945, 2067, 1890), lower.box:
        (found,) = find_signatures(page, region=region)
        assert overlaps(np.array(found.box), np.array(lower.box)) > 0.9
    assert upper.box[3] < 945
    assert not find_signatures(page, region=(0, 0, 0.4, 1))
    assert not find_signatures(page, region=(5000, 0, 6000, 100))


@pytest.mark.parametrize(
    "region", [(1, 2, 3), (9, 0, 5, 5), (-1, 0, 5, 5), "abcd", (0, 0, np.nan, 1)]
)
def test_a_region_that_is_no_box_is_refused(region, own):
    with pytest.raises(InputError, match="region"):
        find_signatures(own[0], region=region)


def test_a_box_is_in_the_pixels_of_a_fax(own, tmp_path):
    page = synthetic_document("cheque", own[0]).convert("L")
    page.resize((page.width, page.height // 2)).save(tmp_path / "fax.png", dpi=(204, 102))
    (square,), (oblong,) = find_signatures(page), find_signatures(tmp_path / "fax.png")
    assert overlaps(np.array(oblong.box) * [1, 2, 1, 2], np.array(square.box)) > 0.9


def test_any_size_of_noise_or_blank_gives_boxes_on_the_page():
    random = np.random.default_rng(0)
    for shape in (1, 1), (1, 900), (900, 2), (7, 9), (40, 3000), (130, 260):
        assert not find_signatures(Image.new("L", shape[::-1], 255))
        for share in 0.01, 0.2:
            page = np.where(random.random(shape) < share, 0, 255).astype(np.uint8)
            for found in find_signatures(page, 0):
                left, top, right, bottom = found.box
                assert 0 <= left < right <= shape[1] and 0 <= top < bottom <= shape[0]
                assert found.image.shape == (bottom - top, right - left)
