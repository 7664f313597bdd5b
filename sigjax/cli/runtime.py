"""Process-wide settings, which only an entry point may change."""

import contextlib
import logging
import os
import sys

from sigjax.storage import cache_folder


def prepare_runtime(keep_kernels: bool = True) -> None:
    """Keep compiled kernels between runs, and quieten Orbax. This does not import JAX.

    The user's own JAX_COMPILATION_CACHE_DIR and related variables are left as they are.
    """
    settings: dict[str, str | int] = {
        "jax_persistent_cache_min_compile_time_secs": 0,  # else compiles under 1 s are skipped
    }
    # The cache holds machine code, so it is private. Without a writable home, there is none.
    with contextlib.suppress(OSError):
        if keep_kernels:
            settings["jax_compilation_cache_dir"] = str(cache_folder("jax"))
    for name, value in settings.items():
        if name.upper() in os.environ:
            continue
        if jax := sys.modules.get("jax"):
            jax.config.update(name, value)
        else:
            os.environ[name.upper()] = str(value)
    logging.getLogger("absl").setLevel(logging.CRITICAL)  # what Orbax logs, it also raises
