import cv2
import numpy as np
import pytest

from sigjax.data.synthetic_signatures import synthetic_signatures
from sigjax.errors import InputError
from sigjax.features.extractor import Extractor
from sigjax.features.frame import framed
from sigjax.features.ink import find_ink
from sigjax.verification.image_scorer import ImageScorer
from sigjax.verification.image_scorer.disagreement import disagreement
from sigjax.verification.scorer import Claim

SCORER = ImageScorer()


@pytest.fixture(scope="module")
def scans():
    """Six signatures of one writer, then six of another."""
    return synthetic_signatures(writers=2, genuine=6, skilled=0, seed=2, size=(240, 560)).images


@pytest.fixture(scope="module")
def templates(scans):
    return SCORER.describe(scans)


def evidence(scorer, questioned, references):
    across, within = (scorer.compare(asked, references) for asked in (questioned, references))
    values = scorer.evidence(Claim(questioned, references, across, within))
    return dict(zip(scorer.evidence_names, values.T, strict=True))


@pytest.mark.parametrize("count", [1, 2, 5])
def test_another_writer_is_further_in_both_directions(templates, count):
    found = evidence(SCORER, templates[5:], templates[:count])
    assert np.isfinite(list(found.values())).all()
    for name in ("strokes/questioned", "strokes/references"):
        assert found[name][0] < found[name][1:].min()


def test_a_pair_depends_on_nothing_else(templates):
    table = SCORER.compare(templates[:3], templates[3:9])
    np.testing.assert_array_equal(SCORER.compare(templates[2:3], templates[7:8]), table[2:, 4:5])


def test_evidence_ignores_the_order_of_references_and_other_questioned_signatures(templates):
    together = evidence(SCORER, templates[5:], templates[:5])
    alone = evidence(SCORER, templates[5:6], templates[4::-1])
    for name, values in alone.items():
        assert values[0] == pytest.approx(together[name][0], abs=1e-5)


def test_copies_are_recognised_and_real_signatures_are_not(scans, templates):
    scan = scans[0]
    paper = int(np.median(scan))
    turn = cv2.getRotationMatrix2D((330, 170), 2, 1)
    copies = [
        cv2.imdecode(cv2.imencode(".jpg", scan, [cv2.IMWRITE_JPEG_QUALITY, 50])[1], 0),
        cv2.resize(scan, None, None, 0.6, 0.6, cv2.INTER_AREA),
        cv2.resize(scan, None, None, 1.7, 1.7),
        (40 + 0.7 * scan).astype(np.uint8),
        cv2.threshold(scan, 0, 255, cv2.THRESH_OTSU)[1],
        cv2.warpAffine(
            np.pad(scan, 50, constant_values=paper), turn, (660, 340), borderValue=paper
        ),
    ]
    found = SCORER.copies(SCORER.compare(SCORER.describe(copies), templates))
    np.testing.assert_array_equal(found, np.tile(np.arange(12) == 0, (len(copies), 1)))
    np.testing.assert_array_equal(SCORER.copies(SCORER.compare(templates, templates)), np.eye(12))


def test_summaries_shortlist_the_writer(templates):
    summaries = np.array([SCORER.summary(template) for template in templates])
    np.testing.assert_allclose(np.linalg.norm(summaries, axis=1), 1, atol=1e-5)
    nearest = (summaries @ summaries.T - np.eye(12)).argmax(axis=1)
    np.testing.assert_array_equal(nearest // 6, np.arange(12) // 6)


@pytest.mark.parametrize("count", [1, 5])
def test_an_added_scribble_is_what_disagrees(scans, templates, count):
    plain = 255 - (255 * find_ink(scans[0])).astype(np.uint8)
    rows, columns = plain.shape
    scribble = np.zeros_like(plain)
    zigzag = [(columns // 2 + 35 * (-1) ** step, rows // 2 + 6 * step - 24) for step in range(9)]
    cv2.polylines(scribble, [np.array(zigzag)], False, 255, 2)
    asked, references = np.minimum(plain, 255 - scribble), templates[:count]
    across, within = (
        SCORER.compare(own, references) for own in (SCORER.describe([asked]), references)
    )
    ink, heat = disagreement(find_ink(asked), across, within)
    assert ink.shape == heat.shape == plain.shape
    far = cv2.dilate(scribble, np.ones((61, 61))) == 0
    assert heat[scribble > 0].mean() > 0.5
    assert heat[far & (ink > 0)].mean() < 0.15


class Gradients(Extractor):
    """Stands in for a trained network."""

    def prepare(self, image):
        return framed(find_ink(image), (96, 192))

    def local_maps(self, prepared):
        blurs = [[cv2.GaussianBlur(ink, (0, 0), sigma) for sigma in (2, 4, 8)] for ink in prepared]
        slopes = np.concatenate(np.gradient(np.array(blurs), axis=(2, 3)), axis=1)
        return np.moveaxis(slopes[:, :, 4::8, 4::8], 1, -1)


def test_a_network_adds_its_evidence_and_changes_no_other(scans, templates):
    scorer = ImageScorer(Gradients())
    described = scorer.describe(scans)
    found = evidence(scorer, described[5:], described[:5])
    assert scorer.space != SCORER.space
    assert found["network/questioned"][0] < found["network/questioned"][1:].min()
    for name, values in evidence(SCORER, templates[5:], templates[:5]).items():
        np.testing.assert_allclose(found[name], values, atol=1e-6)


def test_an_extractor_without_a_map_is_refused():
    with pytest.raises(InputError, match="no map"):
        ImageScorer(Extractor())
