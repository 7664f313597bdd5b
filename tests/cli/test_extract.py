import os
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.io import loadmat

from sigjax.cli.main import main
from sigjax.data.load import load_dataset
from sigjax.data.save import save_dataset
from sigjax.data.synthetic_signatures import synthetic_signatures
from sigjax.features.extraction import extract
from sigjax.studies.inputs import open_dataset


@pytest.fixture
def scans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_dataset(synthetic_signatures(writers=2, genuine=3, skilled=2), "scans")
    return load_dataset("scans")


@pytest.mark.parametrize(("name", "read"), [("x.npz", np.load), ("x.mat", loadmat)])
def test_writes_what_sigvers_users_read(scans, name, read, capsys):
    assert main(["extract", "scans", name]) == 0
    expected, arrays = extract(scans, cache=False), read(name)
    np.testing.assert_allclose(arrays["features"], expected.features, atol=1e-6)
    assert arrays["y"].ravel().tolist() == [0] * 5 + [1] * 5
    assert arrays["yforg"].ravel().tolist() == [0, 0, 0, 1, 1] * 2
    assert load_dataset(name).feature_space == expected.feature_space
    assert expected.feature_space in capsys.readouterr().out


def test_replaces_a_file_only_when_told(scans, tmp_path, capsys):
    (tmp_path / "x.npz").write_text("earlier work")
    assert main(["extract", "scans", "x.npz"]) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert main(["extract", "x.npz", "x.npz", "--overwrite"]) == 2
    assert main(["extract", "scans", "x.npz/inside.npz"]) == 2
    assert main(["extract", "scans", "scans/features"]) == 2
    assert (tmp_path / "x.npz").read_text() == "earlier work"
    assert main(["extract", "scans", "x.npz", "--overwrite"]) == 0
    assert main(["extract", "x.npz", "y.npz"]) == 2


def test_a_blank_page_is_named_and_nothing_is_written(scans, tmp_path, capsys):
    Image.new("L", (300, 150), 255).save(scans.images[6])
    assert main(["extract", "scans", "x.npz"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert str(scans.images[6]) in line and "blank" in line
    assert not (tmp_path / "x.npz").exists()


@pytest.mark.parametrize("name", ["x.npz", "x.csv"])
def test_an_experiment_on_the_file_leaves_out_what_it_would_of_the_images(scans, name, capsys):
    Path("scans/SYNTHETIC.txt").unlink()
    with Image.open(scans.images[0]) as image:
        image.crop((3, 2, 298, 149)).save("scans/1/genuine/cropped.png")
    assert main(["extract", "scans", name, "--extractor=handcrafted:width+height"]) == 0
    assert "leave out: 1" in capsys.readouterr().out
    written = load_dataset(name)
    assert (len(written), written.feature_names) == (11, ("width", "height"))
    assert open_dataset(name).samples.tolist() == open_dataset("scans").samples.tolist()
    assert len(open_dataset(name)) == 10


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow only Unicode names")
@pytest.mark.parametrize("name", ["x.mat", "x.csv"])
def test_names_that_an_archive_from_windows_leaves(scans, name):
    Path("scans/1").rename(os.fsdecode(b"scans/Jos\xe9"))
    assert main(["extract", "scans", name]) == 0
    assert load_dataset(name).writer_ids == load_dataset("scans").writer_ids
