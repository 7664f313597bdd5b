import io

import cv2
import numpy as np
import pytest
from PIL import Image

from sigjax.data.synthetic_signatures import synthetic_signatures
from sigjax.errors import InputError
from sigjax.features.extraction import extract_images
from sigjax.features.frame import framed, places_in_frame
from sigjax.features.ink import find_ink
from sigjax.features.strokes import POINTS, WIDTH, describe_strokes


@pytest.fixture(scope="module")
def scans():
    return synthetic_signatures(writers=3, genuine=3, skilled=0, seed=1, size=(240, 560)).images


def as_bytes(values):
    return np.clip(np.rint(values), 0, 255).astype(np.uint8)


def padded(scan, rows=(40, 300), columns=(500, 30)):
    return np.pad(scan, (rows, columns), constant_values=int(np.median(scan)))


def light(shape):
    y, x = np.indices(shape) / np.reshape(shape, (2, 1, 1))
    return 1 - 0.35 * x - 0.5 * (y - 0.3) ** 2


def grain(shape, sigma):
    return np.random.default_rng(0).normal(0, sigma, shape)


def specked(scan):
    scan, rng = padded(scan, (150, 150), (150, 150)), np.random.default_rng(0)
    scan[rng.random(scan.shape) < 3e-4] = 20
    for centre in ((20, 20), (scan.shape[1] - 30, 40), (60, scan.shape[0] - 25)):
        cv2.circle(scan, centre, 3, 20, -1)
    return scan


def shadowed(scan):
    scan = padded(scan)
    return as_bytes(scan * np.where(np.arange(scan.shape[1]) < 300, 0.55, 1))


def boxed(scan):
    scan = padded(scan, (60, 60), (60, 60))
    return cv2.rectangle(scan, (15, 15), (scan.shape[1] - 15, scan.shape[0] - 15), 30, 2)


def jpeg(scan):
    file = io.BytesIO()
    Image.fromarray(scan).save(file, "JPEG", quality=75)
    return np.array(Image.open(file))


