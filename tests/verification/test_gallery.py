import _thread
import shutil
import sqlite3
import stat
import subprocess
import sys
import threading
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from sigjax.data.synthetic_features import synthetic_features
from sigjax.errors import InputError
from sigjax.verification.gallery import Gallery, store
from sigjax.verification.verifier import Verifier

SAMPLES = Path(__file__).parent / "samples"


def trained(seed=0, dimensions=48):
    return Verifier.train(synthetic_features(10, 9, 6, dimensions=dimensions, seed=seed))


@pytest.fixture(scope="module")
def verifier():
    return trained()


@pytest.fixture(scope="module")
def people():
    return synthetic_features(20, 10, 0, dimensions=48, seed=1).vectors.reshape(20, 10, 48)


@pytest.fixture
def gallery(verifier, people, tmp_path):
    gallery = Gallery(tmp_path / "gallery", verifier)
    gallery.enroll("first", people[0, :6])
    return gallery


def test_verifying_by_name_equals_verifying_by_references(gallery, verifier, people):
    assert gallery.enroll("first", people[0, 4:8]) == 8
    expected = verifier.score(people[0, :8], people[:2, 9])
    assert [d.score for d in gallery.verify("first", people[:2, 9])] == pytest.approx(expected)
    assert gallery.enroll("first", people[0, :2], replace=True) == 2


def test_many_references_score_alike_from_the_gallery(gallery, verifier, people):
    references, asked = people[1:3].reshape(20, -1), people[3, :2]
    gallery.enroll("many", references[:15])
    assert gallery.enroll("many", references[15:]) == 20
    expected = verifier.score(references[::-1], asked)
    assert [d.score for d in gallery.verify("many", asked)] == pytest.approx(expected)


def test_identification_names_the_writer_or_nobody(gallery, people):
    for number in range(1, 15):
        gallery.enroll(f"p{number}", people[number, :8])
    answers = gallery.identify(people[1:15, 9], far_percent=20, shortlist=4)
    assert [answer.candidates[0].name for answer in answers] == [f"p{n}" for n in range(1, 15)]
    assert sum(map(bool, answers)) >= 11
    assert [answer.name for answer in gallery.identify(people[15:, 0])] == [None] * 5
    (copied,) = gallery.identify(people[3, 2:3])
    assert copied.name is None
    assert copied.candidates[0].decision.copy_of == 2


def test_any_name_is_safe(gallery, people):
    names = [
        "../up",
        "a/b",
        "CON",
        "007",
        "7",
        "First",
        "张伟",
        "x\0y",
        "x\0z",
        "'); DROP--",
        "é\n",
    ]
    for name in names:
        gallery.enroll(name, people[1, :1])
    assert gallery.enroll(unicodedata.normalize("NFD", "é\n"), people[1, 1:2]) == 2
    assert set(gallery.people()) == {"first", *names}
    assert [path.name for path in gallery.store.folder.parent.rglob("*.*")] == ["gallery.sqlite"]
    for name in ("", " ", "\ud800", "x" * 501, 7):
        with pytest.raises(InputError):
            gallery.enroll(name, people[1, :1])


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX permissions")
def test_only_the_owner_can_read_it(gallery):
    assert stat.S_IMODE(gallery.store.folder.stat().st_mode) == 0o700
    assert stat.S_IMODE(gallery.store.path.stat().st_mode) == 0o600


def test_deleting_leaves_no_trace_and_is_all_or_nothing(gallery, people):
    gallery.enroll("somebody else", people[1, :3])
    with pytest.raises(InputError, match="nobody called"):
        gallery.delete("somebody else", "unknown")
    assert gallery.people() == {"first": 6, "somebody else": 3}
    assert people[1, 0].tobytes() in gallery.store.path.read_bytes()
    gallery.delete("somebody else")
    left = gallery.store.path.read_bytes()
    assert b"somebody else" not in left
    assert people[1, 0].tobytes() not in left
    with pytest.raises(InputError, match="nobody called"):
        gallery.verify("somebody else", people[1, :1])


def test_writers_at_once_lose_nothing(verifier, people, tmp_path):
    def add(row):
        Gallery(tmp_path / "new", verifier).enroll("shared", people[0, row : row + 1])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, range(8)))
    assert Gallery(tmp_path / "new").people() == {"shared": 8}


