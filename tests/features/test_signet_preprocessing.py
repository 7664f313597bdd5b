import cv2
import numpy as np
import pytest
from scipy import ndimage

from sigjax.data.images import read_image
from sigjax.data.synthetic_signatures import synthetic_signatures
from sigjax.errors import InputError
from sigjax.features.signet.preprocessing import crop_centre, preprocess

CANVAS = (600, 850)


def scan(seed=0):
    """A looping stroke with soft edges, on white paper."""
    rng = np.random.default_rng(seed)
    t = np.linspace(0, 1, 600)
    x = 60 + rng.uniform(250, 400) * t + 25 * np.sin(rng.uniform(30, 45) * t)
    y = 130 + rng.uniform(40, 80) * np.sin(rng.uniform(25, 40) * t) * np.cos(3 * t)
    page = np.full((270, 540), 246, np.uint8)
    cv2.polylines(page, [np.c_[x, y].astype(np.int32)], False, 70, 4, cv2.LINE_AA)
    return cv2.GaussianBlur(page, (0, 0), 0.8)


def published_steps(grey, canvas):
    """The steps as published, on a real canvas, in float64, with Otsu's threshold by trial."""
    spreads = [
        (grey <= t).mean()
        * (grey > t).mean()
        * (grey[grey <= t].mean() - grey[grey > t].mean()) ** 2
        for t in range(grey.min(), grey.max())
    ]
    threshold = grey.min() + np.argmax(spreads)
    rows, columns = np.nonzero(ndimage.gaussian_filter(grey / 1, 2, mode="nearest") <= threshold)
    box = grey[rows.min() : rows.max(), columns.min() : columns.max()]
    top, left = (
        np.clip(room // 2 - int(axis.mean() - axis.min()), 0, room - size)
        for room, axis, size in zip(canvas, (rows, columns), box.shape, strict=True)
    )
    page = np.zeros(canvas)
    page[top : top + len(box), left : left + box.shape[1]] = np.where(box > threshold, 0, 255 - box)
    factors = canvas / np.rint(np.divide(canvas, min(canvas[0] / 170, canvas[1] / 242)))
    blurred = ndimage.gaussian_filter(page, (factors - 1) / 2, mode="constant")
    small = ndimage.zoom(blurred, 1 / factors, order=1, mode="grid-constant", grid_mode=True)
    top, left = round((len(small) - 170) / 2), round((small.shape[1] - 242) / 2)
    return small[top : top + 170, left : left + 242].astype(np.uint8)


def change(first, second):
    """The relative difference, after a shift as small as SigNet's training crops make."""
    first, second = (cv2.GaussianBlur(np.float32(x), (0, 0), 1) for x in (first, second))
    errors = cv2.matchTemplate(np.pad(first, 2), second, cv2.TM_SQDIFF)
    return max(errors.min(), 0) ** 0.5 / np.linalg.norm(second)


def test_matches_sigver_on_real_scans(real_data):
    with np.load(real_data / "signet_preprocessing.npz") as expected:
        for stem, image in expected.items():
            (path,) = (real_data / "cedar").glob(f"*/{stem}.png")
            ours = crop_centre(preprocess(read_image(path), (730, 1042)))
            assert np.abs(ours.astype(int) - image).max() <= 1


@pytest.mark.parametrize("canvas", [(600, 850), (952, 1360), (700, 700), (250, 470)])
def test_matches_the_published_steps(canvas):
    grey = scan(canvas[1])
    assert np.abs(preprocess(grey, canvas).astype(int) - published_steps(grey, canvas)).max() <= 1


def with_dust(grey):
    page = np.pad(grey, 150, mode="edge")
    for place in ((20, 30), (800, 40), (400, 540), (30, 500)):
        cv2.circle(page, place, 3, 30, -1)
    return page


@pytest.mark.parametrize(
    "spoil",
    [
        lambda grey: grey * 0.7,
        lambda grey: grey * np.linspace(0.45, 1, grey.shape[1]),
        lambda grey: grey * 0.8 + np.random.default_rng(0).normal(0, 4, grey.shape),
        lambda grey: np.pad(grey, ((10, 900), (1200, 0)), mode="edge"),
        lambda grey: np.pad(grey - 8, 700, constant_values=255),
        with_dust,
    ],
    ids=["tint", "uneven light", "grain", "margin", "white margin", "dust"],
)
def test_paper_and_light_change_little(spoil):
    clean = preprocess(scan(), CANVAS)
    assert change(preprocess(np.rint(spoil(scan())).astype(np.uint8), CANVAS), clean) < 0.1
    assert change(preprocess(scan(1), CANVAS), clean) > 0.7


def test_thin_bilevel_strokes_keep_all_their_ink():
    page = np.full((200, 400), 255, np.uint8)
    cv2.ellipse(page, (200, 100), (150, 60), 0, 0, 300, 0, 1)
    ink = (255.0 - page).sum() * (170 / 600) ** 2
    assert preprocess(page, CANVAS).sum() == pytest.approx(ink, rel=0.06)


@pytest.mark.parametrize("scales", [(5, 5), (1, 9), (7, 1)])
def test_an_oversized_signature_is_shrunk_and_not_cut(scales):
    whole = preprocess(cv2.resize(scan(), None, fx=scales[0], fy=scales[1]), CANVAS)
    assert crop_centre(whole).sum() == whole.sum() > 0
    rows, columns = np.nonzero(whole)
    assert max(np.ptp(rows) / 150, np.ptp(columns) / 220) > 0.95


@pytest.mark.parametrize(
    "page",
    [
        np.full((200, 300), 255),
        np.zeros((200, 300)),
        np.full((1, 1), 90),
        np.random.default_rng(0).normal(235, 5, (200, 300)).clip(0, 255),
        with_dust(np.full((270, 540), 250, np.uint8)),
    ],
    ids=["white", "black", "one pixel", "grain", "dust"],
)
def test_a_blank_page_is_refused(page):
    with pytest.raises(InputError, match="blank"):
        preprocess(page.astype(np.uint8), CANVAS)


def test_every_synthetic_signature_leaves_ink():
    for image in synthetic_signatures(writers=10, genuine=2, skilled=1).images:
        assert crop_centre(preprocess(image, CANVAS)).max() > 20
