import dataclasses
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat, savemat

from sigjax.data.dataset import Kind
from sigjax.data.families import gpds_parts, recognise
from sigjax.data.layouts import arrays
from sigjax.data.load import load_dataset
from sigjax.data.save import save_dataset
from sigjax.data.synthetic_features import synthetic_features, synthetic_features_like
from sigjax.data.synthetic_signatures import synthetic_signatures
from sigjax.errors import InputError

SAMPLES = Path(__file__).parent / "samples"


def publish(folder, counts, dimensions=3):
    """Write bare files as SigNet's authors do, and return all their rows."""
    folder.mkdir(parents=True, exist_ok=True)
    random, rows = np.random.default_rng(0), []
    for writer, sizes in counts.items():
        for prefix, size in zip(("real", "forg"), sizes, strict=True):
            if size:
                rows.append(random.random((size, dimensions), np.float32))
                savemat(folder / f"{prefix}_{writer}.mat", {"features": rows[-1]})
    return np.concatenate(rows)


def test_flat_files_with_uneven_counts(tmp_path):
    rows = publish(tmp_path / "unzipped", {2: (1, 0), 9: (3, 2), 10: (40, 7)})
    dataset = load_dataset(tmp_path)
    np.testing.assert_array_equal(dataset.features, rows)
    assert (dataset.writer_ids, dataset.family) == (["2", "9", "10"], "")
    assert dataset.kinds.tolist() == [0] * 4 + [1] * 2 + [0] * 40 + [1] * 7


def test_parts_together_and_alone(tmp_path):
    for writer, part in enumerate(("exploitation", "validation", "development")):
        publish(tmp_path / "set" / part, {writer: (2, 1)})
    assert load_dataset(tmp_path / "set").select(parts="validation").writer_ids == ["1"]
    alone = load_dataset(tmp_path / "set/exploitation")
    assert (alone.name, set(alone.parts), alone.family) == (
        "set/exploitation",
        {"exploitation"},
        "",
    )


def test_brazilian_forgeries_start_with_the_simple_ones(tmp_path):
    publish(tmp_path / "brazilian", {w: (40, 20 * (w <= 60)) for w in range(1, 169)})
    dataset = load_dataset(tmp_path / "brazilian")
    assert dataset.family == "brazilian"
    assert dataset.select([1]).kinds.tolist() == [0] * 40 + [2] * 10 + [1] * 10
    publish(tmp_path / "ours", {1: (40, 20), 2: (40, 0)})
    assert Kind.SIMPLE not in load_dataset(tmp_path / "ours").kinds


def test_only_exact_shapes_are_recognised():
    def counts(ids, *each):
        return dict.fromkeys(map(str, ids), each)

    assert recognise(counts(range(55), 24, 24), 2048, "x") == "cedar"
    assert recognise(counts(range(75), 15, 15), 2048, "x") == "mcyt"
    assert recognise(counts(range(352, 402), 24, 30), 2048, "x") == "gpds"
    assert recognise(counts(range(55), 24, 24), 64, "x") == ""
    assert recognise(counts(range(54), 24, 24), 2048, "cedar") == ""
    assert recognise(counts(range(1, 51), 24, 30), 2048, "validation") == ""
    assert gpds_parts([str(writer) for writer in range(1, 4001)]) == {}


@pytest.mark.parametrize("target", ["a.npz", "a.mat", "a.csv", "folder"])
@pytest.mark.parametrize("family", ["gpds", "brazilian"])
def test_round_trip(tmp_path, target, family):
    saved = synthetic_features_like(family, dimensions=5, scale=0.005)
    saved = dataclasses.replace(saved, writers=np.strings.add("=é 0", saved.writers))
    save_dataset(saved, tmp_path / target)
    loaded = load_dataset(tmp_path / target)
    loaded, saved = (d.take(np.argsort(d.samples)) for d in (loaded, saved))
    for field in dataclasses.fields(saved):
        if field.name not in ("name", "layout"):
            np.testing.assert_array_equal(getattr(loaded, field.name), getattr(saved, field.name))


def test_others_read_our_files_without_pickle(tmp_path):
    dataset = synthetic_features(2, 2, 1, dimensions=4)
    for name, read in (("a.npz", np.load), ("a.mat", loadmat)):
        save_dataset(dataset, tmp_path / name)
        stored = dict(read(tmp_path / name))
        np.testing.assert_array_equal(stored["features"], dataset.features)
        assert stored["y"].ravel().tolist() == [0, 0, 0, 1, 1, 1]
        assert stored["yforg"].ravel().tolist() == [0, 0, 1, 0, 0, 1]


@pytest.mark.parametrize("name", ["v1.npz", "v1.mat", "v1.csv", "v1_folder"])
def test_version_1_still_opens(name):
    dataset = load_dataset(SAMPLES / name)
    assert dataset.features.tolist() == [[0, 0.25], [0.5, 0.75], [1, 1.25]]
    assert (dataset.kinds.tolist(), dataset.writer_ids) == ([0, 2, 1], ["1"])
    assert (dataset.feature_space, dataset.synthetic) == ("synthetic-2-v1", True)


def test_images_round_trip_and_never_replace_a_folder(tmp_path):
    saved = synthetic_signatures(2, 2, 1, size=(30, 60))
    save_dataset(saved, tmp_path / "set")
    with pytest.raises(InputError, match="already exists"):
        save_dataset(saved, tmp_path / "set")
    loaded = load_dataset(tmp_path / "set")
    assert (loaded.synthetic, loaded.kinds.tolist()) == (True, saved.kinds.tolist())


