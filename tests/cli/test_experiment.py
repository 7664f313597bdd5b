import dataclasses
import errno
import json
import shutil
import subprocess
import sys
import types
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sigjax.cli.experiment import Experiment
from sigjax.data.synthetic_features import synthetic_features
from sigjax.data.synthetic_signatures import synthetic_signatures
from sigjax.errors import InputError
from sigjax.features.default import DefaultExtractor
from sigjax.reports.page import Report, Section, Table
from sigjax.studies.configs.base import Config, dataset_setting, replications_setting
from sigjax.studies.inputs import with_features
from sigjax.studies.run import Run
from sigjax.studies.tables import Tables

STORED_RUN = Path(__file__).with_name("stored_run_v1")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings(Config):
    """Draws numbers."""

    replications: int = replications_setting(3)


@pytest.fixture
def toy(monkeypatch, tmp_path):
    """An experiment whose steps can be counted, and made to fail."""
    toy = types.ModuleType("toy_experiment")
    toy.ran, toy.failures, toy.data_seed, toy.during = [], {}, 0, lambda: None
    toy.data = lambda run: synthetic_features(2, 2, 0, dimensions=8, seed=toy.data_seed)

    def study(config, run):
        run.begin(toy.data(run))

        def step(number):
            toy.during()
            if number in toy.failures:
                raise toy.failures.pop(number)
            toy.ran.append(number)
            value = np.random.default_rng([config.seed, number]).random()
            return Tables(pd.DataFrame({"replication": [number], "value": [value]}))

        return run.steps("Replications", config.replications, step)

    toy.study = study
    toy.report = lambda tables: Report(
        "Toy", "", [Section("All", [Table(tables.results, printed=True)])], tables
    )
    toy.main = Experiment("toy", Settings, "toy_experiment:study", "toy_experiment:report").main
    monkeypatch.setitem(sys.modules, "toy_experiment", toy)
    monkeypatch.chdir(tmp_path)
    return toy


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != ".lock")
    return {path: path.read_bytes() for path in files}


def test_a_run_records_itself_and_its_flagfile_repeats_it(toy, capsys):
    assert toy.main(["--seed=5", "--output_dir=a"]) == 0
    assert "SYNTHETIC" in capsys.readouterr().out
    record = json.loads(Path("a/run.json").read_text())
    assert record["seed"] == 5
    assert record["data"][0]["fingerprint"] in Path("a/report.html").read_text()
    assert record["starts"][0]["versions"]["jax"]
    assert pd.read_csv("a/results.csv")["synthetic"].all()
    assert toy.main(["--flagfile=a/run.flags", "--output_dir=b"]) == 0
    assert Path("a/results.csv").read_bytes() == Path("b/results.csv").read_bytes()


@pytest.mark.parametrize(("failure", "status"), [(KeyboardInterrupt(), 130), (OSError("full"), 2)])
def test_a_broken_run_resumes_with_the_same_table(toy, failure, status):
    toy.failures[2] = failure
    assert toy.main(["--output_dir=broken"]) == status
    Path("broken/steps/.draft-0.npz").write_bytes(b"half")
    assert toy.main(["--output_dir=broken"]) == 0
    assert toy.ran == [0, 1, 2]
    assert not Path("broken/steps/.draft-0.npz").exists()
    toy.main(["--output_dir=whole"])
    assert Path("broken/results.csv").read_bytes() == Path("whole/results.csv").read_bytes()


