"""Versioned checkpoints: arrays through Orbax, settings as JSON, nothing that runs on loading.

A checkpoint is a folder whose `checkpoint.json` names the subfolder that holds the arrays. Orbax
does not overwrite atomically, so each save writes a new subfolder, reads it back, and
only then swaps that one file.
"""

import json
import shutil
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax
import numpy as np
from filelock import FileLock

from sigjax.errors import InputError
from sigjax.kernels import processes
from sigjax.storage import atomic_file, local_path

MANIFEST = "checkpoint.json"
_SECONDS_BETWEEN_SAVES = 60


def save(
    folder: str | Path,
    kind: str,
    version: int,
    arrays: dict[str, Any],
    settings: dict[str, Any],
    keep_earlier: bool = False,
) -> None:
    """Store a nested dict of arrays and its JSON settings, replacing an earlier one of its kind.

    With `keep_earlier`, the last whole one stays for `Progress` to fall back on.
    Under `jax.distributed` process 0 writes it, and the others neither write nor wait.
    """
    if processes.number():
        return
    folder = local_path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    # Host arrays load on any kind of device. Orbax refuses empty ones, so the manifest has those.
    leaves = [
        ([key.key for key in path], np.asarray(leaf))
        for path, leaf in jax.tree.leaves_with_path(arrays)
    ]
    stored = {str(number): leaf for number, (_, leaf) in enumerate(leaves) if leaf.size}
    name = f"arrays-{uuid.uuid4().hex}"
    manifest: dict[str, Any] = {
        "kind": kind,
        "version": version,
        "settings": settings,
        "folder": name,
        "arrays": [
            {"path": path, "shape": leaf.shape, "dtype": leaf.dtype.name} for path, leaf in leaves
        ],
    }
    json.dumps(settings)  # refuse what JSON cannot hold before anything is written
    with FileLock(folder / ".lock"):
        if (folder / MANIFEST).exists():
            earlier = _read_manifest(folder, kind, version)
            if keep_earlier and (whole := _last_whole(folder, earlier)):
                manifest["earlier"] = {key: whole[0][key] for key in manifest if key in whole[0]}
        if stored:
            _write_arrays(folder, manifest, stored)
        with atomic_file(folder / MANIFEST) as draft:
            draft.write_text(json.dumps(manifest, indent=1), encoding="utf-8")
        for arrays_folder in folder.glob(f"arrays-{'[0-9a-f]' * 32}*"):
            if arrays_folder.name not in (name, manifest.get("earlier", {}).get("folder")):
                shutil.rmtree(arrays_folder)


def _write_arrays(folder: Path, manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    target = folder / manifest["folder"]
    try:
        # Orbax takes square brackets in its path for a pattern, and then writes no arrays.
        with tempfile.TemporaryDirectory() as plain:
            with _checkpointer() as checkpointer:
                checkpointer.save(draft := Path(plain, "arrays"), arrays)
            for marker in draft.glob("commit_success.txt"):
                marker.write_bytes(b"")  # it names this machine's path, and models get shared
            shutil.move(draft, target, shutil.copyfile)
        _read_arrays(folder, manifest)
    except (ValueError, OSError) as error:  # TensorStore's word for a full disk is ValueError
        shutil.rmtree(target, ignore_errors=True)
        raise OSError(f"{folder}: could not be written; is the disk full?") from error


def load(folder: str | Path, kind: str, version: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arrays, as NumPy, and the settings of a checkpoint no newer than `version`."""
    folder = local_path(folder)
    manifest = _read_manifest(folder, kind, version)
    return _read_arrays(folder, manifest), _Settings(
        folder / MANIFEST, manifest.get("settings", {})
    )


class Progress:
    """The checkpoints from which a training run resumes. Without a folder, there are none.

    On a mount that uploads late, a manifest can arrive without its arrays. So the one before the
    last is kept too.
    """

    def __init__(self, folder: Path | None, kind: str, version: int) -> None:
        self._folder, self._format = folder and local_path(folder), (kind, version)
        self._saved_at: float | None = None

    def load(self) -> tuple[dict[str, Any], dict[str, Any]] | None:
        """What `load` gives for the last whole checkpoint, or None to start from the beginning."""
        if not (self._folder and (self._folder / MANIFEST).exists()):
            return None
        whole = _last_whole(self._folder, _read_manifest(self._folder, *self._format))
        return whole and (
            whole[1],
            _Settings(self._folder / MANIFEST, whole[0].get("settings", {})),
        )

    def is_due(self) -> bool:
        """Whether nothing was saved in the last minute. Drive keeps every replaced copy."""
        waited = (
            self._saved_at is None or time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES
        )
        return self._folder is not None and waited

    def save(self, arrays: dict[str, Any], settings: dict[str, Any], is_last: bool) -> None:
        """Save now. A finished run keeps no earlier checkpoint."""
        if self._folder:
            save(self._folder, *self._format, arrays, settings, not is_last)
            self._saved_at = time.monotonic()


def _last_whole(
    folder: Path, manifest: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]] | None:
    """The manifest, or else the earlier one within it, together with its arrays."""
    for candidate in filter(None, (manifest, manifest.get("earlier"))):
        with suppress(InputError):
            return candidate, _read_arrays(folder, candidate)
    return None


def _read_arrays(folder: Path, manifest: dict[str, Any]) -> dict[str, Any]:
    try:
        leaves = [np.empty(entry["shape"], entry["dtype"]) for entry in manifest["arrays"]]
        stored = {str(number): leaf for number, leaf in enumerate(leaves) if leaf.size}
        if stored:
            with _checkpointer() as checkpointer:
                stored = checkpointer.restore(folder / Path(manifest["folder"]).name, stored)
    except Exception as error:  # Orbax and TensorStore raise plain Exception for a damaged file
        raise InputError(f"{folder}: the checkpoint's arrays are missing or damaged") from error
    arrays: dict[str, Any] = {}
    for number, (entry, leaf) in enumerate(zip(manifest["arrays"], leaves, strict=True)):
        *parents, last = entry["path"]
        branch = arrays
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[last] = np.asarray(stored.get(str(number), leaf))
    return arrays


class _Settings(dict[str, Any]):
    def __init__(self, source: Path, settings: dict[str, Any]) -> None:
        super().__init__(settings)
        self._source = source

    def __missing__(self, name: str) -> Any:
        raise InputError(f"{self._source}: damaged: the setting {name!r} is missing")


def _checkpointer() -> Any:
    import orbax.checkpoint  # half a second, which a model that is never stored need not pay

    # By default Orbax waits for all of a job's processes, and expects them to share the folder.
    me = processes.number()
    alone = orbax.checkpoint.options.MultiprocessingOptions(me, {me}, f"process{me}")
    options = {"multiprocessing_options": alone} if processes.count() > 1 else {}
    return orbax.checkpoint.StandardCheckpointer(**options)


def _read_manifest(folder: Path, kind: str, version: int) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        found_kind, found_version = manifest["kind"], int(manifest["version"])
    except (FileNotFoundError, NotADirectoryError) as error:
        raise InputError(f"{folder}: not a sigjax checkpoint (it has no {MANIFEST})") from error
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / MANIFEST}: damaged, or not written by sigjax") from error
    if found_kind != kind:
        raise InputError(f"{folder}: holds a checkpoint of kind {found_kind!r}, not {kind!r}")
    if found_version > version:
        raise InputError(f"{folder}: written by a newer sigjax (format {found_version}); upgrade")
    return manifest