def test_sigver_images_with_their_pickle_unread(tmp_path):
    x = np.random.default_rng(0).integers(0, 255, (2, 1, 170, 242), np.uint8)
    np.savez(tmp_path / "a.npz", x=x, y=[0, 1], yforg=[0, 2], user_mapping=np.array({0: 7}))
    dataset = load_dataset(tmp_path / "a.npz")
    np.testing.assert_array_equal(dataset.images, 255 - x[:, 0])
    assert dataset.kinds.tolist() == [0, 2]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"features": [[1, 2], [np.nan, 4]]}, "NaN or infinite value in row 2, column 1"),
        ({"features": [[1, 1e300], [3, 4]]}, "NaN or infinite"),
        ({"features": [1, 2]}, "matrix"),
        ({"features": np.array([{}, {}])}, "pickle"),
        ({"y": [1]}, "1 values for 2"),
        ({"yforg": [0, 3]}, "yforg must be"),
        ({"sigjax_format": 2}, "later sigjax"),
    ],
)
def test_bad_arrays(tmp_path, change, cause):
    np.savez(tmp_path / "a.npz", **{"features": np.eye(2), "y": [1, 1], "yforg": [0, 1]} | change)
    with pytest.raises(InputError, match=rf"a\.npz: .*{cause}"):
        load_dataset(tmp_path / "a.npz")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("forg_2.mat", {"features": np.ones((2, 4))}, "has 4 features, but real_1.mat has 3"),
        ("forg_2.mat", {"features": np.full((2, 3), np.inf)}, "NaN or infinite"),
        ("forg_2.mat", {"other": np.ones((2, 3))}, "has no array named 'features'"),
        ("forg_3.mat", {"features": np.ones((2, 3))}, "there is no real_3.mat"),
        ("fake_2.mat", {"features": np.ones((2, 3))}, "not named real_"),
    ],
)
def test_a_bad_file_in_a_folder_is_named(tmp_path, name, content, cause):
    publish(tmp_path, {1: (2, 2), 2: (2, 2)})
    savemat(tmp_path / name, content)
    with pytest.raises(InputError, match=re.escape(f"{name}: {cause}")):
        load_dataset(tmp_path)


@pytest.mark.parametrize("name", ["plain/real_1.mat", "packed/real_1.mat", "npz/a.npz"])
def test_truncation_anywhere_is_refused(tmp_path, name):
    path = tmp_path / name
    path.parent.mkdir()
    content = {"features": np.random.default_rng(0).random((4, 8))}
    if path.suffix == ".npz":
        np.savez(path, **content, y=[1] * 4, yforg=[0] * 4)
    else:
        savemat(path, content, do_compression="packed" in name)
    whole = path.read_bytes()
    for length in range(0, len(whole) - 8, 7):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=re.escape(path.name)):
            load_dataset(path.parent)


def test_a_sample_cut_between_its_arrays_is_refused(tmp_path):
    whole = (SAMPLES / "v1_folder/real_1.mat").read_bytes()
    for length in range(128, len(whole), 8):
        (tmp_path / "real_1.mat").write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"real_1\.mat"):
            load_dataset(tmp_path)


def test_limits_and_empty_places(tmp_path, monkeypatch):
    for path, cause in ((tmp_path, "empty"), (tmp_path / "gone", "no such"), ("", "empty")):
        with pytest.raises(InputError, match=cause):
            load_dataset(path)
    monkeypatch.setattr(arrays, "MAX_ARRAY_BYTES", 10)
    for name in ("v1.npz", "v1.mat"):
        with pytest.raises(InputError, match="limit of 10"):
            load_dataset(SAMPLES / name)


def test_real_gpds_part(real_data):
    dataset = load_dataset(real_data / "gpds_signet/validation")
    assert (dataset.name, dataset.family) == ("gpds_signet/validation", "gpds")
    assert (dataset.features.shape, set(dataset.parts)) == ((2700, 2048), {"validation"})


@pytest.mark.parametrize("target", ["a.npz", "a.mat", "a.csv", "folder"])
def test_names_and_marked_copies_are_kept(tmp_path, target):
    saved = dataclasses.replace(
        synthetic_features(2, 3, 0),
        features=np.arange(12, dtype=np.float32).reshape(6, 2),
        digests=np.array(list("abadef")),
        feature_names=("width", "slant.left"),
    )
    save_dataset(saved, tmp_path / target)
    loaded = load_dataset(tmp_path / target)
    assert loaded.feature_names == saved.feature_names
    assert loaded.distinct_rows().tolist() == [0, 1, 3, 4, 5]


@pytest.mark.parametrize("names", [("a", "type"), ("id", "a"), ("b2", "b1"), ("a", "b", "c")])
def test_names_that_would_be_misread_give_way_to_numbers(tmp_path, names):
    saved = dataclasses.replace(synthetic_features(2, 2, 0, dimensions=2), feature_names=names)
    save_dataset(saved, tmp_path / "a.csv")
    np.testing.assert_array_equal(load_dataset(tmp_path / "a.csv").features, saved.features)


@pytest.mark.parametrize("shape", [(3_000_000, 2), (2, 200_000), (1_500_000, 2048)])
def test_an_array_past_a_limit_is_refused_from_its_header(tmp_path, shape):
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    with (
        zipfile.ZipFile(tmp_path / "a.npz", "w") as archive,
        archive.open("features.npy", "w") as file,
    ):
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(InputError, match="more than the limit"):
        load_dataset(tmp_path / "a.npz")
