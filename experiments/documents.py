"""python -m experiments.documents --flagfile=documents"""

from sigjax.cli.experiment import Experiment
from sigjax.studies.configs.documents import DocumentsConfig

main = Experiment(
    "documents",
    DocumentsConfig,
    study="sigjax.studies.documents:documents",
    report="sigjax.reports.documents:report",
).main

if __name__ == "__main__":
    raise SystemExit(main())
