"""The settings of the benchmark."""

import dataclasses

from sigjax.studies.configs.base import Config, setting


@dataclasses.dataclass(frozen=True, kw_only=True)
class BenchmarkConfig(Config):
    """Time sigjax beside the fastest installed peer, and check that the answers agree."""

    dataset: str = setting(
        "", "Features for the numerical jobs. Without it, synthetic ones like GPDS's.", path=True
    )
    images: str = setting("", "Scans for the image jobs. Without it, synthetic ones.", path=True)
    jobs: tuple[str, ...] = setting((), "The jobs to run, by name. Without it, all of them.")
    pairs: tuple[int, ...] = setting(
        (),
        "Numbers of pairs for the scaling plot. Other jobs then run only if named.",
        minimum=100,
    )
    scale: float = setting(1.0, "The share of each job's usual size to run.", above=0)
    peers: str = setting(
        "fastest",
        "Which installed peers run.",
        choices=("fastest", "all", "none"),
    )
    patience: float = setting(
        300.0, "Seconds after which a peer is stopped, and its time is a lower bound.", above=0
    )
