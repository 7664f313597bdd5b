"""An experiment run from a notebook, exactly as `python -m experiments.NAME` runs it."""

import dataclasses
import hashlib
import importlib
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image

from sigjax.cli.experiment.flags import flag_text
from sigjax.cli.experiment.run_folder import RECORD
from sigjax.cli.notebook.inputs import located
from sigjax.errors import InputError
from sigjax.reports.page import in_frame


@dataclasses.dataclass(frozen=True)
class Results:
    """The output folder of a finished run. A notebook displays it as the whole report."""

    folder: Path

    @property
    def table(self) -> pd.DataFrame:
        """results.csv."""
        return pd.read_csv(self.folder / "results.csv", dtype={"dataset": str, "source": str})

    @property
    def device(self) -> str:
        """What JAX last computed on."""
        return json.loads((self.folder / RECORD).read_bytes())["starts"][-1]["device"]

    def figure(self, name: str) -> Image.Image:
        """One of the report's figures, by its file's name. Of a numbered series, the first."""
        paths = {path.stem: path for path in sorted(self.folder.glob("figures/*.png"))}
        if not (path := paths.get(name) or paths.get(f"{name}_1")):
            raise InputError(f"this run drew {', '.join(paths)}, and no {name}")
        with Image.open(path) as picture:
            return picture.convert("RGB")

    def _repr_html_(self) -> str:
        return in_frame((self.folder / "report.html").read_text(encoding="utf-8"))


def run_experiment(
    name: str, results: str | Path = "results", *, own_process: bool = False, **settings: Any
) -> Results:
    """Run or resume an experiment, and print its main tables.

    Args:
        name: As in `python -m experiments.NAME`.
        results: Where the run's own folder goes. On "drive:PATH" it outlives Colab's machine.
        own_process: Leave the accelerator free afterwards. A TPU serves one process at a time.
        **settings: The experiment's flags. One that is None keeps its default.
    """
    given = {flag: value for flag, value in sorted(settings.items()) if value is not None}
    in_order = sorted(given, key=lambda flag: flag != "flagfile")  # the others override it
    flags = [f"--{flag}={flag_text(given[flag])}" for flag in in_order]
    usual = located(results) / f"{name}-{hashlib.sha256(repr(flags).encode()).hexdigest()[:8]}"
    folder = located(given.get("output_dir", usual))
    flags.append(f"--output_dir={folder}")
    module = f"experiments.{name}"
    if _spawn(module, flags) if own_process else importlib.import_module(module).main(flags):
        raise InputError(f"{name} stopped, for the reason printed above")
    return Results(folder)


def _spawn(module: str, flags: list[str]) -> int:
    # A notebook shows what Python prints, and not what a child process writes. Its FORCE_COLOR
    # would have the child draw a progress bar, four new lines a second.
    with subprocess.Popen(
        [sys.executable, "-u", "-X", "utf8", "-m", module, *flags],
        env={name: value for name, value in os.environ.items() if name != "FORCE_COLOR"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    ) as process:
        try:
            for line in process.stdout or ():
                print(line, end="", flush=True)
        except BaseException:
            process.terminate()
            raise
    return process.returncode
