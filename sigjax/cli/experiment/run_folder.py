"""An output folder, which belongs to exactly one run."""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
import json
import os
import platform
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import filelock

import sigjax
from sigjax.cli.experiment.flags import flagfile_text
from sigjax.errors import InputError
from sigjax.storage import atomic_file
from sigjax.studies.configs.base import Config

if TYPE_CHECKING:
    from sigjax.studies.tables import DataRecord

FORMAT_VERSION = 1
RECORD, FLAGFILE, LOCK = "run.json", "run.flags", ".lock"
OUTPUTS = (
    *("results.csv", "scores.csv", "report.html", "arrays.npz"),
    *("figures", "tables", "steps", "checkpoints", "model"),
)
_PACKAGES = ("jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "numpy", "scipy", "scikit-learn")


class RunFolder:
    """Chooses, checks and locks the folder. A run is its experiment, settings, data and release."""

    def __init__(self, experiment: str, config: Config, output_dir: str) -> None:
        self.path = Path(output_dir) if output_dir else None
        self.record: dict[str, Any] = {}
        self._flagfile = flagfile_text(experiment, config)
        self._identity: dict[str, Any] = {
            "experiment": experiment,
            "sigjax": sigjax.__version__,
            "settings": _as_recorded(dataclasses.asdict(config)),
        }
        self._defaults = _as_recorded({flag.name: flag.default for flag in config.settings()})
        self._fingerprints: list[str] = []
        self._lock: filelock.BaseFileLock | None = None
        self._created: list[Path] = []
        self._bystanders: set[Path] = set()
        if self.path:
            self._earlier_record(self.path)  # refuse before any time is spent on the data

    def claim(self, data: list[DataRecord], also: str) -> Path:
        """Take the folder for the run on this data, and record the run in it."""
        self._fingerprints = [
            _digest([also, *((d.name, d.fingerprint) for d in data)]),
            _digest([also, *((d.name, d.exact) for d in data)]),  # as the first folders have it
        ]
        self._identity["fingerprint"] = self._fingerprints[0]
        path = self.path = self.path or self._usual_path()
        self._earlier_record(path)
        self._created = [folder for folder in (path, *path.parents) if not folder.exists()]
        path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(path / LOCK, timeout=0)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise InputError(f"{path} is in use by a run that is still going") from None
        try:
            starts = self._earlier_record(path).get("starts", [])
        except InputError:
            lock.release()
            raise
        self._lock = lock
        self._bystanders = set() if starts else _files(path)
        for folder in (path, path / "steps", path / "figures", path / "tables"):
            for draft in folder.glob(".draft-*.*"):  # what a kill left half written
                if draft.is_file():
                    draft.unlink()
        self.record = {
            "version": FORMAT_VERSION,
            **self._identity,
            "seed": self._identity["settings"]["seed"],
            "data": [record._asdict() for record in data],
            "starts": [*starts, _environment()],
        }
        for file, text in ((RECORD, json.dumps(self.record, indent=2)), (FLAGFILE, self._flagfile)):
            with atomic_file(path / file) as draft:
                draft.write_text(text, encoding="utf-8")
        return path

    def release(self) -> None:
        """Let go of the folder. A run that finished nothing leaves nothing."""
        if not (self._lock and self.path):
            return
        self._lock.release()
        with contextlib.suppress(OSError):
            if _files(self.path) <= self._bystanders:
                for name in (RECORD, FLAGFILE, LOCK):
                    (self.path / name).unlink(missing_ok=True)
                emptied = list(self.path.iterdir()) if self._created else []
                for folder in (*emptied, *self._created):
                    folder.rmdir()

    def _usual_path(self) -> Path:
        digests = (_digest(self._identity | {"fingerprint": f}) for f in self._fingerprints)
        paths = [Path("results", f"{self._identity['experiment']}-{d[:8]}") for d in digests]
        return next(filter(Path.exists, paths), paths[0]).absolute()

    def _earlier_record(self, path: Path) -> dict[str, Any]:
        """The record of an earlier start of this run, if any. Refuses anything else."""
        if path.exists() and not path.is_dir():
            raise InputError(f"--output_dir: {path} is a file, not a folder")
        advice = "choose another --output_dir, or remove the folder"
        if not (path / RECORD).exists():
            for name in (*OUTPUTS, FLAGFILE):
                if (path / name).is_file() or _files(path / name):
                    raise InputError(f"{path} holds {name}, which is not this run's: {advice}")
            return {}
        try:
            record = json.loads((path / RECORD).read_text(encoding="utf-8"))
            difference = self._difference(record)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path / RECORD} is not a run's record: {advice}") from error
        if difference and _files(path):
            raise InputError(f"{path} holds a different run ({difference}): {advice}")
        return {} if difference else record

    def _difference(self, record: dict[str, Any]) -> str:
        ours = self._identity
        if record["experiment"] != ours["experiment"]:
            return f"of {record['experiment']}"
        if record["sigjax"] != ours["sigjax"] or record["version"] != FORMAT_VERSION:
            return f"by sigjax {record['sigjax']}"
        for name, value in ours["settings"].items():
            # A setting that is newer than the record was as its default is.
            if (theirs := record["settings"].get(name, self._defaults[name])) != value:
                return f"--{name} was {theirs!r}"
        if self._fingerprints and record["fingerprint"] not in self._fingerprints:
            return "the data has changed"
        return ""


def _files(path: Path) -> set[Path]:
    """The files beyond the record. While there are none, a corrected command can start over."""
    found = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
    return {file for file in found if file.name[0] != "."} - {path / RECORD, path / FLAGFILE}


def _as_recorded(settings: dict[str, Any]) -> dict[str, Any]:
    return json.loads(json.dumps(settings))  # tuples become lists


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def _environment() -> dict[str, Any]:
    import jax

    devices = jax.devices()
    return {
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "device": f"{len(devices)} x {devices[0].device_kind}",
        "system": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
        "versions": {
            "python": platform.python_version(),
            **{package: metadata.version(package) for package in _PACKAGES},
        },
    }
