"""The `sigjax` command.

A subcommand is the module of its name in this package, with `add_arguments(parser)` and
`run(arguments)`, which returns the exit status. Only the chosen one is imported.
"""

import argparse
import importlib
import sys
import traceback
from collections.abc import Sequence
from typing import NoReturn

import sigjax
from sigjax.cli.failures import FAILED, exit_status
from sigjax.errors import InputError

COMMANDS = {
    "verify": "check the signatures on documents against a writer's references",
    "detect": "find the signatures on documents, and save their ink without the print",
    "enroll": "add a writer's references to a gallery",
    "identify": "find which enrolled writer a signature belongs to",
    "people": "list or delete the people in a gallery",
    "train": "fit a verifier to your own signatures",
    "extract": "turn a data set of images into features",
    "audit": "find copies, bad files and cues that give forgeries away in a data set",
    "fetch": "download the published SigNet features and weights",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand, and return the exit status."""
    words = list(sys.argv[1:] if argv is None else argv)

    def run() -> int:
        arguments = _parser(words[0] if words else "").parse_args(words or ["--help"])
        return arguments.run_command(arguments) or 0

    try:
        return exit_status(run, "sigjax: error:", "sigjax: interrupted")
    except SystemExit as stop:  # --help and --version, or rich on a closed pipe
        return FAILED if stop.code else 0
    except Exception:  # Python's own status for a crash is 1, which would read as a rejection
        traceback.print_exc()
        return FAILED


def _parser(chosen: str) -> argparse.ArgumentParser:
    parser = _Parser(prog="sigjax", description=sigjax.__doc__, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"sigjax {sigjax.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name,
            help=summary,
            allow_abbrev=False,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        if name == chosen:
            module = importlib.import_module(f"sigjax.cli.{name}")
            command.description = module.__doc__
            command.set_defaults(run_command=module.run)
            module.add_arguments(command)
    return parser


if __name__ == "__main__":
    sys.exit(main())