def test_a_kill_during_a_write_changes_nothing(gallery, people):
    before = gallery.verify("first", people[0, 8:])
    script = """
import os, pathlib, sys
from sigjax.verification.gallery.store import GalleryStore
with GalleryStore(pathlib.Path(sys.argv[1])).writing() as store:
    store.delete("first")
    store.put_signatures("half", [bytes(9_000_000)])  # too much to stay in memory
    os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", script, gallery.store.folder]).returncode == 9
    assert gallery.store.path.stat().st_size > 1_000_000
    assert gallery.people() == {"first": 6}
    assert gallery.verify("first", people[0, 8:]) == before


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX limits")
def test_a_full_disk_changes_nothing(gallery, people):
    import resource

    before, limits = (
        gallery.verify("first", people[0, 8:]),
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (gallery.store.path.stat().st_size, limits[1]))
    try:
        with pytest.raises(InputError, match=r"gallery\.sqlite"):
            gallery.enroll("first", people[1:].reshape(-1, 48), replace=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert gallery.people() == {"first": 6}
    assert gallery.verify("first", people[0, 8:]) == before


@pytest.mark.parametrize("lock", ["BEGIN EXCLUSIVE", "BEGIN IMMEDIATE", "BEGIN"])
def test_it_waits_for_another_process(gallery, lock):
    def add():
        with gallery.store.writing() as transaction:
            transaction.put_signatures("large", [bytes(3_000_000)] * 2)  # more than SQLite caches

    for work in (gallery.people, add):
        other = sqlite3.connect(gallery.store.path, check_same_thread=False)
        other.executescript(f"{lock}; SELECT * FROM gallery")
        release = threading.Timer(0.6, other.close)
        release.start()
        work()
        release.join()
    assert gallery.people() == {"first": 6, "large": 2}


def test_ctrl_c_ends_the_wait_for_another_writer(gallery, people):
    with gallery.store.writing(), pytest.raises(KeyboardInterrupt):
        threading.Timer(0.5, _thread.interrupt_main).start()
        gallery.enroll("second", people[1, :2])
    assert gallery.people() == {"first": 6}


def test_the_shortlist_is_the_same_however_the_gallery_is_read(gallery, people, monkeypatch):
    for number in range(1, 8):
        gallery.enroll(f"p{number}", people[number, :3])

    def names(answers):
        return [[name for name, _ in answer.candidates] for answer in answers]

    alone = [gallery.identify(people[row, 9:], shortlist=3)[0] for row in range(10)]
    monkeypatch.setattr(store, "_SUMMARIES_AT_ONCE", 3)
    assert names(gallery.identify(people[:10, 9], shortlist=3)) == names(alone)


def test_references_that_a_new_verifier_takes_for_copies_keep_their_places(gallery, people):
    step = 0.03 * (people[1, 1] - people[1, 0])
    signatures = np.array([people[1, 0], people[1, 0] + step, people[1, 2]])
    fine = Gallery(gallery.store.folder, trained(seed=2))
    fine.verifier.scorer.views.copy_radius[...] = 1e-4
    assert fine.enroll("close", signatures) == 3
    for _ in range(2):  # as they are described again, and as they are then stored
        (decision,) = gallery.verify("close", signatures[2:])
        assert (decision.references, decision.copy_of) == (2, 2)
    assert gallery.enroll("close", people[1, 3:4]) == 3
    np.testing.assert_array_equal(gallery.references("close"), people[1, [0, 2, 3]])


def test_a_new_verifier_describes_the_references_again(gallery, people):
    other = trained(seed=2)
    (decision,) = Gallery(gallery.store.folder, other).verify("first", people[0, 9:])
    assert decision.score == pytest.approx(other.score(people[0, :6], people[0, 9:])[0])
    assert gallery.identify(people[0, 9:])[0].candidates[0].name == "first"


def test_feature_spaces_are_never_mixed(gallery, people):
    narrow = Gallery(gallery.store.folder, trained(dimensions=16))
    for use in (narrow.enroll, narrow.verify):
        with pytest.raises(InputError, match="48 values"):
            use("first", people[0, :1, :16])


def test_missing_foreign_and_newer_files_are_refused(gallery, tmp_path):
    with pytest.raises(InputError, match="no gallery here"):
        Gallery(tmp_path / "none").people()
    assert not (tmp_path / "none").exists()
    for pragma, message in (("user_version = 2", "newer"), ("application_id = 1", "not a sigjax")):
        with closing(sqlite3.connect(gallery.store.path)) as connection:
            connection.execute(f"PRAGMA {pragma}")
        with pytest.raises(InputError, match=message):
            gallery.people()
    gallery.store.path.write_text("not a database at all" * 99)
    with pytest.raises(InputError, match=r"gallery\.sqlite"):
        gallery.people()


def test_the_first_format_still_opens(tmp_path):
    folder = shutil.copytree(SAMPLES / "gallery_v1", tmp_path / "old")
    gallery = Gallery(folder, Verifier.load(SAMPLES / "verifier_v1"))
    with np.load(SAMPLES / "claim.npz") as claim:
        scores = [decision.score for decision in gallery.verify("Zoë", claim["asked"])]
        assert scores == pytest.approx(claim["scores"], abs=1e-3)
