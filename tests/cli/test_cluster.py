"""`jax.distributed.initialize` is a mock here: its detection may query a cloud's metadata."""

from unittest import mock

import jax
import pytest

from sigjax.cli.experiment.common_folder import CommonFolder
from sigjax.cli.experiment.flagfile import shipped_flagfiles
from sigjax.cli.experiment.flags import parse_flags
from sigjax.errors import InputError
from sigjax.studies.configs.base import Config

BY_HAND = ["--coordinator=127.0.0.1:4000", "--processes=2", "--process=1"]


@pytest.fixture(autouse=True)
def initialize(monkeypatch):
    initialize = mock.create_autospec(jax.distributed.initialize)
    monkeypatch.setattr(jax.distributed, "initialize", initialize)
    monkeypatch.setattr(jax.config, "update", mock.Mock())
    monkeypatch.delenv("JAX_COORDINATOR_BIND_ADDRESS", raising=False)
    return initialize


def join(*flags):
    parse_flags(Config, flags)[2].join()


def test_nothing_is_joined_without_a_flag(initialize, monkeypatch):
    for name in ("SLURM_JOB_ID", "TPU_WORKER_ID", "JAX_COORDINATOR_ADDRESS"):
        monkeypatch.setenv(name, "1")
    join()
    join("--distributed", "--nodistributed")
    initialize.assert_not_called()
    for path in shipped_flagfiles().values():
        assert "\n--distributed" not in path.read_text()


@pytest.mark.parametrize("flags", [BY_HAND, [*BY_HAND, "--distributed"]])
def test_a_coordinator_turns_detection_off_and_listens_on_its_own_address(initialize, flags):
    join(*flags)
    arguments, options = initialize.call_args
    assert arguments == ("127.0.0.1:4000", 2, 1)
    assert options["cluster_detection_method"] == "deactivate"
    assert options["coordinator_bind_address"] == "127.0.0.1:4000"


def test_distributed_leaves_it_to_jax_and_says_if_it_finds_nothing(initialize):
    join("--distributed")
    initialize.assert_called_once_with(shutdown_timeout_seconds=mock.ANY)
    initialize.side_effect = ValueError("coordinator_address should be defined.")
    with pytest.raises(InputError, match="found no cluster"):
        join("--distributed")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (BY_HAND[:2], "go together"),
        (["--process=0"], "go together"),
        ([*BY_HAND, "--coordinator="], "go together"),
        ([*BY_HAND, "--process=2"], "below 2"),
        ([*BY_HAND, "--coordinator=127.0.0.1"], "HOST:PORT"),
        ([*BY_HAND, "--coordinator=127.0.0.1:70000"], "HOST:PORT"),
    ],
)
def test_bad_flags_are_refused_before_any_connection(initialize, flags, cause):
    with pytest.raises(InputError, match=cause):
        join(*flags)
    initialize.assert_not_called()


def test_a_host_of_a_slice_writes_nothing_without_the_flag(monkeypatch, tmp_path):
    monkeypatch.setattr(jax, "process_count", lambda: 4)
    folder = CommonFolder("study", Config(), str(tmp_path / "out"))
    with pytest.raises(InputError, match="add --distributed"), folder.opened():
        folder.claim([], "")
    assert not (tmp_path / "out").exists()
