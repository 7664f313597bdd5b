"""What a study returns, and how a finished step of it is kept."""

from __future__ import annotations

import dataclasses
import json
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sigjax.errors import InputError
from sigjax.storage import atomic_file

FORMAT_VERSION = 2  # version 1 had every column in the header


class DataRecord(NamedTuple):
    """Which data a study read.

    Features that sigjax extracts round differently from one machine to the next, so `fingerprint`
    covers their images and feature space instead. `exact` covers every bit.
    """

    name: str
    description: str
    feature_space: str
    synthetic: bool
    fingerprint: str
    exact: str = ""


@dataclasses.dataclass(eq=False)
class Tables:
    """A study's outcome.

    Attributes:
        results: The rows of results.csv.
        extra: Further tables by name; "scores" holds the raw scores.
        arrays: What figures need that is no table, such as images.
        facts: Anything else that the report needs, as JSON values.
        notes: Remarks that a reader of the results should see.
        data: The data sets that were read.
    """

    results: pd.DataFrame = dataclasses.field(default_factory=pd.DataFrame)
    extra: dict[str, pd.DataFrame] = dataclasses.field(default_factory=dict)
    arrays: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)
    facts: dict[str, Any] = dataclasses.field(default_factory=dict)
    notes: list[str] = dataclasses.field(default_factory=list)
    data: list[DataRecord] = dataclasses.field(default_factory=list)

    @property
    def synthetic(self) -> bool:
        """Whether any of the data was generated."""
        return any(record.synthetic for record in self.data)

    @staticmethod
    def concat(parts: Iterable[Tables]) -> Tables:
        """Tables of one name stacked; of arrays and facts with one name, the last."""
        parts = list(parts)
        names = dict.fromkeys(name for part in parts for name in part.extra)
        return Tables(
            _stack([part.results for part in parts]),
            {name: _stack([p.extra[name] for p in parts if name in p.extra]) for name in names},
            {name: array for part in parts for name, array in part.arrays.items()},
            {name: fact for part in parts for name, fact in part.facts.items()},
            list(dict.fromkeys(note for part in parts for note in part.notes)),
            list(dict.fromkeys(record for part in parts for record in part.data)),
        )

    def save(self, path: Path) -> None:
        """Write one .npz file, without pickles, from which every number comes back exactly."""
        arrays = list(self.arrays.values())
        header = {
            "version": FORMAT_VERSION,
            "results": _columns(self.results, arrays),
            "extra": {name: _columns(frame, arrays) for name, frame in self.extra.items()},
            "arrays": list(self.arrays),
            "facts": self.facts,
            "notes": self.notes,
            "data": self.data,
        }
        text = json.dumps(header, default=lambda value: value.tolist())
        with atomic_file(path) as draft:
            np.savez(draft, *arrays, header=np.frombuffer(text.encode(), np.uint8))

    @staticmethod
    def load(path: Path) -> Tables:
        """Read what `save` wrote."""
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                header = json.loads(stored["header"].tobytes())
                if header["version"] in (1, FORMAT_VERSION):
                    return Tables(
                        _frame(header["results"], stored),
                        {name: _frame(frame, stored) for name, frame in header["extra"].items()},
                        {name: stored[f"arr_{i}"] for i, name in enumerate(header["arrays"])},
                        header["facts"],
                        header["notes"],
                        [DataRecord(*record) for record in header["data"]],
                    )
        except (zipfile.BadZipFile, EOFError, KeyError, ValueError) as error:
            raise InputError(f"{path} is damaged: delete it, and that step runs again") from error
        raise InputError(f"{path} was written by a newer sigjax")


def _stack(frames: list[pd.DataFrame]) -> pd.DataFrame:
    filled = [frame for frame in frames if len(frame)] or frames[:1]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame()


def _columns(frame: pd.DataFrame, arrays: list[np.ndarray]) -> list[tuple[Any, str | None, Any]]:
    """Each column's name, type and values. JSON is slow, so what can is appended to `arrays`."""
    columns = []
    for name, column in frame.items():
        dtype = str(column.dtype) if column.dtype.kind in "biuf" else None
        values: Any = {"array": f"arr_{len(arrays)}"}
        if dtype and isinstance(column.dtype, np.dtype):
            arrays.append(column.to_numpy())
        elif pd.api.types.infer_dtype(cells := np.asarray(column), skipna=False) == "string":
            codes, words = pd.factorize(cells)
            arrays.append(codes.astype(np.min_scalar_type(len(words))))
            values["words"] = words
        else:
            values = column.to_numpy(object, na_value=None)
        columns.append((name, dtype, values))
    return columns


def _frame(columns: list[list[Any]], stored: Mapping[str, np.ndarray]) -> pd.DataFrame:
    def column(dtype: str | None, values: Any) -> ArrayLike:
        if isinstance(values, list):
            return pd.Series(values, dtype=dtype)
        array = stored[values["array"]]
        return pd.Index(values["words"]).take(array) if "words" in values else array

    return pd.DataFrame({name: column(dtype, values) for name, dtype, values in columns})
