"""Whole documents through the verifier and the gallery. All signatures and forms are synthetic."""

import dataclasses
import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

import sigjax
from sigjax import Gallery, InputError, Verifier, synthetic_document
from sigjax.documents.signatures import Signature

SAMPLES = Path(__file__).parent / "samples"
PAPERS = ("line", "caption", "lined", "squared", "stamp", "pattern", "cheque", "bilevel_cheque")


@pytest.fixture(scope="module")
def drawn():
    """Five genuine signatures, a clumsy forgery of them, and a stranger's own signature."""
    images = sigjax.synthetic_signatures(2, 5, 1, size=(250, 500), forger_error=8).images
    return images[:5], images[5], images[6]


@pytest.fixture(scope="module")
def verifier():
    return Verifier()


@pytest.fixture(scope="module")
def enrolled(verifier, drawn):
    return verifier.enroll(drawn[0][:3])


def cheques(*signatures):
    """One under the other, as one page."""
    return np.vstack([synthetic_document("cheque", each) for each in signatures])


def card(signatures):
    return np.vstack(
        [np.pad(np.where(s > 225, 255, s), 60, constant_values=255) for s in signatures]
    )


def saved(kind, first, *others, **options):
    first.save(buffer := io.BytesIO(), kind, append_images=others, **options)
    return buffer.getvalue()


@pytest.mark.parametrize("paper", PAPERS)
def test_print_neither_helps_a_forger_nor_hinders_the_writer(paper, verifier, drawn, enrolled):
    own, forged, stranger = drawn
    forms = [synthetic_document(paper, each) for each in (*own[:4], forged, stranger, None)]
    same_form = verifier.enroll(forms[:3])
    assert len(same_form.templates) == 3
    for references in enrolled, same_form:
        outcomes = [decision.outcome for decision in verifier.verify(references, forms[3:])]
        assert outcomes == ["accept", "reject", "reject", "unsigned"]


def test_an_unsigned_document_stops_nothing_but_is_no_reference(
    verifier, drawn, enrolled, tmp_path
):
    synthetic_document("caption").save(path := tmp_path / "empty.png")
    blank = np.full((80, 200), 255, np.uint8)
    *unsigned, signed = verifier.verify(enrolled, [path, blank, drawn[0][3]])
    for decision in unsigned:
        assert (decision.score, decision.page, decision.box) == (-np.inf, None, None)
        assert decision.outcome == "unsigned" and not decision
    assert signed and signed.page == 1
    with pytest.raises(InputError, match=r"empty\.png.*no signature"):
        verifier.enroll([drawn[0][0], path])


def test_captures_are_accepted(verifier, drawn, enrolled):
    signature = drawn[0][3]
    pages = [synthetic_document("cheque", each) for each in (None, signature)]
    red = ImageOps.colorize(Image.fromarray(signature), "red", "black", None, 60, 230)
    files = [saved(kind, *map(Image.Image.copy, pages), save_all=True) for kind in ("PDF", "TIFF")]
    decisions = verifier.verify(enrolled, [*files, io.BytesIO(saved("JPEG", red, quality=95))])
    assert [(each.outcome, each.page) for each in decisions] == [("accept", n) for n in (2, 2, 1)]
    assert verifier.verify(enrolled, files[0])[0].box == decisions[0].box


def test_signatures_on_one_document_share_the_false_accept_rate(verifier, drawn, enrolled):
    own, forged, stranger = drawn
    page = cheques(stranger, own[3])
    (decision,) = verifier.verify(enrolled, [page], far_percent=2)
    assert decision and decision.box[1] > len(page) / 2
    assert decision.threshold == verifier.threshold(3, 1) > verifier.threshold(3, 2)
    (upper,) = verifier.verify(enrolled, [page], region=(0, 0, 1, 0.5))
    assert upper.outcome == "reject" and upper.threshold == verifier.threshold(3, 2)
    assert verifier.verify([own[0], cheques(own[1])], [cheques(forged, own[1])])[0].copy_of == 1


def test_a_card_gives_a_reference_for_each_specimen(verifier, drawn, tmp_path):
    own = drawn[0]
    genuine, copied = verifier.verify([own[4], card(own[:3])], [own[3], own[2]])
    assert (genuine.outcome, genuine.references, copied.copy_of) == ("accept", 4, 1)
    gallery = Gallery(tmp_path)
    assert gallery.enroll("card", [card(own[:3])]) == 3
    assert gallery.enroll("card", [own[1], own[4]]) == 4
    assert gallery.verify("card", [own[3]])[0].score == pytest.approx(genuine.score, abs=1e-3)


