"""Feature vectors kept on disk by image content, one SQLite file an extractor.

SQLite's transactions are what makes a kill, a full disk or a second process harmless.
"""

import hashlib
import logging
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing

import numpy as np

from sigjax.storage import cache_folder

_FORMAT = 3  # raised too when `read_image` gives other pixels for the same file
_log = logging.getLogger(__name__)


class FeatureCache:
    """The vectors of one extractor. If the file cannot be used, it warns once and holds nothing."""

    def __init__(self, name: str) -> None:
        self._file_name = f"{hashlib.sha256(name.encode()).hexdigest()[:24]}.v{_FORMAT}.sqlite"
        self._usable = True

    def get(self, keys: Sequence[str]) -> dict[str, np.ndarray]:
        """The vectors that it has, out of at most a few hundred asked for."""
        query = f"SELECT key, vector FROM vectors WHERE key IN ({','.join('?' * len(keys))})"
        return {key: np.frombuffer(blob, "<f4") for key, blob in self._run(query, [keys])}

    def put(self, keys: Sequence[str], vectors: np.ndarray) -> None:
        blobs = (vector.astype("<f4").tobytes() for vector in vectors)
        self._run("INSERT OR REPLACE INTO vectors VALUES (?, ?)", zip(keys, blobs, strict=True))

    def clear(self) -> None:
        self._run("DELETE FROM vectors", [()])

    def _run(self, statement: str, arguments: Iterable[Sequence]) -> list[tuple]:
        if not self._usable:
            return []
        try:
            path = cache_folder("features") / self._file_name
            with closing(sqlite3.connect(path, timeout=60)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS vectors (key PRIMARY KEY, vector)")
                return [row for values in arguments for row in database.execute(statement, values)]
        except (sqlite3.Error, OSError) as error:
            _log.warning("Going on without the feature cache %s: %s", self._file_name, error)
            self._usable = False
            return []
