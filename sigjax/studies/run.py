"""What a study needs from its surroundings: progress, remarks and a place for finished steps."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

import numpy as np
from rich import progress
from rich.console import Console

from sigjax.data.dataset import Dataset
from sigjax.studies.tables import DataRecord, Tables
from sigjax.text import printable

Item = TypeVar("Item")


class Run:
    """One run of a study. `Run()` is silent and writes nothing.

    Args:
        console: Whether to show progress, on standard error.
        claim: Given the data and any other fingerprint, returns the folder of this very run.
    """

    def __init__(
        self,
        console: bool = False,
        claim: Callable[[list[DataRecord], str], Path] | None = None,
    ) -> None:
        self.folder: Path | None = None
        self._claim = claim
        self._console = Console(stderr=True, quiet=not console, markup=False, highlight=False)
        self._bars: progress.Progress | None = None
        self._begun = False
        self._data: list[DataRecord] = []
        self._notes: list[str] = []
        self._vouched: set[str] = set()

    def vouch_for(self, feature_space: str) -> None:
        """Declare that equal images give equal features in this space, up to rounding."""
        self._vouched.add(feature_space)

    def begin(self, *datasets: Dataset, also: str = "") -> None:
        """Declare the input, once it has passed its checks. Nothing is written before this.

        `also` is a fingerprint of any other input that the results depend on, such as a model.
        """
        self._begun = True
        self._data = list(dict.fromkeys(_record(dataset, self._vouched) for dataset in datasets))
        if self._claim:
            self.folder = self._claim(self._data, also)
        for record in self._data:
            self.say(record.description)

    def steps(self, label: str, count: int, step: Callable[[int], Tables]) -> Tables:
        """Join `step(0)` to `step(count - 1)`, of which those that are on disk do not run again.

        A step's random draws must depend on its number alone, never on the steps before it.
        """
        if self.folder is None:
            return Tables.concat(map(step, self.track(range(count), label)))
        paths = [_step_path(self.folder, label, number) for number in range(count)]
        missing = [number for number, path in enumerate(paths) if not path.exists()]
        if len(missing) < count:
            self.say(f"{label}: resuming, {count - len(missing)} of {count} already finished")
        for number in self.track(missing, label, total=count, done=count - len(missing)):
            step(number).save(paths[number])
        # An unbroken run reads its steps back too, so a resumed one cannot differ from it.
        return Tables.concat(map(Tables.load, paths))

    def finished(self, label: str, number: int) -> Tables | None:
        """What an earlier start of this run left of one step."""
        path = self.folder and _step_path(self.folder, label, number)
        return Tables.load(path) if path and path.exists() else None

    def track(
        self, items: Iterable[Item], label: str, total: int | None = None, done: int = 0
    ) -> Iterator[Item]:
        """Yield the items under a progress bar, or into a log with a line for each tenth."""
        if total is None and isinstance(items, Sized):
            total = len(items)
        with self.working(label, total, done) as advance:
            for count, item in enumerate(items, done + 1):
                yield item
                advance(1)
                if total and not self._live and count * 10 // total > (count - 1) * 10 // total:
                    self.say(f"{label}: {count} of {total}")

    @contextmanager
    def working(
        self, label: str, total: int | None = None, done: int = 0
    ) -> Iterator[Callable[[int], None]]:
        """Show a passing bar during a block, which is given the function that advances it."""
        if not self._live:
            yield lambda _: None
            return
        bars = self._bars = self._bars or progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn("{task.completed:,.0f} of {task.total:,.0f}"),
            progress.TimeElapsedColumn(),
            console=self._console,
            transient=True,
            refresh_per_second=4,
        )
        bars.start()
        task = bars.add_task(printable(label), total=total, completed=done)
        try:
            yield lambda count: bars.advance(task, count)
        finally:
            bars.remove_task(task)
            if not bars.tasks:
                self.close()

    def say(self, text: str) -> None:
        """Show a line of progress."""
        self._console.print(printable(text), soft_wrap=True, emoji=False)

    def note(self, text: str) -> None:
        """Keep a remark for the report. Inside a step, use the notes of its `Tables` instead."""
        self._notes.append(text)

    def finish(self, tables: Tables) -> Tables:
        """The tables, with the record of the data and the remarks."""
        if not self._begun:
            self.begin()
        return Tables.concat([Tables(notes=self._notes, data=self._data), tables])

    def close(self) -> None:
        """Take any bars off the screen."""
        if self._bars:
            self._bars.stop()
            self._bars = None

    @property
    def _live(self) -> bool:
        console = self._console
        has_widgets = console.is_jupyter and find_spec("ipywidgets") is not None
        return not console.quiet and (console.is_interactive or has_widgets)


def _step_path(folder: Path, label: str, number: int) -> Path:
    stem = re.sub(r"\W+", "-", label.lower())
    return folder / "steps" / f"{stem}-{number}.npz"


def _record(dataset: Dataset, vouched: set[str]) -> DataRecord:
    digest = hashlib.sha256(dataset.feature_space.encode())
    for column in (dataset.writers, dataset.kinds, dataset.parts, dataset.digests):
        digest.update("\0".join(map(str, np.asarray(column).tolist())).encode(errors="replace"))
    labels = digest.hexdigest()[:32]
    if dataset.features is not None:
        digest.update(np.ascontiguousarray(dataset.features).data)
    exact, space = digest.hexdigest()[:32], dataset.feature_space
    fingerprint = labels if dataset.images is not None and space in vouched else exact
    return DataRecord(dataset.name, repr(dataset), space, dataset.synthetic, fingerprint, exact)
