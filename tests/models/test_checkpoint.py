import json
import shutil

import numpy as np
import pytest

from sigjax import InputError
from sigjax.models import checkpoint

ARRAYS = {"layer": {"w": np.arange(6.0).reshape(2, 3) + 1e-12, "empty": np.zeros((0, 3))}, "n": 3}


def test_round_trip_keeps_float64_and_empty_arrays(tmp_path):
    checkpoint.save(tmp_path, "toy", 1, {"old": np.ones(2)}, {})
    checkpoint.save(tmp_path, "toy", 1, ARRAYS, {"name": "é"})
    arrays, settings = checkpoint.load(tmp_path, "toy", 1)
    np.testing.assert_equal(arrays, ARRAYS)
    assert settings == {"name": "é"}
    assert len(list(tmp_path.glob("arrays-*"))) == 1


def test_a_failed_save_leaves_the_earlier_one(tmp_path, monkeypatch):
    checkpoint.save(tmp_path, "toy", 1, ARRAYS, {})

    def full_disk(_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(checkpoint, "atomic_file", full_disk)
        checkpoint.save(tmp_path, "toy", 1, {"new": np.ones(2)}, {})
    np.testing.assert_equal(checkpoint.load(tmp_path, "toy", 1)[0], ARRAYS)


def test_a_write_that_fails_is_an_os_error_and_leaves_no_draft(tmp_path):
    resource = pytest.importorskip("resource")
    checkpoint.save(tmp_path, "toy", 1, ARRAYS, {})
    noise, limits = (
        np.random.default_rng(0).random(10**6),
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (4 * 10**6, limits[1]))
    try:
        with pytest.raises(OSError, match="disk full") as caught:
            checkpoint.save(tmp_path, "toy", 1, {"new": noise}, {})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert str(tmp_path) in str(caught.value)
    assert len(list(tmp_path.glob("arrays-*"))) == 1
    np.testing.assert_equal(checkpoint.load(tmp_path, "toy", 1)[0], ARRAYS)


def test_what_cannot_be_loaded_is_named(tmp_path):
    with pytest.raises(InputError, match="not a sigjax checkpoint"):
        checkpoint.load(tmp_path, "toy", 1)
    checkpoint.save(tmp_path, "toy", 2, ARRAYS, {})
    with pytest.raises(InputError, match="newer sigjax"):
        checkpoint.load(tmp_path, "toy", 1)
    with pytest.raises(InputError, match=r"checkpoint\.json: damaged: the setting 'size'"):
        checkpoint.load(tmp_path, "toy", 2)[1]["size"]
    with pytest.raises(InputError, match="kind 'toy'"):
        checkpoint.save(tmp_path, "other", 1, ARRAYS, {})
    for manifest in tmp_path.rglob("manifest.ocdbt"):
        manifest.write_bytes(b"cut")
    with pytest.raises(InputError, match="damaged"):
        checkpoint.load(tmp_path, "toy", 2)


def test_square_brackets_in_the_path_lose_nothing(tmp_path):
    for arrays in {"old": np.ones(2)}, ARRAYS:
        checkpoint.save(tmp_path / "[v2] runs/model", "toy", 1, arrays, {})
        np.testing.assert_equal(checkpoint.load(tmp_path / "[v2] runs/model", "toy", 1)[0], arrays)


def test_a_save_that_does_not_read_back_replaces_nothing(tmp_path, monkeypatch):
    checkpoint.save(tmp_path, "toy", 1, ARRAYS, {})
    with monkeypatch.context() as patch, pytest.raises(OSError, match="could not be written"):
        patch.setattr(shutil, "move", lambda _, target, __: target.mkdir())
        checkpoint.save(tmp_path, "toy", 1, {"new": np.ones(2)}, {})
    np.testing.assert_equal(checkpoint.load(tmp_path, "toy", 1)[0], ARRAYS)


def test_training_resumes_from_the_last_whole_checkpoint(tmp_path):
    def lose_the_last():
        manifest = json.loads((tmp_path / checkpoint.MANIFEST).read_text())
        shutil.rmtree(tmp_path / manifest["folder"])

    progress = checkpoint.Progress(tmp_path, "toy", 1)
    assert progress.load() is None and progress.is_due()
    for epoch in 1, 2:
        progress.save({"w": np.full(2, epoch)}, {"epoch": epoch}, is_last=False)
    assert not progress.is_due()
    for _ in range(2):
        lose_the_last()
        np.testing.assert_equal(progress.load(), ({"w": np.ones(2)}, {"epoch": 1}))
        progress.save({"w": np.zeros(2)}, {"epoch": 2}, is_last=False)
    progress.save({"w": np.zeros(2)}, {"epoch": 3}, is_last=True)
    assert len(list(tmp_path.glob("arrays-*"))) == 1
