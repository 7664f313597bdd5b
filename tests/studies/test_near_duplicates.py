import dataclasses

import numpy as np
import pytest

from sigjax.data.synthetic_signatures import synthetic_signatures
from sigjax.studies import near_duplicates
from sigjax.studies.near_duplicates import without_near_duplicates


def test_a_recropped_and_retoned_copy_goes_and_the_answer_is_cached(monkeypatch):
    dataset = synthetic_signatures(3, 6, 2, seed=5)
    images = list(dataset.images)
    images[4] = np.pad(images[1], ((40, 3), (7, 90)), "median")
    images[5] = (0.8 * images[2] + 10).astype(np.uint8)
    images[6] = images[3] - 1  # a forgery, however good, stays
    dataset = dataclasses.replace(dataset, images=tuple(images))
    expected = np.delete(dataset.samples, [4, 5]).tolist()
    assert without_near_duplicates(dataset).samples.tolist() == expected
    monkeypatch.setattr(near_duplicates, "thumbnail_of", lambda _: pytest.fail("read again"))
    assert without_near_duplicates(dataset).samples.tolist() == expected


def test_look_alikes_agree_with_a_plain_loop(monkeypatch):
    monkeypatch.setattr(near_duplicates, "_ROWS_AT_ONCE", 7)
    vectors = np.random.default_rng(0).normal(size=(40, 4))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    nearest = {row: (vectors[:row] @ vectors[row]).argmax() for row in range(1, 40)}
    expected = [pair for pair in nearest.items() if vectors[pair[0]] @ vectors[pair[1]] >= 0.93]
    found = [
        (row, other) for row, other, _ in near_duplicates.look_alikes(dict(enumerate(vectors)))
    ]
    assert found == expected != []
