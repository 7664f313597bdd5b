import shutil

import numpy as np
import pytest
from PIL import Image

from sigjax.data.load import load_dataset
from sigjax.errors import InputError

# Each word is path=writer:kind.
LAYOUTS = {
    "cedar": "full_org/original_1_1.png=1:0 full_org/original_10_2.png=10:0 "
    "full_forg/forgeries_1_1.png=1:1",
    "cedar flat": "original_1_1.png=1:0 forgeries_1_1.png=1:1",
    "cedar by writer": "1/original_1_1.png=1:0 1/forgeries_1_1.png=1:1 2/original_2_1.png=2:0",
    "bhsig": "123/H-S-124-G-01.tif=123:0 123/H-S-123-F-01.tif=123:1 124/H-S-124-G-01.tif=124:0",
    "bhsig root": "Hindi/001/H-S-1-G-01.tif=Hindi-1:0 Bengali/001/B-S-1-G-01.tif=Bengali-1:0 "
    "Bengali/001/B-S-1-F-01.tif=Bengali-1:1",
    "gpds": "001/c-001-01.jpg=1:0 001/cf-001-01.jpg=1:1 1002/c-1002-01.bmp=1002:0",
    "mcyt": "0002/0002v00.bmp=2:0 0002/0003_0002F00.BMP=2:1 0003/0003V01.bmp=3:0",
    "brazilian": "a001_40.jpg=1:0 a001_41.jpg=1:2 a001_51.jpg=1:1 a002_01.jpg=2:0",
    "utsig": "Genuine/1/1.tif=1:0 Genuine/2/1.tif=2:0 Forgery/Skilled/1/1.tif=1:1 "
    "Forgery/Simple/1/1.tif=1:2 Forgery/Opposite~Hand/2/1.tif=2:2",
    "sigcomp": "Offline~Genuine/001_01.PNG=1:0 Offline~Genuine/002_01.PNG=2:0 "
    "Offline~Forgeries/0119001_01.png=1:1",
    "sigcomp test": "Reference(646)/013/01_013.png=13:0 Questioned(1287)/013/09_013.png=13:0 "
    "Questioned(1287)/013/01_0113013.PNG=13:1",
    "sigcomp scripts": "Dutch/a/001_01.png=Dutch-1:0 Chinese/a/001_01.png=Chinese-1:0",
    "kaggle": "train/049/01_049.png=049:0 train/049_forg/01_0114049.PNG=049:1 "
    "test/049/02_049.png=049:0 test/050/01_050.png=050:0",
    "own": "José/genuine/a.png=José:0 José/Forged/a.png=José:1 007/genuine/b.jpg=007:0 "
    "007/forgery/b.jpg=007:1 bo/c.png=bo:0",
    "own with sigcomp's names": "ann/001_01.png=ann:0 ann/002_01.png=ann:0 bo/001_01.png=bo:0",
    "one writer": "ann/genuine/a.png=ann:0 ann/forgery/a.png=ann:1",
}


def fill(root, names):
    for number, name in enumerate(names):
        path = root / name.replace("~", " ")
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (8 + number, 8), 200).save(path, "PNG")


