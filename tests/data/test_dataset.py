import dataclasses

import numpy as np
import pytest

from sigjax.data.dataset import Kind
from sigjax.data.synthetic_features import synthetic_features
from sigjax.errors import InputError

DATASET = dataclasses.replace(
    synthetic_features(3, 1, 1, dimensions=2),
    writers=np.repeat(["007", "8", "ann"], 2),
    digests=np.array(list("abbcdd")),
)


def test_numbers_select_by_value_and_text_as_written():
    assert DATASET.select(writers=range(1, 8)).writer_ids == ["007"]
    np.testing.assert_array_equal(DATASET.select("ann").features, DATASET.features[4:])
    with pytest.raises(InputError):
        DATASET.select(["7"])


def test_the_genuine_copy_stays():
    assert DATASET.distinct_rows().tolist() == [0, 2, 3, 4]


def test_rows_by_writer_in_any_order():
    dataset = synthetic_features(5, 3, 2, dimensions=2)
    dataset = dataset.take(np.random.default_rng(0).permutation(len(dataset))[:12])
    for kind in Kind:
        found = dataset.rows_by_writer(kind)
        assert list(found) == dataset.writer_ids
        for writer, rows in found.items():
            expected = np.flatnonzero((dataset.writers == writer) & (dataset.kinds == kind))
            np.testing.assert_array_equal(rows, expected, strict=True)
