import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from sigjax.cli.main import main
from sigjax.data.save import save_dataset
from sigjax.data.synthetic_features import synthetic_features
from sigjax.data.synthetic_signatures import synthetic_signatures
from sigjax.documents.synthetic.papers import synthetic_document


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans é")
    images = synthetic_signatures(writers=2, genuine=5, skilled=0).images
    (folder / "references").mkdir()
    names = [f"references/{number}" for number in range(4)] + ["genuine", "stranger"]
    for name, image in zip(names, images, strict=False):
        Image.fromarray(image).save(folder / f"{name}.png")
    Image.fromarray(images[2]).save(folder / "copy.jpg", quality=90)
    return folder


@pytest.fixture
def sigjax(scans, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(scans)
    monkeypatch.setenv("SIGJAX_GALLERY", str(tmp_path / "gallery"))

    def run(*words):
        status = main([str(word) for word in words])
        out, err = capsys.readouterr()
        return status, json.loads(out) if "--json" in words and out else out + err

    return run


def test_exit_status_tells_accept_reject_and_error(sigjax):
    verify = "verify", "--references=references", "--far=30%"
    status, table = sigjax(*verify, "genuine.png")
    assert status == 0
    assert table.splitlines()[1].split()[:2] == ["genuine.png", "accept"]
    status, records = sigjax(*verify, "--json", "genuine.png", "stranger.png", "copy.jpg")
    assert status == 1
    assert [record["decision"] for record in records] == ["accept", "reject", "copy"]
    assert records[2]["copy_of"].endswith("2.png")
    for words in (["missing.png"], ["--far=99", "genuine.png"], ["--references=", "genuine.png"]):
        status, message = sigjax(*verify, *words)
        assert (status, message.count("\n")) == (2, 1)


def test_a_shell_pattern_of_references_is_not_taken_for_questions(sigjax):
    words = "--references", "references/0.png", "references/1.png", "genuine.png"
    assert sigjax("verify", *words)[0] == 2


def test_enroll_identify_and_delete(sigjax):
    name = "Zoë \x1b[2J"
    assert sigjax("identify", "genuine.png")[0] == 2
    assert sigjax("enroll", "genuine.png", "stranger.png")[0] == 2
    _, (record,) = sigjax("enroll", name, "references", "copy.jpg", "--json")
    assert (record["given"], record["references"]) == (5, 4)
    assert r"Zoë \x1b[2J" in sigjax("people")[1]
    by_name, by_folder = (
        sigjax("verify", flag, "--json", "genuine.png")[1][0]["score"]
        for flag in (f"--name={name}", "--references=references")
    )
    assert by_name == pytest.approx(by_folder, abs=1e-3)
    status, records = sigjax(
        "identify", "--far=30", "--json", "genuine.png", "stranger.png", "copy.jpg"
    )
    assert status == 1
    found = [(record["decision"], record["name"]) for record in records]
    assert found == [("accept", name), ("nobody", None), ("copy", None)]
    assert sigjax("people", f"--delete={name}", "--json") == (0, [])
    assert sigjax("verify", f"--name={name}", "genuine.png")[0] == 2


def test_explanations_mark_disagreement_and_overwrite_no_scan(sigjax, scans, tmp_path):
    verify = "verify", "--references=references"
    for _ in range(2):
        assert sigjax(*verify, f"--explain={tmp_path}", "genuine.png", "stranger.png")[0] == 1

    def red(name):
        pixels = np.asarray(Image.open(tmp_path / f"{name}-explained.png"), int)
        return np.sum(pixels[..., 0] - pixels[..., 2] > 100)

    assert red("stranger") > 2 * red("genuine")
    before = (scans / "stranger.png").read_bytes()
    assert sigjax(*verify, "--explain", "stranger.png", "genuine.png")[0] == 2
    assert sigjax(*verify, "--explain=references", "genuine.png")[0] == 2
    assert (scans / "stranger.png").read_bytes() == before


def test_train_keeps_an_earlier_model_and_its_feature_space(sigjax, tmp_path):
    save_dataset(synthetic_features(8, 5, 3, dimensions=16), tmp_path / "set.npz")
    train = "train", tmp_path / "set.npz", f"--output_dir={tmp_path / 'model'}"
    status, said = sigjax(*train, "--train_writers=1-6")
    assert status == 0
    assert "fitted on 6 writers" in said
    assert sigjax(*train)[0] == 2
    assert sigjax(*train, "--overwrite")[0] == 0
    status, said = sigjax("enroll", "x", "genuine.png", f"--model={tmp_path / 'model'}")
    assert status == 2
    assert "16 values" in said


def test_the_default_path_imports_no_slow_library(scans, tmp_path):
    script = """
import sys
from sigjax.cli.main import main
for words in (
    ["verify", "--references=references", "genuine.png", "--explain=" + sys.argv[1]],
    ["enroll", "somebody", "references"],
    ["identify", "genuine.png"],
):
    assert main([*words, "--gallery=" + sys.argv[1]]) in (0, 1)
print("slow:", *{"jax", "sklearn", "pandas", "matplotlib", "scipy"} & set(sys.modules))
"""
    done = subprocess.run(
        [sys.executable, "-c", script, tmp_path],
        cwd=scans,
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout.splitlines()[-1] == "slow:"


@pytest.fixture
def inbox(scans, tmp_path):
    """An unsigned cheque, and in a subfolder a signed one whose file has no suffix."""
    (tmp_path / "inbox/monday").mkdir(parents=True)
    synthetic_document("cheque").save(tmp_path / "inbox/empty.pdf", resolution=300)
    synthetic_document("cheque", scans / "genuine.png").save(tmp_path / "inbox/monday/scan", "JPEG")
    return tmp_path / "inbox"


def test_a_folder_of_documents_is_answered_whole(sigjax, inbox):
    verify = "verify", "--references=references", "--json", inbox
    for _ in range(2):  # the second time, the folder holds the explanations too
        status, (empty, signed) = sigjax(*verify, f"--explain={inbox / 'why'}")
        assert (status, empty["decision"], empty["score"], empty["box"]) == (
            1,
            "unsigned",
            None,
            None,
        )
        assert (signed["decision"], signed["page"], len(signed["box"])) == ("accept", 1, 4)
    assert sigjax(*verify, "--region=0,0,0.4,1")[1][1]["decision"] == "unsigned"
    assert sigjax(*verify, "--region=0,0,1")[0] == 2
    status, message = sigjax("enroll", "writer", inbox / "empty.pdf")
    assert status == 2 and "empty.pdf" in message
    sigjax("enroll", "writer", "references")
    status, records = sigjax("identify", "--json", inbox)
    assert [(r["decision"], r["name"]) for r in records] == [
        ("unsigned", None),
        ("accept", "writer"),
    ]


def test_references_in_a_subfolder_are_not_passed_over_in_silence(sigjax):
    assert "references: not read" in sigjax("enroll", "everybody", ".")[1]


def test_detect_saves_the_ink_and_overwrites_only_its_own(sigjax, inbox):
    detect = "detect", inbox, f"--output_dir={inbox / 'found'}"
    for _ in range(2):
        status, (empty, signed) = sigjax(*detect, "--json")
        assert (status, empty["page"], signed["page"]) == (0, None, 1)
    left, top, right, bottom = signed["box"]
    with Image.open(signed["file"]) as ink:
        assert ink.size == (right - left, bottom - top)
    Image.new("L", (9, 9)).save(signed["file"])
    status, message = sigjax(*detect)
    assert status == 2 and "left alone" in message
