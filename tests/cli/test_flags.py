import dataclasses
import importlib
import pkgutil
import subprocess
import sys

import pytest

import experiments
from sigjax.cli.experiment.flagfile import shipped_flagfiles
from sigjax.cli.experiment.flags import flagfile_text, parse_flags
from sigjax.errors import InputError
from sigjax.studies.configs.base import Config, dataset_setting, setting


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings(Config):
    dataset: str = dataset_setting()
    targets: tuple[str, ...] = setting((), "Paths.", path=True)
    sizes: tuple[int, ...] = setting((1,), "Sizes.", minimum=1)
    rate: float | None = setting(None, "A rate.", above=0)
    fast: bool = setting(False, "A switch.")


def parse(*argv):
    return parse_flags(Settings, argv)[0]


def from_file(tmp_path, content):
    path = tmp_path / "my.flags"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return parse(f"--flagfile={path}")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff--seed=3\r\n--dataset=~/my scans\r\n--sizes=2,3\r\n--fast\r\n",
        "  # note\n\n\t--seed=3   \n // note\n--dataset=~/my scans\n--sizes=2, 3,\n--fast=true",
        "--seed=3  # note\n--dataset=\"~/my scans\" #note\n--sizes='2,3'\n--fast # note",
        "--seed 3\n--dataset = ~/my scans\n-sizes=2,3\n--nofast\n--fast TRUE",
    ],
)
def test_flagfiles_as_people_save_them(tmp_path, monkeypatch, text):
    monkeypatch.setenv("HOME", str(tmp_path))
    expected = Settings(seed=3, dataset=str(tmp_path / "my scans"), sizes=(2, 3), fast=True)
    assert from_file(tmp_path, text) == expected


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"seed=3", "expected --name=value"),
        ("\u2013seed=3".encode(), "expected --name=value"),
        (b"--sed=3", "did you mean --seed"),
        (b"--seed=three", "whole number"),
        (b"--seed", "needs a value"),
        (b"--rate=nan", "finite"),
        (b"--sizes=2,0", "at least 1"),
        (b"--dataset=", "is empty"),
        (b'--dataset="scans', "not closed"),
        (b"--dataset=scans #2", "quotes"),
        (b"--dataset=scans --seed=1", "one flag a line"),
        (b"--dataset=caf\xe9", "UTF-8"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    with pytest.raises(InputError, match=f"my.flags, line 2: .*{cause}"):
        from_file(tmp_path, b"# first\n" + line)


def test_an_empty_flagfile_does_not_start_a_synthetic_run(tmp_path):
    with pytest.raises(InputError, match="no flags"):
        from_file(tmp_path, "# nothing\n")


def test_a_flagfile_cannot_include_itself(tmp_path):
    with pytest.raises(InputError, match="includes itself"):
        from_file(tmp_path, "--flagfile=my.flags")


@pytest.mark.parametrize(
    ("argv", "cause"),
    [(["scans"], "positional argument 'scans'"), (["--fast", "false"], "--fast=false")],
)
def test_stray_words_are_refused(argv, cause):
    with pytest.raises(InputError, match=cause):
        parse(*argv)


def test_later_flags_win_and_nothing_outlives_a_call():
    assert parse("--seed=1", "--seed", "2").seed == 2
    assert parse() == Settings()


@pytest.mark.parametrize("name", ["a b", "é #1", "it's, so", 'say "x"', "a --b", "both ' \" # x"])
def test_the_written_flagfile_gives_the_same_config(tmp_path, name):
    config = Settings(dataset=name, targets=(name, "b"), rate=2**-11, sizes=(), fast=True)
    assert from_file(tmp_path, flagfile_text("study", config)) == config


@pytest.mark.parametrize("name", shipped_flagfiles())
def test_shipped_flagfiles_are_found_and_valid_from_any_folder(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    modules = [module.name for module in pkgutil.iter_modules(experiments.__path__)]
    owner = next(module for module in modules if module != "flags" and name.startswith(module))
    config_type = importlib.import_module(f"experiments.{owner}").main.__self__.config_type
    by_path = parse_flags(config_type, [f"--flagfile={shipped_flagfiles()[name]}"])
    for spelling in (name, f"experiments/flags/{name}.flags"):
        assert parse_flags(config_type, [f"--flagfile={spelling}"]) == by_path


def test_help_imports_nothing_heavy_and_experiments_import_together():
    script = (
        "import sys; from experiments import hardness, prototype_selection, transfer;"
        "transfer.main(['--help']); sys.exit('numpy' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "--targets" in done.stdout
