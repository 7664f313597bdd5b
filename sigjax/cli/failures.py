"""How a command or an experiment ends when it cannot go on: with one line, and a status."""

import os
import sys
import warnings
from collections.abc import Callable

from sigjax.errors import InputError
from sigjax.text import printable

FAILED = 2  # 0 and 1 are verify's "accepted" and "rejected"
INTERRUPTED = 130


def exit_status(work: Callable[[], int], if_failed: str, if_interrupted: str) -> int:
    """What `work` returns. The cause of a failure is printed after the words `if_failed`."""
    try:
        with warnings.catch_warnings():
            # Pillow warns about a bad file just before our own line refuses it.
            warnings.filterwarnings("ignore", module=r"PIL\.")
            # A kernel that a full disk or a kill kept out of the cache is compiled again.
            warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation")
            status = work()
            sys.stdout.flush()
            return status
    except KeyboardInterrupt:
        print(if_interrupted, file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:  # as with `| head`; keep Python's last flush from failing too
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError) as error:
        print(if_failed, _one_line(error), file=sys.stderr)
    return FAILED


def _one_line(error: Exception) -> str:
    text = str(error)
    if isinstance(error, OSError) and error.filename and error.strerror:
        text = f"{error.filename}: {error.strerror}"
    return printable(" ".join(text.splitlines()))
