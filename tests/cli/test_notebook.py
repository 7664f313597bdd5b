import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import sigjax
from sigjax.cli import notebook
from sigjax.cli.notebook import inputs, runs
from sigjax.data.files import is_synthetic_file

FEATURES = sigjax.synthetic_features(writers=6, dimensions=8)


@pytest.fixture(autouse=True)
def colab(tmp_path, monkeypatch):
    """A stand-in for Colab, whose Drive holds whatever is in `tmp_path / "mine"`."""
    monkeypatch.chdir(tmp_path)
    colab = SimpleNamespace(uploads=[])
    colab.upload = lambda: {path.name: path.read_bytes() for path in colab.uploads.pop(0)}
    colab.mount = lambda place: shutil.copytree(tmp_path / "mine", Path(place, "MyDrive"))
    for name in ("files", "drive"):
        monkeypatch.setitem(sys.modules, f"google.colab.{name}", colab)
    monkeypatch.setattr(inputs, "DRIVE", tmp_path / "drive")
    return colab


@pytest.fixture
def scans(tmp_path):
    folder = tmp_path / "mine" / "mes données"
    sigjax.save_dataset(sigjax.synthetic_signatures(2, 3, 2), folder)
    shutil.make_archive(folder, "zip", folder.parent, folder.name)
    return folder


@pytest.mark.parametrize(
    "choice", ["upload", "drive:mes données", "drive:/mes données.zip ", "mine/mes données.zip"]
)
def test_every_route_gives_the_same_data_at_a_stable_path(colab, scans, choice):
    colab.uploads = [[scans.with_suffix(".zip")]] * 2
    path = notebook.choose_data(choice, FEATURES)
    found = sigjax.load_dataset(path)
    assert found.name == scans.name
    assert found.digests.tolist() == sigjax.load_dataset(scans).digests.tolist()
    assert notebook.choose_data(choice, FEATURES) == path


def test_a_second_upload_never_mixes_with_the_first(colab, scans):
    first, second = (sorted(scans.glob(f"{writer}/genuine/*")) for writer in "12")
    colab.uploads = [first, second[:1], second[:2], first[:1]]
    for expected in (first + second[:1], second[:2] + first[:1]):
        references, questioned = notebook.choose_claim("upload", "upload")
        assert len(questioned) == 1
        assert list(map(Path.read_bytes, references + questioned)) == [
            path.read_bytes() for path in expected
        ]
        assert not any(map(is_synthetic_file, references))


def test_synthetic_data_stays_labelled():
    assert sigjax.load_dataset(notebook.choose_data("synthetic", FEATURES)).synthetic
    references, questioned = notebook.choose_claim("synthetic", "synthetic")
    assert set(references).isdisjoint(questioned)
    assert all(map(is_synthetic_file, references + questioned))
    with pytest.raises(sigjax.InputError, match="both"):
        notebook.choose_claim("synthetic", "upload")


def test_fetching_goes_through_the_command(monkeypatch):
    commands = []
    monkeypatch.setattr(inputs, "main", commands.append)
    assert notebook.choose_data("fetch:mcyt", FEATURES).name == "mcyt_signet"
    assert commands[0][:2] == ["fetch", "mcyt"]
    monkeypatch.setattr(inputs, "main", lambda _: 2)
    with pytest.raises(sigjax.InputError, match="failed"):
        notebook.choose_data("fetch:mcyt", FEATURES)


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ("", "empty"),
        ("sinthetic", "no such file"),
        ("drive:absent", "no such file"),
        ("fetch:signet", "published features are"),
        ("upload", "nothing was uploaded"),
        ("cut.zip", "truncated"),
    ],
)
def test_a_bad_choice_never_falls_back_to_synthetic_data(colab, scans, choice, cause):
    colab.uploads = [[]]
    Path("cut.zip").write_bytes(scans.with_suffix(".zip").read_bytes()[:-100])
    with pytest.raises(sigjax.InputError, match=cause):
        notebook.choose_data(choice, FEATURES)


def test_uploading_outside_colab_says_what_to_do(monkeypatch):
    monkeypatch.setitem(sys.modules, "google.colab.files", None)
    with pytest.raises(sigjax.InputError, match="give a path"):
        notebook.choose_data("upload", FEATURES)


def test_a_run_on_drive_resumes(scans, capsys):
    data = notebook.choose_data("synthetic", FEATURES)
    first = notebook.run_experiment("hardness", "drive:runs", dataset=data, seed=None)
    table = first.table
    assert first.folder.parent == inputs.DRIVE / "MyDrive" / "runs"
    assert notebook.run_experiment("hardness", "drive:runs", dataset=data) == first
    assert "resuming" in capsys.readouterr().err
    assert first.table.equals(table)
    with pytest.raises(sigjax.InputError, match="kdn_histograms, tsne"):
        first.figure("nope")


def test_keywords_override_a_flagfile():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("experiments.hardness.main", (calls := []).append)
        run = notebook.run_experiment("hardness", dataset="a", flagfile="b", output_dir="c")
    assert calls[0][:2] == ["--flagfile=b", "--dataset=a"]
    assert run.folder == Path("c").absolute()


@pytest.mark.parametrize("own_process", [False, True])
def test_a_refused_run_stops_the_notebook_and_says_why(capsys, own_process):
    with pytest.raises(sigjax.InputError, match="stopped"):
        notebook.run_experiment("hardness", own_process=own_process, neighbours=0)
    assert "--neighbours must be at least 1" in "".join(capsys.readouterr())


def test_a_child_draws_no_progress_bar_into_a_notebook(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")  # as a Jupyter kernel does
    Path("child.py").write_text("import rich.console; print(rich.console.Console().is_interactive)")
    assert runs._spawn("child", []) == 0
    assert capsys.readouterr().out == "False\n"


def test_an_upload_that_colab_numbers_is_the_same_data(colab, scans):
    archive = scans.with_suffix(".zip")
    colab.uploads = [[archive], [Path(shutil.copy(archive, f"{scans} (1).zip"))]]
    assert notebook.choose_data("upload", FEATURES) == notebook.choose_data("upload", FEATURES)