CHANGES = {
    "grey paper": lambda scan: as_bytes(0.6 * scan),
    "pale ink": lambda scan: as_bytes(150 + 0.4 * scan),
    "gamma": lambda scan: as_bytes(255 * (scan / 255) ** 1.2),
    "uneven light": lambda scan: as_bytes(scan * light(scan.shape) + grain(scan.shape, 2)),
    "shadow": shadowed,
    "margins": padded,
    "white around grey paper": lambda scan: np.pad(as_bytes(0.8 * scan), 90, constant_values=255),
    "dark desk": lambda scan: np.pad(padded(scan), 120, constant_values=25),
    "specks": specked,
    "box": boxed,
    "jpeg": jpeg,
    "twice the resolution": lambda scan: cv2.resize(scan, None, None, 2, 2, cv2.INTER_CUBIC),
    "a large photo": lambda scan: cv2.resize(padded(scan), None, None, 3, 3, cv2.INTER_CUBIC),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_scan_stays_far_closer_than_another_signature_of_the_writer(scans, change):
    first, second, changed = extract_images([scans[0], scans[1], CHANGES[change](scans[0])])
    assert np.linalg.norm(changed - first) < 0.6 * np.linalg.norm(second - first)


def test_margins_and_gain_leave_a_clean_scan_exactly_as_it_was():
    scan = np.full((120, 300), 250, np.uint8)
    cv2.putText(scan, "Sig.", (30, 80), cv2.FONT_HERSHEY_SCRIPT_SIMPLEX, 2, 50, 2)
    scan -= scan % 2
    np.testing.assert_array_equal(find_ink(padded(scan)), find_ink(scan))
    np.testing.assert_array_equal(find_ink(scan // 2), find_ink(scan))


@pytest.mark.parametrize("thickness", [1, 3, 14])
def test_bilevel_strokes_come_back_whole_even_without_a_margin(thickness):
    scan = np.full((160, 420), 255, np.uint8)
    x = np.arange(30, 390)
    wave = np.column_stack([x, 80 + 45 * np.sin(x / 14)]).astype(np.int32)
    cv2.polylines(scan, [wave], False, 0, thickness)
    left, top, columns, rows = cv2.boundingRect(255 - scan)
    tight = scan[top : top + rows, left : left + columns]
    for page in (scan, tight):
        np.testing.assert_array_equal(find_ink(page), tight == 0)


PAGE = (300, 700)
BLANKS = {
    "white": np.full(PAGE, 255),
    "black": np.zeros(PAGE),
    "one pixel": np.zeros((1, 1)),
    "grainy": 220 + grain(PAGE, 10),
    "blotchy": 220 + cv2.GaussianBlur(grain(PAGE, 30), (0, 0), 2),
    "unevenly lit": 240 * light(PAGE) + grain(PAGE, 3),
    "shadowed": shadowed(np.full(PAGE, 240, np.uint8)),
    "specks": specked(np.full(PAGE, 240, np.uint8)),
    "an empty box": boxed(np.full(PAGE, 240, np.uint8)),
    "an empty line": cv2.line(np.full(PAGE, 240, np.uint8), (50, 200), (650, 203), 30, 2),
}


@pytest.mark.parametrize("page", BLANKS)
def test_a_blank_page_is_refused(page):
    with pytest.raises(InputError, match=r"page\.png is blank"):
        find_ink(as_bytes(BLANKS[page]), "page.png")


def test_points_lie_on_the_strokes_and_the_frame_finds_them(scans):
    ink = find_ink(scans[0])
    strokes = describe_strokes(ink)
    assert strokes.descriptors.shape == (POINTS, WIDTH)
    np.testing.assert_allclose(np.linalg.norm(strokes.descriptors, axis=1), 1, atol=1e-4)

    def on_ink(image, points):
        x, y = np.clip(np.rint(points), 0, np.array(image.shape[::-1]) - 1).astype(int).T
        return np.mean(cv2.dilate(image, np.ones((3, 3)))[y, x] > 0.3)

    assert on_ink(ink, strokes.pixels) > 0.95
    in_frame = places_in_frame(ink, strokes.pixels) * (400, 200) - 0.5
    assert on_ink(framed(ink, (200, 400)), in_frame) > 0.9


def test_pressure_follows_the_width_of_a_stroke():
    ink = np.zeros((200, 600), np.float32)
    x = np.arange(20, 580)
    wave = np.column_stack([x, 100 + 60 * np.sin(x / 25)]).astype(np.int32)
    cv2.polylines(ink, [wave[:280]], False, 1, 2)
    cv2.polylines(ink, [wave[280:]], False, 1, 5)
    strokes = describe_strokes(ink)
    assert np.mean((strokes.pressure > 0) == (strokes.pixels[:, 0] > 300)) > 0.95


def test_odd_marks_give_finite_features():
    rng = np.random.default_rng(0)
    pages = []
    for rows, columns in ((20, 40), (30, 3000), (900, 40), (64, 64), (400, 400)):
        for corners in (4, 6, 9):
            page = np.full((rows, columns), 255, np.uint8)
            line = (rng.random((corners, 2)) * (columns, rows)).astype(np.int32)
            pages.append(cv2.polylines(page, [line], False, 0, 1))
    features = extract_images(pages)
    assert features.shape == (len(pages), 2048)
    assert np.isfinite(features).all()


def test_the_default_extractor_tells_writers_apart(scans):
    features = extract_images(scans)
    distances = np.linalg.norm(features[:, None] - features, axis=2) + np.diag([np.inf] * 9)
    np.testing.assert_array_equal(distances.argmin(axis=1) // 3, np.arange(9) // 3)


def test_the_default_extractor_gives_few_images_the_vectors_that_it_gives_many(scans):
    few, many = (extract_images([scans[0], scans[1]] * copies) for copies in (1, 10))
    np.testing.assert_allclose(few, many[:2], atol=5e-5)
