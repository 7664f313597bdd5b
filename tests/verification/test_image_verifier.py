import dataclasses
import io

import numpy as np
import pytest
from PIL import Image

from sigjax.data.dataset import Kind
from sigjax.data.synthetic_signatures import synthetic_signatures
from sigjax.errors import InputError
from sigjax.features.extractor import Extractor
from sigjax.verification.calibration import shipped
from sigjax.verification.explanation import explain
from sigjax.verification.verifier import Verifier


@pytest.fixture(scope="module")
def drawn():
    return synthetic_signatures(writers=4, genuine=5, skilled=2)


@pytest.fixture(scope="module")
def verifier():
    return Verifier()


def signatures(dataset, writer=0, kind=Kind.GENUINE):
    return [dataset.images[row] for row in dataset.rows_by_writer(kind)[dataset.writer_ids[writer]]]


def as_jpeg(pixels):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=80)
    return Image.open(buffer)


class Thumbnail(Extractor):
    def prepare(self, image):
        return np.asarray(Image.fromarray(image).resize((12, 6)), np.float32).ravel()


def test_the_shipped_constants_belong_to_this_scorer(verifier):
    assert shipped("images")["space"] == verifier.scorer.space
    assert verifier.calibration.names == tuple(verifier.scorer.evidence_names)


@pytest.mark.parametrize("count", [1, 4])
def test_the_writer_scores_above_others(verifier, drawn, count):
    own, other = signatures(drawn), signatures(drawn, 1)
    mine, *theirs = verifier.verify(own[:count], [own[4], *other[:2]])
    assert all(mine.score > d.score and not d.accepted for d in theirs)


def test_paths_pictures_and_arrays_score_alike(verifier, drawn, tmp_path):
    *references, asked = signatures(drawn)
    for number, image in enumerate(references):
        Image.fromarray(image).save(tmp_path / f"{number}.png")
    alone = verifier.score(references, [asked])
    assert verifier.score(tmp_path, Image.fromarray(asked)) == pytest.approx(alone, abs=1e-3)
    together = verifier.score(references[::-1], [signatures(drawn, 1)[0], asked])
    assert together[1:] == pytest.approx(alone, abs=1e-3)


def test_an_explanation_takes_references_as_verify_does(verifier, drawn, tmp_path):
    *references, asked = signatures(drawn)
    for number, image in enumerate(references):
        Image.fromarray(image).save(tmp_path / f"{number}.png")
    (decision,) = verifier.verify(references, [asked])
    pictures = [explain(verifier, own, asked, decision) for own in (references, str(tmp_path))]
    assert pictures[0] == pictures[1]


def test_disguised_copies_are_reported_and_count_once(verifier, drawn):
    *references, asked = signatures(drawn)
    original = references[1]
    doubled = Image.fromarray(original).resize(tuple(2 * side for side in original.shape[::-1]))
    copies = [as_jpeg(original), doubled, np.pad(original, 30, mode="edge")]
    assert [(d.outcome, d.copy_of) for d in verifier.verify(references, copies)] == [
        ("copy", 1)
    ] * 3
    expected = verifier.score(references, [asked])
    assert verifier.score(references + copies, [asked]) == pytest.approx(expected, abs=1e-3)


def test_unusable_input_is_refused(verifier, drawn):
    own = signatures(drawn)
    blank = np.full((80, 200), 255, np.uint8)
    for references, asked in (([], own), ([blank], own[:1]), (np.ones((3, 2048)), own)):
        with pytest.raises(InputError):
            verifier.score(references, asked)
    with pytest.raises(InputError, match="damaged"):
        verifier.score(own[:1], io.BytesIO(b"an upload"))
    with pytest.raises(InputError, match="limit"):
        verifier.enroll(own * 100)


def test_genuine_images_alone_never_lower_a_threshold(verifier, drawn):
    trained = Verifier.train(drawn, forgeries=False)
    assert all(trained.threshold(n) >= verifier.threshold(n) - 1e-9 for n in (1, 2, 3))
    assert trained.seen_writers(drawn) == drawn.writer_ids


def test_an_extractor_of_ones_own_plugs_in(drawn, tmp_path):
    trained = Verifier.train(drawn, Thumbnail())
    assert "vector_plain/distance" in trained.scorer.evidence_names
    *references, asked = signatures(drawn)
    questions = [asked, signatures(drawn, 1)[0]]
    scores = trained.score(references, questions)
    assert scores[0] > scores[1]
    trained.save(tmp_path)
    with pytest.raises(InputError, match="pass the extractor"):
        Verifier.load(tmp_path)
    assert Verifier.load(tmp_path, Thumbnail()).score(references, questions) == pytest.approx(
        scores
    )
    changed = Thumbnail()
    changed.version = "2"
    with pytest.raises(InputError, match="train it again"):
        Verifier.load(tmp_path, changed)


def test_training_writers_are_known_in_another_copy_of_their_scans(drawn):
    trained = Verifier.train(drawn, forgeries=False)
    more = synthetic_signatures(writers=6, genuine=5, skilled=0)
    darker = tuple(np.pad(np.asarray(as_jpeg(image)) // 5 * 4, 9, "edge") for image in more.images)
    copy = dataclasses.replace(more, images=darker, digests=np.char.add("x", more.digests))
    assert trained.seen_writers(copy) == drawn.writer_ids


def test_a_line_of_two_hundred_thousand_pixels_is_refused():
    image, y = np.full((200_000, 60), 255, np.uint8), np.arange(100, 199_900)
    image[y, (30 + 20 * np.sin(y / 50)).astype(int)] = 0
    with pytest.raises(InputError, match="too long"):
        Verifier().scorer.describe([image])