@pytest.mark.parametrize(
    ("argv", "data_seed", "cause"),
    [(["--seed=1"], 0, "--seed was 0"), ([], 1, "data has changed"), (["stray"], 0, "stray")],
)
def test_a_different_run_leaves_the_folder_as_it_was(toy, capsys, argv, data_seed, cause):
    toy.main(["--output_dir=out"])
    before, toy.data_seed = contents("out"), data_seed
    capsys.readouterr()
    assert toy.main(["--output_dir=out", *argv]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert contents("out") == before


def test_a_folder_from_before_a_setting_existed_resumes_at_its_default(toy):
    toy.main(["--output_dir=out"])
    record = json.loads(Path("out/run.json").read_text())
    del record["settings"]["replications"]
    Path("out/run.json").write_text(json.dumps(record))
    assert toy.main(["--output_dir=out", "--replications=4"]) == 2
    assert toy.main(["--output_dir=out"]) == 0
    assert toy.ran == [0, 1, 2]


def extracting(extractor):
    return lambda run: with_features(synthetic_signatures(1, 2, 0), extractor, run)


def shift_features(monkeypatch, by):
    transform = DefaultExtractor.transform
    monkeypatch.setattr(DefaultExtractor, "transform", lambda *given: transform(*given) + by)


def test_a_run_on_images_resumes_where_features_round_differently(toy, monkeypatch):
    toy.data = extracting("default")
    assert toy.main(["--output_dir=out"]) == 0
    shift_features(monkeypatch, 1e-6)
    assert toy.main(["--output_dir=out"]) == 0
    assert toy.ran == [0, 1, 2]
    toy.data = lambda run: with_features(synthetic_signatures(1, 2, 0, seed=1), "default", run)
    assert toy.main(["--output_dir=out"]) == 2


def test_a_users_extractor_that_was_edited_makes_a_different_run(toy, monkeypatch):
    toy.data = extracting(type("Own", (DefaultExtractor,), {"__module__": "own"})())
    assert toy.main(["--output_dir=out"]) == 0
    shift_features(monkeypatch, 1)
    assert toy.main(["--output_dir=out"]) == 2


@pytest.mark.parametrize("argv", [[], ["--output_dir=out"]])
def test_a_folder_whose_fingerprint_covers_the_features_still_resumes(toy, monkeypatch, argv):
    toy.data = extracting("default")
    with monkeypatch.context() as patch:
        patch.setattr(Run, "vouch_for", lambda *_: None)
        assert toy.main(argv) == 0
    assert toy.main(argv) == toy.main(argv) == 0
    assert toy.ran == [0, 1, 2]


def test_the_report_names_every_device_that_took_part(toy):
    toy.main(["--output_dir=out"])
    record = json.loads(Path("out/run.json").read_text())
    record["starts"][0]["device"] = "8 x abacus"
    record["starts"][0]["versions"]["jax"] = "0.0.1"
    Path("out/run.json").write_text(json.dumps(record))
    assert toy.main(["--output_dir=out"]) == 0
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "8 x abacus" in page and "; then " in page and "jax 0.0.1 then " in page


def test_a_mistyped_path_or_a_taken_folder_is_refused_before_any_heavy_import(tmp_path):
    (tmp_path / "results.csv").touch()
    script = """
import sys
from experiments.transfer import main
assert main(["--source=.", "--targets=.,absent"]) == main(["--output_dir=."]) == 2
assert not {"jax", "pandas", "scipy"} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert b"absent: no such file" in done.stderr and b"holds results.csv" in done.stderr


def test_a_full_disk_is_reported_with_the_file_and_spoils_no_folder(toy, monkeypatch, capsys):
    def fill(*arguments, **keywords):
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("mine").mkdir()
    with monkeypatch.context() as patch:
        patch.setattr(np, "savez", fill)
        assert toy.main(["--output_dir=new"]) == toy.main(["--output_dir=mine"]) == 2
    assert capsys.readouterr().err.endswith("replications-0.npz: No space left on device\n")
    assert not Path("new").exists()
    assert toy.main(["--output_dir=mine"]) == 0


def test_other_peoples_files_are_kept(toy):
    Path("out").mkdir()
    Path("out/results.csv").write_text("mine")
    assert toy.main(["--output_dir=out"]) == 2
    Path("out/results.csv").rename("out/log.txt")
    toy.failures[0] = InputError("bad")
    assert toy.main(["--output_dir=out", "--seed=1"]) == 2
    assert toy.main(["--output_dir=out", "--seed=2"]) == 0
    assert Path("out/log.txt").read_text() == "mine"


def test_without_a_folder_any_commands_work_one_after_another(toy):
    assert [toy.main(argv) for argv in ([], ["--seed=1"], [])] == [0, 0, 0]
    toy.data_seed = 1
    assert toy.main([]) == 0
    assert len(list(Path("results").glob("toy-*/report.html"))) == 3
    assert len(toy.ran) == 9


def test_a_run_that_finishes_nothing_leaves_nothing(toy):
    toy.failures[0] = InputError("bad")
    assert toy.main(["--output_dir=deep/out"]) == 2
    assert not Path("deep").exists()


def test_two_runs_cannot_share_a_folder(toy, capsys):
    statuses = []
    toy.during = lambda: statuses.append(toy.main(["--output_dir=out"]))
    assert toy.main(["--output_dir=out"]) == 0
    assert statuses == [2, 2, 2]
    assert "in use" in capsys.readouterr().err


def test_the_first_stored_format_still_opens(toy, capsys):
    step = Tables.load(STORED_RUN / "steps" / "replications-0.npz")
    assert step.results["value"].tolist() == [np.random.default_rng([0, 0]).random()]
    shutil.copytree(STORED_RUN, "old")
    assert toy.main(["--output_dir=old", "--seed=1"]) == 2
    assert "holds a different run" in capsys.readouterr().err


def test_a_bucket_is_not_taken_for_a_local_folder(toy, capsys):
    assert toy.main(["--output_dir=gs://bucket/run"]) == 2
    assert "gs://bucket/run" in capsys.readouterr().err
    assert not toy.ran and not list(Path().iterdir())


def test_the_report_shows_a_path_as_it_was_given(toy, tmp_path):
    @dataclasses.dataclass(frozen=True, kw_only=True)
    class WithData(Settings):
        dataset: str = dataset_setting()

    Path("my data").mkdir()
    main = Experiment("toy", WithData, "toy_experiment:study", "toy_experiment:report").main
    assert main(["--dataset", "my data", "--output_dir=a"]) == 0
    report = Path("a/report.html").read_text()
    assert "--dataset=my data" in report and str(tmp_path) not in report
