"""A gallery's SQLite file. Its transactions carry it through a kill, or two writers at once."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from sigjax.errors import InputError

FILE, VERSION = "gallery.sqlite", 1
APPLICATION = int.from_bytes(b"sigj")
PATIENCE, _NAP = 300, 0.2  # seconds to wait for another process, in all and at a time
_SUMMARIES_AT_ONCE = 512
_SCHEMA = (
    "CREATE TABLE gallery (holds TEXT NOT NULL)",
    "CREATE TABLE signatures (name TEXT, place INTEGER, data BLOB, PRIMARY KEY (name, place))",
    # These two can be made again from the signatures. Summaries lie apart, for a quick scan.
    "CREATE TABLE summaries (name TEXT PRIMARY KEY, space TEXT, data BLOB)",
    "CREATE TABLE templates (name TEXT PRIMARY KEY, space TEXT, data BLOB)",
    f"PRAGMA application_id = {APPLICATION}",
    f"PRAGMA user_version = {VERSION}",
)


class Transaction:
    """The queries of one atomic visit to the file."""

    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        self._sql, self._folder = connection.execute, folder

    def require(self, takes: str) -> None:
        """Refuse a verifier of another feature space. The first enrolment settles which."""
        row = self._sql("SELECT holds FROM gallery").fetchone()
        if row is None:
            self._sql("INSERT INTO gallery VALUES (?)", (takes,))
        elif row[0] != takes:
            raise InputError(f"{self._folder} holds {row[0]}, and this verifier takes {takes}")

    def people(self) -> dict[str, int]:
        return dict(self._sql("SELECT name, count(*) FROM signatures GROUP BY name ORDER BY name"))

    def signatures(self, name: str, known: bool = False) -> list[bytes]:
        rows = self._sql("SELECT data FROM signatures WHERE name = ? ORDER BY place", (name,))
        found = [data for (data,) in rows]
        if known and not found:
            raise InputError(f"{self._folder}: nobody called {name!r} is enrolled")
        return found

    def templates(self, name: str, space: str) -> bytes:
        query = "SELECT data FROM templates WHERE name = ? AND space = ?"
        if row := self._sql(query, (name, space)).fetchone():
            return row[0]
        self.signatures(name, known=True)
        raise InputError(f"{self._folder}: a different verifier is using it; try again")

    def summaries(self, space: str) -> Iterator[tuple[list[str], np.ndarray]]:
        """Names and their vectors, a part of the gallery at a time."""
        cursor = self._sql("SELECT name, data FROM summaries WHERE space = ?", (space,))
        while rows := cursor.fetchmany(_SUMMARIES_AT_ONCE):
            names, data = zip(*rows, strict=True)
            yield list(names), np.frombuffer(b"".join(data), "<f4").reshape(len(rows), -1)

    def described_otherwise(self, space: str) -> list[str]:
        return [n for (n,) in self._sql("SELECT name FROM summaries WHERE space != ?", (space,))]

    def space_of(self, name: str) -> str | None:
        """Of this person's templates; None for somebody who is not enrolled."""
        row = self._sql("SELECT space FROM summaries WHERE name = ?", (name,)).fetchone()
        return row and row[0]

    def put_signatures(self, name: str, signatures: Sequence[bytes]) -> None:
        self._sql("DELETE FROM signatures WHERE name = ?", (name,))
        for place, data in enumerate(signatures):
            self._sql("INSERT INTO signatures VALUES (?, ?, ?)", (name, place, data))

    def put_templates(self, name: str, space: str, summary: np.ndarray, templates: bytes) -> None:
        vector = summary.astype("<f4").tobytes()
        self._sql("REPLACE INTO summaries VALUES (?, ?, ?)", (name, space, vector))
        self._sql("REPLACE INTO templates VALUES (?, ?, ?)", (name, space, templates))

    def delete(self, name: str) -> None:
        self.signatures(name, known=True)
        for table in ("signatures", "summaries", "templates"):
            self._sql(f"DELETE FROM {table} WHERE name = ?", (name,))


class GalleryStore:
    """Opens the file for one transaction at a time, so threads and processes can share it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / FILE

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        with self._transaction("BEGIN", create=False) as transaction:
            yield transaction

    @contextmanager
    def writing(self, create: bool = False) -> Iterator[Transaction]:
        if create and not self.path.exists():
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.touch(mode=0o600)  # SQLite gives its journal the same mode
        with self._transaction("BEGIN IMMEDIATE", create) as transaction:
            yield transaction

    @contextmanager
    def _transaction(self, begin: str, create: bool) -> Iterator[Transaction]:
        missing = InputError(f"{self.folder}: no gallery here; enroll somebody first")
        if not self.path.is_file():
            raise missing
        try:
            # Closing without a commit rolls back.
            with closing(sqlite3.connect(self.path, _NAP, isolation_level=None)) as connection:
                connection.execute("PRAGMA secure_delete = ON")  # deleted people are overwritten
                connection.execute("PRAGMA trusted_schema = OFF")
                _patiently(connection, begin)
                if self._is_empty(connection):
                    if not create:
                        raise missing
                    for statement in _SCHEMA:
                        connection.execute(statement)
                yield Transaction(connection, self.folder)
                _patiently(connection, "COMMIT")
        except sqlite3.Error as error:
            raise InputError(f"{self.path}: {error}") from error

    def _is_empty(self, connection: sqlite3.Connection) -> bool:
        application, version, schema = (
            _patiently(connection, f"PRAGMA {name}").fetchone()[0]
            for name in ("application_id", "user_version", "schema_version")
        )
        if schema and application != APPLICATION:
            raise InputError(f"{self.path}: not a sigjax gallery")
        if version > VERSION:
            raise InputError(f"{self.path}: written by a newer sigjax (format {version}); upgrade")
        return not schema


def _patiently(connection: sqlite3.Connection, statement: str) -> sqlite3.Cursor:
    """Run a statement that takes a lock. SQLite's own waiting would not stop for Ctrl-C."""
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            return connection.execute(statement)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
