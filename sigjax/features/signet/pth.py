"""Reading the tensors of a PyTorch file, without PyTorch and without running anything in it."""

import io
import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from sigjax.data.limits import check_limit
from sigjax.errors import InputError

MAX_BYTES = 2**30  # SigNet's file has 63 MB
_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
_ELEMENTS = {
    "FloatStorage": "<f4",
    "DoubleStorage": "<f8",
    "HalfStorage": "<f2",
    "LongStorage": "<i8",
    "IntStorage": "<i4",
    "ByteStorage": "u1",
}


class _Tensor(NamedTuple):
    storage: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Forbidden(pickle.UnpicklingError):
    """The file asks for an object that is no tensor."""


class _TensorUnpickler(pickle.Unpickler):
    """Imports nothing: the few names that a state dict uses get stand-ins, and others an error."""

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file, encoding="latin1")
        self.elements: dict[str, np.dtype] = {}

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda *arguments: _Tensor(*arguments[:4])
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
            case "torch", _ if name in _ELEMENTS:
                return name
        raise _Forbidden(f"{module}.{name}")

    def persistent_load(self, identity: Any) -> str:
        _, storage_type, key, _, _, *view = identity
        if any(view):
            raise _Forbidden("a view of a storage")
        self.elements[key] = np.dtype(_ELEMENTS[storage_type])
        return key


def read_state_dict(path: Path) -> dict[str, np.ndarray]:
    """The tensors by name in a state dict, or in the first item of a tuple, as sigver saves it.

    Both of PyTorch's formats are read: the zip file, and the one it wrote before version 1.6.
    """
    try:
        check_limit(path, path.stat().st_size, MAX_BYTES, "bytes")
        with path.open("rb") as file:
            is_zip = file.read(2) == b"PK"
            file.seek(0)
            content, storages = _read_zip(file, path) if is_zip else _read_legacy(file)
        state = content[0] if isinstance(content, tuple | list) else content
        return {
            str(name): _array(tensor, storages[tensor.storage])
            for name, tensor in state.items()
            if isinstance(tensor, _Tensor)
        }
    except InputError:
        raise
    except _Forbidden as error:
        raise InputError(f"{path}: holds {str(error)!r}; only tensors are loaded") from error
    except Exception as error:  # a damaged pickle can raise anything
        cause = getattr(error, "strerror", None) or "truncated, damaged or not a PyTorch state dict"
        raise InputError(f"{path}: {cause}") from error


def _read_zip(file: BinaryIO, path: Path) -> tuple[Any, dict[str, np.ndarray]]:
    with zipfile.ZipFile(file) as archive:
        check_limit(
            path, sum(member.file_size for member in archive.infolist()), MAX_BYTES, "bytes"
        )
        root = archive.namelist()[0].partition("/")[0]
        unpickler = _TensorUnpickler(io.BytesIO(archive.read(f"{root}/data.pkl")))
        content = unpickler.load()
        return content, {
            key: np.frombuffer(archive.read(f"{root}/data/{key}"), element)
            for key, element in unpickler.elements.items()
        }


def _read_legacy(file: BinaryIO) -> tuple[Any, dict[str, np.ndarray]]:
    """Five pickles, of which the last lists the storages that follow, each after its length."""
    magic, _, system = (_TensorUnpickler(file).load() for _ in range(3))
    if magic != _LEGACY_MAGIC or not system["little_endian"]:
        raise ValueError
    unpickler = _TensorUnpickler(file)
    content = unpickler.load()
    storages = {}
    for key in _TensorUnpickler(file).load():
        element = unpickler.elements[key]
        count = int.from_bytes(file.read(8), "little")
        data = file.read(min(count * element.itemsize, MAX_BYTES))
        storages[key] = np.frombuffer(data, element, count)
    return content, storages


def _array(tensor: _Tensor, storage: np.ndarray) -> np.ndarray:
    """A view, which NumPy refuses if it reaches outside the storage."""
    size = storage.itemsize
    strides = [size * int(stride) for stride in tensor.strides]
    return np.ndarray(tensor.shape, storage.dtype, storage, size * int(tensor.offset), strides)
