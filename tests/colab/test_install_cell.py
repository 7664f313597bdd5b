"""The install cell on made-up machines. No command is really run."""

import importlib.util
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest

NOTEBOOK = Path(__file__).parents[2] / "colab" / "1_check_a_signature.ipynb"
URL = "https://example.invalid/sigjax"


@pytest.fixture
def machine(monkeypatch):
    """A CPU machine without sigjax, on which a command fails if it has a word in `failing`."""
    machine = SimpleNamespace(commands=[], platform=None, failing=set(), packages=[], smi=None)

    def run(command, env=None, **_):
        machine.commands.append(command[1:])
        machine.platform = env and env.get("JAX_PLATFORMS")
        failed = bool(machine.failing & set(command))
        return subprocess.CompletedProcess(command, failed, "", "the reason" * failed)

    monkeypatch.setattr(subprocess, "run", run)
    namespace = {}
    exec(nbformat.read(NOTEBOOK, 4).cells[2].source, namespace)
    assert machine.commands == []  # sigjax is importable here, so the cell did nothing
    machine.install = namespace["install"]

    find_spec, exists = importlib.util.find_spec, Path.exists
    machine.spec, machine.devices = None, set()
    monkeypatch.setattr(
        importlib.util,
        "find_spec",
        lambda name, *more: machine.spec if name == "sigjax" else find_spec(name, *more),
    )
    monkeypatch.setattr(
        Path,
        "exists",
        lambda path: path.name in machine.devices if path.parent == Path("/dev") else exists(path),
    )
    monkeypatch.setattr(shutil, "which", lambda _: machine.smi)
    monkeypatch.setattr(metadata, "distributions", lambda: machine.packages)
    for name in ("COLAB_TPU_1VM", "TPU_ACCELERATOR_TYPE"):
        monkeypatch.delenv(name, raising=False)
    return machine


def installed(machine):
    return [words[-1] for words in machine.commands if "install" in words]


@pytest.mark.parametrize(
    ("sign", "extra", "platform"),
    [
        ("none", "", "cpu"),
        ("gpu", "[cuda]", "cuda"),
        ("driver without a gpu", "", "cpu"),
        ("COLAB_TPU_1VM", "[tpu]", "tpu"),
        ("TPU_ACCELERATOR_TYPE", "[tpu]", "tpu"),
        ("accel0", "[tpu]", "tpu"),
    ],
)
def test_jax_is_built_for_the_accelerator(machine, monkeypatch, sign, extra, platform):
    machine.smi = "nvidia-smi" if "gpu" in sign else None
    machine.failing = {"nvidia-smi"} if "without" in sign else set()
    machine.devices = {sign}
    if sign.isupper():
        monkeypatch.setenv(sign, "1")
    machine.install(URL, "auto")
    assert installed(machine) == [f"sigjax{extra} @ git+{URL}"]
    assert machine.platform == platform
    assert extra[1:-1] in ["", *metadata.metadata("sigjax").get_all("Provides-Extra")]


def test_the_accelerator_can_be_named(machine):
    machine.install(f"git+{URL}@main", "tpu")
    assert installed(machine) == [f"sigjax[tpu] @ git+{URL}@main"]


def test_a_name_is_a_local_path_and_never_a_package_to_look_up(machine, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileNotFoundError):
        machine.install("sigjax", "auto")
    with pytest.raises(ValueError, match="Set PROJECT"):
        machine.install(" ", "auto")
    assert machine.commands == []

    (tmp_path / "sigjax").mkdir()
    machine.spec = SimpleNamespace(origin=None)  # a clone beside the notebook is no installation
    machine.install("sigjax", "auto")
    assert installed(machine) == [f"sigjax @ {(tmp_path / 'sigjax').resolve().as_uri()}"]


def test_plug_ins_of_another_jax_are_removed(machine):
    machine.packages = [
        SimpleNamespace(name="jax_cuda13_plugin", version="0.0.1"),
        SimpleNamespace(name="jax-cuda12-plugin", version=metadata.version("jaxlib")),
        SimpleNamespace(name="jaxtyping", version="0.0.1"),
    ]
    machine.install(URL, "cuda")
    assert [w[-1] for w in machine.commands if "uninstall" in w] == ["jax_cuda13_plugin"]


@pytest.mark.parametrize("word", ["install", "-c"])
def test_a_failed_installation_or_an_unusable_device_stops_the_notebook(machine, word):
    machine.failing = {word}
    with pytest.raises(RuntimeError, match="the reason"):
        machine.install(URL, "cuda")


def test_a_second_try_checks_the_device_again_until_sigjax_is_in_use(machine, monkeypatch):
    machine.spec, machine.failing = SimpleNamespace(origin="sigjax/__init__.py"), {"-c"}
    monkeypatch.delitem(sys.modules, "sigjax", raising=False)
    with pytest.raises(RuntimeError, match="the reason"):
        machine.install(URL, "tpu")
    monkeypatch.setitem(sys.modules, "sigjax", SimpleNamespace())  # it may be holding the TPU
    assert "already" in machine.install(URL, "tpu")


def test_replacing_a_loaded_library_asks_for_a_restart(machine, monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", SimpleNamespace(__version__="0.0.1"))
    with pytest.raises(RuntimeError, match="new jax: restart"):
        machine.install(URL, "auto")
