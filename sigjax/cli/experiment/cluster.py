"""The flags that make an experiment one of several processes, and joining the others."""

import dataclasses
import os
import re

from sigjax.errors import InputError
from sigjax.studies.configs.base import Rule, Setting

_EXIT_PATIENCE = 30  # seconds that a process which fails alone waits, before it ends the others

_HELP = {
    "distributed": "Be one of the processes of a TPU slice, Slurm or Open MPI, which JAX detects. "
    "On a cloud machine it asks the metadata service.",
    "coordinator": "HOST:PORT on which process 0 listens, for processes started by hand.",
    "processes": "With --coordinator: how many processes there are.",
    "process": "With --coordinator: the number of this one, from 0.",
}
SETTINGS = (
    Setting("distributed", False, Rule(_HELP["distributed"]), bool, False),
    Setting("coordinator", None, Rule(_HELP["coordinator"]), str, False),
    Setting("processes", None, Rule(_HELP["processes"], minimum=1), int, False),
    Setting("process", None, Rule(_HELP["process"], minimum=0), int, False),
)


@dataclasses.dataclass(frozen=True)
class Cluster:
    """Where a run is computed. That is no part of what it is, so it may resume elsewhere."""

    distributed: bool = False
    coordinator: str | None = None
    processes: int | None = None
    process: int | None = None

    def __post_init__(self) -> None:
        if self.coordinator is None or self.processes is None or self.process is None:
            if (self.coordinator, self.processes, self.process) != (None, None, None):
                raise InputError("--coordinator, --processes and --process go together")
            return
        address = re.fullmatch(r"[\w.:\[\]-]+:(\d{1,5})", self.coordinator)
        if not address or not 0 < int(address[1]) < 2**16:
            raise InputError(f"--coordinator must be HOST:PORT, not {self.coordinator!r}")
        if self.process >= self.processes:
            raise InputError(f"--process counts from 0, so it must be below {self.processes}")

    @property
    def wanted(self) -> bool:
        return self.distributed or self.coordinator is not None

    def join(self) -> None:
        """Start `jax.distributed`, if a flag asked for it. This must precede any computation."""
        if not self.wanted:
            return
        import jax

        # That service takes over SIGTERM, and a killed run would go on.
        jax.config.update("jax_enable_preemption_service", False)
        try:
            if self.coordinator is None:
                jax.distributed.initialize(shutdown_timeout_seconds=_EXIT_PATIENCE)
                return
            jax.distributed.initialize(
                self.coordinator,
                self.processes,
                self.process,
                cluster_detection_method="deactivate",
                # Left alone, JAX listens on every interface, even for a loopback coordinator.
                coordinator_bind_address=os.environ.get(
                    "JAX_COORDINATOR_BIND_ADDRESS", self.coordinator
                ),
                shutdown_timeout_seconds=_EXIT_PATIENCE,
            )
        except ValueError as error:
            raise InputError(
                f"found no cluster ({error}): give --coordinator, --processes and --process"
            ) from error