@pytest.mark.parametrize("wrapper", ["", "my download/set/"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_as_downloaded(tmp_path, layout, wrapper):
    expected = dict(f"{wrapper}{w}".replace("~", " ").split("=") for w in LAYOUTS[layout].split())
    fill(tmp_path, [*expected, "__MACOSX/a.png", ".ipynb_checkpoints/a.png", "._a.png"])
    for clutter in ("Thumbs.db", ".DS_Store", "Readme.txt", "list.genuine", "train_data.csv"):
        (tmp_path / wrapper / clutter).write_text("a/1.png,a/2.png,0\n")
    dataset = load_dataset(tmp_path)
    labels = [f"{w}:{k}" for w, k in zip(dataset.writers, dataset.kinds, strict=True)]
    assert dict(zip(dataset.samples, labels, strict=True)) == expected
    assert list(dataset.images) == [tmp_path / sample for sample in dataset.samples]
    assert dataset.layout in repr(dataset)
    assert dataset.family == ""  # the names alone do not make it the published set


@pytest.mark.parametrize(
    ("names", "stray"),
    [
        ("full_org/original_1_1.png full_forg/forgeries_1_1.png", "full_org/scan.png"),
        ("full_org/original_1_1.png full_forg/forgeries_1_1.png", "full_org/forgeries_1_2.png"),
        ("ann/1.png bo/1.png", "2.png"),
        ("ann/1.png bo/1.png", "bo/forged_2.png"),
        ("ann/1.png bo/1.png", "bo/2.jxl"),
        ("ann/genuine/1.png bo/genuine/1.png", "bo/2.png"),
        ("ann/genuine/1.png bo/genuine/1.png", "bo/unsure/2.png"),
        ("genuine/ann/1.png forged/ann/1.png", "unsure/2.png"),
        ("a001_01.jpg a001_02.jpg", "a001_61.jpg"),
    ],
)
def test_an_image_that_cannot_be_placed_is_named(tmp_path, names, stray):
    fill(tmp_path, [*names.split(), stray])
    with pytest.raises(InputError) as refusal:
        load_dataset(tmp_path)
    assert str(tmp_path / stray) in str(refusal.value)


def test_a_folder_of_forgeries_is_not_taken_for_genuine(tmp_path):
    fill(tmp_path, ["forged/ann/1.png", "forged/bo/1.png"])
    with pytest.raises(InputError, match="only forgeries"):
        load_dataset(tmp_path / "forged")


def test_repeated_files_count_once_and_reports_not_at_all(tmp_path):
    fill(tmp_path, ["train/1/a.png", "train/1_forg/a.png", "train/2/a.png", "out/figures/a.png"])
    (tmp_path / "out/report.html").touch()
    shutil.copytree(tmp_path / "train/1", tmp_path / "test/1")
    dataset = load_dataset(tmp_path)
    assert dataset.writers.tolist() == ["1", "1", "2"]


def test_the_same_pixels_saved_twice_are_one_signature(tmp_path):
    first, second = np.random.default_rng(0).random((2, 20, 30)) > 0.2
    (tmp_path / "ann").mkdir()
    for name, pixels, mode, options in [
        ("1.tif", first, "1", {"compression": "group4"}),
        ("2.tif", first, "1", {"compression": "group4", "dpi": (300, 300)}),
        ("3.png", first, "RGB", {}),
        ("4.tif", second, "1", {"compression": "group4"}),
        ("5.tif", second[:9], "1", {"compression": "group4"}),
        ("6.tif", second[:9], "1", {"compression": "group4", "description": "again"}),
    ]:
        Image.fromarray(pixels).convert(mode).save(tmp_path / "ann" / name, **options)
    for _ in ("cold", "cached"):
        kept = load_dataset(tmp_path).without_duplicates()
        assert kept.samples.tolist() == ["ann/1.tif", "ann/4.tif", "ann/5.tif"]


def test_real_cedar(real_data):
    dataset = load_dataset(real_data / "cedar")
    assert (dataset.family, np.bincount(dataset.kinds).tolist()) == ("cedar", [1320, 1320])
    assert dataset.writer_ids == [str(writer) for writer in range(1, 56)]


def test_real_bengali_copies(real_data):
    dataset = load_dataset(real_data / "bhsig260/Bengali")
    assert (dataset.name, dataset.family) == ("bhsig260/Bengali", "bhsig260")
    assert len(dataset) - len(dataset.without_duplicates()) == 1004


def test_a_folder_of_unread_formats_says_so(tmp_path):
    (tmp_path / "ann").mkdir()
    (tmp_path / "ann/IMG_1.JXL").touch()
    with pytest.raises(InputError, match=r"IMG_1\.JXL: this format is not read"):
        load_dataset(tmp_path)


def test_sigcomp_2011s_official_folders(tmp_path):
    names = [f"Offline~Genuine/{w:03}_{n}.png" for w in range(1, 11) for n in (1, 2, 10)]
    names += [f"Offline~Forgeries/0100003_{n}.png" for n in (1, 2)]
    fill(tmp_path, [f"Chinese/TrainingSet/{name}" for name in names])
    dataset = load_dataset(tmp_path)
    assert dataset.writer_ids == [str(writer) for writer in range(1, 11)]
    assert set(dataset.writers[dataset.kinds == 1]) == {"3"}


@pytest.mark.parametrize(
    "names",
    [
        ["TrainingSet/genuine/a.png", "TrainingSet/genuine/b.png"],
        [f"scans/genuine/{name}_{n}.png" for name in "abcd" for n in (1, 2)],
    ],
)
def test_many_people_are_not_taken_for_one_writer(tmp_path, names):
    fill(tmp_path, names)
    with pytest.raises(InputError, match="several people"):
        load_dataset(tmp_path)
