"""Versioned checkpoints: arrays through Orbax, settings as JSON, nothing that runs on loading.

A checkpoint is a folder whose `checkpoint.json` names the subfolder that holds the arrays. Orbax
does not overwrite atomically, so each save writes a new subfolder and then swaps that one file.
"""

import json
import shutil
import uuid
from pathlib import Path
from typing import Any

import jax
import numpy as np
from filelock import FileLock

from sigjax.errors import InputError
from sigjax.kernels import processes
from sigjax.storage import atomic_file

MANIFEST = "checkpoint.json"


def save(
    folder: str | Path, kind: str, version: int, arrays: dict[str, Any], settings: dict[str, Any]
) -> None:
    """Store a nested dict of arrays and its JSON settings, replacing an earlier one of its kind.

    Under `jax.distributed` process 0 writes it, and the others neither write nor wait.
    """
    if processes.number():
        return
    folder = Path(folder).expanduser().absolute()
    folder.mkdir(parents=True, exist_ok=True)
    # Host arrays load on any kind of device. Orbax refuses empty ones, so the manifest has those.
    leaves = [
        ([key.key for key in path], np.asarray(leaf))
        for path, leaf in jax.tree.leaves_with_path(arrays)
    ]
    stored = {str(number): leaf for number, (_, leaf) in enumerate(leaves) if leaf.size}
    name = f"arrays-{uuid.uuid4().hex}"
    manifest = json.dumps(
        {
            "kind": kind,
            "version": version,
            "settings": settings,
            "folder": name,
            "arrays": [
                {"path": path, "shape": leaf.shape, "dtype": leaf.dtype.name}
                for path, leaf in leaves
            ],
        },
        indent=1,
    )
    with FileLock(folder / ".lock"):
        if (folder / MANIFEST).exists():
            _read_manifest(folder, kind, version)
        if stored:
            _write_arrays(folder / name, stored)
        with atomic_file(folder / MANIFEST) as draft:
            draft.write_text(manifest, encoding="utf-8")
        for earlier in folder.glob(f"arrays-{'[0-9a-f]' * 32}*"):
            if earlier.name != name:
                shutil.rmtree(earlier)


def _write_arrays(folder: Path, arrays: dict[str, np.ndarray]) -> None:
    try:
        with _checkpointer() as checkpointer:
            checkpointer.save(folder, arrays)
    except ValueError as error:  # TensorStore's word for a full disk
        for draft in folder.parent.glob(f"{folder.name}*"):
            shutil.rmtree(draft, ignore_errors=True)
        raise OSError(f"{folder.parent}: could not be written; is the disk full?") from error
    for marker in folder.glob("commit_success.txt"):
        marker.write_bytes(b"")  # it names this machine's path, and models get shared


def load(folder: str | Path, kind: str, version: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arrays, as NumPy, and the settings of a checkpoint no newer than `version`."""
    folder = Path(folder).expanduser().absolute()
    manifest = _read_manifest(folder, kind, version)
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
    return arrays, _Settings(folder / MANIFEST, manifest.get("settings", {}))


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
