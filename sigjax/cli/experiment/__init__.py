"""Runs any experiment from the command line: flags in, a folder of results out."""

from __future__ import annotations

import contextlib
import dataclasses
import pkgutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sigjax.cli.experiment.flags import help_text, parse_flags, paths_as_given
from sigjax.cli.failures import FAILED, exit_status
from sigjax.cli.runtime import prepare_runtime
from sigjax.errors import InputError
from sigjax.storage import atomic_file
from sigjax.studies.configs.base import DOCUMENTS, Config

if TYPE_CHECKING:
    from sigjax.studies.run import Run
    from sigjax.studies.tables import Tables


@dataclasses.dataclass(frozen=True)
class Experiment:
    """An entry point. `study` and `report` are "module:function", so that --help loads neither."""

    name: str
    config_type: type[Config]
    study: str
    report: str

    def main(self, argv: Sequence[str] | None = None) -> int:
        """Run with these arguments, or the process's own, and return the exit code."""
        arguments = sys.argv[1:] if argv is None else argv
        interrupted = "Interrupted. The same command resumes the run."
        return exit_status(lambda: self._main(arguments), "error:", interrupted)

    def _main(self, arguments: Sequence[str]) -> int:
        if {"-h", "-help", "--help", "--helpshort", "--helpfull"} & set(arguments):
            print(help_text(self.name, self.config_type))
            return 0
        config, output_dir, cluster = parse_flags(self.config_type, arguments)
        given = paths_as_given(self.config_type, arguments)
        if not cluster.wanted:  # in a cluster, the others must hear of it
            _require_paths(config)
        # Only process 0 fills the cache, and GPUs that compile together wait for one that did not.
        prepare_runtime(keep_kernels=not cluster.wanted)
        cluster.join()
        from sigjax.cli.experiment.common_folder import CommonFolder
        from sigjax.kernels import processes

        folder = CommonFolder(self.name, config, output_dir)
        try:
            with folder.opened():
                from sigjax.studies.run import Run  # imports pandas, which a refusal does not need

                run = Run(console=not processes.number(), claim=folder.claim)
                with contextlib.closing(run):
                    tables = run.finish(pkgutil.resolve_name(self.study)(config, run))
                    folder.finish(lambda: self._write(tables, run, folder.record, given))
        except processes.CommonError:
            if processes.number():
                return FAILED  # process 0 says why
            raise
        return 0

    def _write(
        self, tables: Tables, run: Run, record: dict[str, Any], paths: dict[str, str]
    ) -> None:
        from sigjax.reports.terminal import print_report, say

        path = Path(str(run.folder))
        with run.working("Writing the report"):
            _write_tables(tables, path)
            report = pkgutil.resolve_name(self.report)(tables)
            # People share the report, and an absolute path would tell where their files are.
            report.save(path, record | {"settings": record["settings"] | paths})
        print_report(report)
        say(f"Report: {path / 'report.html'}")


def _require_paths(config: Config) -> None:
    """Refuse a mistyped path before the seconds of imports, and before other data is read."""
    for flag in config.settings():
        if flag.rule.path:
            value = getattr(config, flag.name)
            for path in value if flag.many else [value]:
                if path and not (
                    path.startswith("synthetic:") or Path(path.removeprefix(DOCUMENTS)).exists()
                ):
                    raise InputError(f"--{flag.name}: {path}: no such file or folder")


def _write_tables(tables: Tables, folder: Path) -> None:
    import numpy as np

    from sigjax.reports.spreadsheet import write_csv

    for name, frame in tables.extra.items():
        write_csv(frame, folder / ("scores.csv" if name == "scores" else f"tables/{name}.csv"))
    if tables.arrays:
        with atomic_file(folder / "arrays.npz") as draft:
            np.savez(draft, **tables.arrays)  # type: ignore[arg-type]
    results = tables.results
    if tables.synthetic and "synthetic" not in results:
        results = results.assign(synthetic=True)
    write_csv(results, folder / "results.csv")
