"""One output folder for any number of processes, of which only the first need see it.

The others work in a temporary copy of what it holds for resuming. So all skip the same steps and
load the same checkpoints, which keeps their kernels in step, and no study need know of them.
"""

from __future__ import annotations

import dataclasses
import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sigjax
from sigjax.cli.experiment.run_folder import RunFolder
from sigjax.errors import InputError
from sigjax.kernels import processes
from sigjax.studies.configs.base import Config

if TYPE_CHECKING:
    from sigjax.studies.tables import DataRecord

_RESUMED = "steps", "checkpoints", "model"


class CommonFolder:
    """A `RunFolder` in process 0, and a stand-in for it in the others."""

    def __init__(self, experiment: str, config: Config, output_dir: str) -> None:
        self._arguments = experiment, config, output_dir
        self._cleanup = ExitStack()
        self._claimed = False

    @property
    def record(self) -> dict[str, Any]:
        return self._folder.record

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Check the folder, and let go of it after the block."""
        with self._cleanup:
            if processes.count() > 1:
                for what, value in _must_agree(*self._arguments[:2]).items():
                    processes.require_same(what, repr(value))
            processes.from_first(self._open)
            try:
                yield
            except (InputError, OSError) as error:
                # A host may lack the data. The others are then waiting in `claim`, and hear of it.
                if not (self._claimed or isinstance(error, processes.CommonError)):
                    processes.gathered(partial(_raise, error))
                raise

    def claim(self, data: list[DataRecord], also: str) -> Path:
        """The folder in which this process keeps its steps."""
        if processes.count() == 1:
            _require_one_host()
            return self._folder.claim(data, also)
        processes.require_same("their data", repr([also, *(d.fingerprint for d in data)]))

        def claim_and_list() -> bytes:
            path = self._folder.claim(data, also)
            files = (file for name in _RESUMED for file in (path / name).rglob("*"))
            names = [file.relative_to(path).as_posix() for file in files if file.is_file()]
            return json.dumps(names).encode()

        names = json.loads(processes.from_first(claim_and_list))
        if processes.number():
            own = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="sigjax-")))
        else:
            own = Path(str(self._folder.path))
        for name in names:
            content = processes.from_first((own / name).read_bytes)
            processes.gathered(partial(_keep_copy, own / name, content))
        self._claimed = True
        return own

    def finish(self, write: Callable[[], None]) -> None:
        """Call `write` in process 0, while the others wait."""

        def write_all() -> bytes:
            write()
            return b""

        processes.from_first(write_all)

    def _open(self) -> bytes:
        self._folder = RunFolder(*self._arguments)
        self._cleanup.callback(self._folder.release)
        return b""


def _must_agree(experiment: str, config: Config) -> dict[str, Any]:
    """What decides which kernels are called. Paths may differ, if the data there does not."""
    from sigjax.kernels.hardware import choices

    flags = dataclasses.asdict(config)
    return {
        "their versions": [sigjax.__version__, *map(metadata.version, ("jax", "numpy"))],
        "the experiment": experiment,
        "their kind of device": choices(),
        **{f"--{flag.name}": flags[flag.name] for flag in config.settings() if not flag.rule.path},
    }


def _require_one_host() -> None:
    import jax

    if jax.process_count() > 1:  # a TPU slice joins up by itself, and each host would write
        raise InputError(f"this is one of {jax.process_count()} hosts: add --distributed")


def _keep_copy(path: Path, content: bytes) -> bytes:
    if processes.number():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return b""


def _raise(error: Exception) -> bytes:
    raise error
