from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sigjax.errors import InputError
from sigjax.studies.tables import Tables


def test_a_saved_step_comes_back_exactly(tmp_path):
    frame = pd.DataFrame(
        {
            "writer": ["007", "NA", None],
            "kind": ["007", "é", "007"],
            "agrees": [True, None, False],
            "score": np.array([0.1, np.nan, -np.inf], np.float32),
            "rate": [1 / 3, 1e-300, 2.0],
            "count": [1, 2, 2**60],
            "kept": [True, False, True],
        }
    )
    tables = Tables(frame, {"more": frame}, {"file": np.eye(2)}, {"n": np.int64(3)}, ["é"])
    tables.save(tmp_path / "step.npz")
    back = Tables.load(tmp_path / "step.npz")
    pd.testing.assert_frame_equal(back.results, frame, check_exact=True)
    pd.testing.assert_frame_equal(back.extra["more"], frame, check_exact=True)
    np.testing.assert_array_equal(back.arrays["file"], np.eye(2))
    assert (back.facts, back.notes) == ({"n": 3}, ["é"])


@pytest.mark.parametrize("version", [1, 2])
def test_every_stored_format_opens(version):
    step = Tables.load(Path(__file__).with_name("samples") / f"step_v{version}.npz")
    assert step.results.to_dict("list") == {"writer": ["007", "é"], "score": [0.5, -1.0]}
    assert step.arrays["picture"].tolist() == [1, 2]


def test_a_damaged_step_is_named(tmp_path):
    path = tmp_path / "step.npz"
    Tables().save(path)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match=r"step\.npz is damaged"):
        Tables.load(path)
