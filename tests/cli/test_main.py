import subprocess
import sys

import pytest

from sigjax.cli import audit
from sigjax.cli.main import COMMANDS, main


def test_help_imports_nothing_heavy():
    script = f"""
import sys
from sigjax.cli.main import main
assert main(["--help"]) == 0 and "numpy" not in sys.modules
assert all(main([command, "--help"]) == 0 for command in {list(COMMANDS)})
assert not {{"jax", "pandas", "scipy", "matplotlib"}} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert all(f"usage: sigjax {command}" in done.stdout for command in COMMANDS)


@pytest.mark.parametrize("words", [["nope"], ["audit"], ["audit", "a", "b"], ["audit", "no\nsuch"]])
def test_bad_input_is_one_line_and_status_2(capsys, words):
    assert main(words) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_a_name_in_an_error_cannot_steer_the_terminal(capsys):
    assert main(["audit", "a\x1b[2Jb"]) == 2
    assert r"a\x1b[2Jb" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("error", "status"), [(OSError(28, "Full"), 2), (KeyError(), 2), (KeyboardInterrupt(), 130)]
)
def test_a_failure_never_reads_as_a_rejection(monkeypatch, error, status):
    def fail(arguments):
        raise error

    monkeypatch.setattr(audit, "run", fail)
    assert main(["audit", "a"]) == status
