import dataclasses

import numpy as np
import pandas as pd
import pytest

import sigjax
from experiments import documents, train_documents
from sigjax.documents.synthetic.examples import _patch
from sigjax.models import checkpoint
from sigjax.studies import train_documents as training
from sigjax.studies.configs.hardness import HardnessConfig
from sigjax.studies.documents import _average_precision
from sigjax.studies.inputs import open_dataset


def test_average_precision_by_hand():
    def found(*pairs):
        return [sigjax.Signature(1, box, confidence, None, None) for box, confidence in pairs]

    here, there = (0, 0, 10, 10), (20, 0, 30, 10)
    truths = [np.array([here, there]), np.empty((0, 4)), np.array([here])]
    answers = [found((here, 0.9), (here, 0.8)), found((here, 0.7)), found(((1, 0, 11, 10), 0.6))]
    assert _average_precision(truths, answers) == pytest.approx(100 * (1 + 2 / 4) / 3)


def test_every_part_is_measured(tmp_path):
    signatures = sigjax.synthetic_signatures(2, 3, 1)
    sigjax.save_dataset(signatures, tmp_path / "set")
    (tmp_path / "pages/tune").mkdir(parents=True)
    empty, rows = sigjax.synthetic_document("bilevel_cheque"), ["file,left,top,right,bottom,writer"]
    empty.save(tmp_path / "pages/tune/empty.png")
    for row in 0, 1, 4, 5:
        page = sigjax.synthetic_document("bilevel_cheque", signatures.images[row])
        page.save(tmp_path / f"pages/tune/{row}.png")
        pen = np.argwhere(np.asarray(page) != np.asarray(empty))[:, ::-1]
        rows.append(",".join(map(str, [f"tune/{row}.png", *pen.min(0), *pen.max(0), row // 4])))
    (tmp_path / "pages/boxes.csv").write_text("\n".join(rows))
    flags = [f"--datasets={tmp_path / 'set'}", f"--pages={tmp_path / 'pages'}", "--papers=line"]
    flags += [
        "--references=1",
        "--replications=2",
        "--unsigned=3",
        f"--output_dir={tmp_path / 'out'}",
    ]
    assert documents.main(flags) == 0
    results = pd.read_csv(tmp_path / "out/results.csv")
    assert results.groupby("part").size().to_dict() == {"crops": 4, "forms": 8, "pages": 2}
    assert results.query("part == 'pages'")["eer_global"].tolist() == [0, 0]
    (detection,) = pd.read_csv(tmp_path / "out/tables/detection.csv").to_dict("records")
    assert (detection["ap50"], detection["claimed"]) == (100, 0)


def test_an_experiment_can_take_documents(tmp_path, monkeypatch):
    clean = sigjax.synthetic_signatures(1, 3, 0)
    forms = [sigjax.synthetic_document("cheque", each) for each in (*clean.images[:2], None)]
    sigjax.save_dataset(dataclasses.replace(clean, images=tuple(forms)), tmp_path / "cheques")
    monkeypatch.chdir(tmp_path)
    dataset = open_dataset(HardnessConfig(dataset="documents:cheques").dataset)
    assert len(dataset) == 2
    assert all(image.shape[1] < forms[0].width / 2 for image in dataset.images)


def test_training_learns_and_resumes_to_the_same_weights(tmp_path, monkeypatch):
    def one_patch(stock, random):
        return [tuple(part[None] for part in _patch(stock, (48, 64), random))]

    def train(name):
        flags = [
            "--networks=separator",
            "--epochs=3",
            "--steps=4",
            f"--output_dir={tmp_path / name}",
        ]
        return train_documents.main(flags)

    def interrupted(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    save = checkpoint.save
    monkeypatch.setitem(training._BATCHES, "separator", one_patch)
    assert train("whole") == 0
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "save", interrupted)
        assert train("broken") == 130
    assert train("broken") == 0
    whole, broken = (
        dict(np.load(tmp_path / n / "model/separator.npz")) for n in ("whole", "broken")
    )
    np.testing.assert_equal(whole, broken)
    assert np.abs(whole["head.bias"]).max() > 0  # biases start at zero
