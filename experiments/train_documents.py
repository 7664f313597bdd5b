"""python -m experiments.train_documents --flagfile=train_documents"""

from sigjax.cli.experiment import Experiment
from sigjax.studies.configs.documents import TrainDocumentsConfig

main = Experiment(
    "train_documents",
    TrainDocumentsConfig,
    study="sigjax.studies.train_documents:train_documents",
    report="sigjax.reports.train_documents:report",
).main

if __name__ == "__main__":
    raise SystemExit(main())