def test_a_co_signer_does_not_become_a_reference(verifier, drawn):
    own, _, stranger = drawn
    both = cheques(own[0], stranger)
    (decision,) = verifier.verify([both, own[1]], [stranger])
    assert (decision.outcome, decision.references) == ("reject", 2)
    with pytest.raises(InputError, match="different people's"):
        verifier.enroll([both])
    assert len(verifier.enroll([both], region=(0, 0, 1, 0.5)).templates) == 1


def test_a_stub_of_line_or_a_gap_costs_little(verifier, drawn, enrolled):
    whole = np.pad(drawn[0][3], 250, constant_values=245)
    stub, gap = whole.copy(), whole.copy()
    stub[420:423, 880:980] = 60
    gap[:, 480:500] = 245
    scores = verifier.score(enrolled, [Signature.of_image(each) for each in (whole, stub, gap)])
    assert scores[1] > scores[0] - 1
    assert scores[2] > verifier.threshold(3)


def test_a_gallery_keeps_the_signature_and_not_the_cheque(drawn, tmp_path):
    own, _, stranger = drawn
    gallery = Gallery(tmp_path)
    gallery.enroll("writer", [cheques(each) for each in own[:3]])
    gallery.enroll("stranger", [stranger])
    assert all(
        image.size < 0.2 * cheques(None)[..., 0].size for image in gallery.references("writer")
    )
    unsigned, signed = gallery.identify([cheques(None), cheques(own[3])])
    assert (unsigned.name, unsigned.candidates[0].decision.outcome) == (None, "unsigned")
    assert signed.name == "writer"
    assert not gallery.identify([cheques(None)])[0]


def test_training_reads_documents_and_names_the_unsigned():
    clean = sigjax.synthetic_signatures(4, 3, 0)
    forms = [synthetic_document("caption", each) for each in (*clean.images[:-1], None)]
    dataset = dataclasses.replace(clean, images=tuple(map(np.asarray, forms)))
    with pytest.warns(UserWarning, match="4/genuine-3: no signature"):
        trained = Verifier.train(dataset)
    assert trained.seen_writers(dataset) == dataset.writer_ids


def test_the_explanation_shows_the_place_and_the_removed_print(verifier, drawn, enrolled):
    def blue(picture):
        return (np.abs(np.asarray(picture) - (90, 190, 235)).sum(axis=2) < 60).sum()

    references = drawn[0][:3]
    documents = [synthetic_document(paper, drawn[0][3]) for paper in ("caption", "clean")]
    documents.append(synthetic_document("caption"))
    decisions = verifier.verify(enrolled, documents)
    form, clean, unsigned = (
        sigjax.explain(verifier, references, *pair)
        for pair in zip(documents, decisions, strict=True)
    )
    assert blue(form) > 500 > 10 * blue(clean)
    assert (26, 152, 80) in {colour for _, colour in form.getcolors(2**20)}  # the box
    assert unsigned.height < form.height


def test_image_galleries_and_verifiers_of_the_last_release_work(tmp_path):
    own = sigjax.synthetic_signatures(1, 7, 0).images
    (decision,) = Verifier.load(SAMPLES / "image_verifier_v1").verify(own[:3], [own[6]])
    assert decision.score == pytest.approx(3.150, abs=0.01)

    # "forms" holds a signed form and an unsigned one, as they were handed in.
    gallery = Gallery(shutil.copytree(SAMPLES / "image_gallery_v1", tmp_path / "gallery"))
    assert gallery.verify("clean", [own[6]])[0].score == pytest.approx(19.859, abs=0.01)
    (decision,) = gallery.verify("forms", [own[6]])
    assert (decision.outcome, decision.references) == ("accept", 1)
    assert sigjax.explain(gallery.verifier, gallery.signatures("forms"), own[6], decision).width
    stored = gallery.references("forms")
    assert gallery.verify("forms", stored[1:])[0].outcome == "unsigned"
    assert gallery.enroll("forms", [own[5]]) == 3
    np.testing.assert_equal(gallery.references("forms")[:2], stored)
    assert gallery.verify("forms", [own[5]])[0].copy_of == 2
