"""Reading flagfiles as people type them.

absl's own reader takes a byte order mark, an indented comment or a missing dash for a positional
argument, and keeps quotes and trailing comments in the value.
"""

import os
import re
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from typing import NamedTuple

from sigjax.errors import InputError

MAX_BYTES = 1_000_000
_FLAG = re.compile(r"--?(?P<name>\w[\w-]*)(?:\s*=|(?=\s|$))(?P<rest>.*)")
_QUOTED = re.compile(r"""(?:"((?:[^"]|"{2})*)"|'([^']*)'|\u201c(.*)\u201d)(?:\s+#.*)?""")


class Argument(NamedTuple):
    """A flag, its value if one was given, and where it stood, as the start of a message."""

    name: str
    value: str | None
    origin: str = ""


def shipped_flagfiles() -> dict[str, Path]:
    """The flagfiles that come with the package, by their name without the suffix."""
    folder = Path(str(resources.files("experiments"))) / "flags"
    return {path.stem: path for path in sorted(folder.glob("*.flags"))}


def read_flagfile(name: str, within: tuple[Path, ...] = ()) -> Iterator[Argument]:
    """The flags of a file, and of the flagfiles that it names, in order."""
    path = _locate(name, within[-1].parent if within else Path())
    if path.resolve() in within:
        raise InputError(f"{path}: this flagfile includes itself")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: a flagfile may have at most {MAX_BYTES:,} bytes")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        number = error.object[: error.start].count(b"\n") + 1
        raise InputError(f"{path}, line {number}: not UTF-8 text: save it as UTF-8") from error
    lines = dict(enumerate(map(str.strip, text.split("\n")), 1))
    lines = {n: line for n, line in lines.items() if line and not line.startswith(("#", "//"))}
    if not lines:
        raise InputError(f"{path}: this flagfile has no flags")
    for number, line in lines.items():
        argument = _parse_line(line, f"{path}, line {number}: ")
        if argument.name == "flagfile":
            yield from read_flagfile(argument.value or "", (*within, path.resolve()))
        else:
            yield argument


def flag_line(name: str, value: str) -> str:
    """The line from which `read_flagfile` gets this value back."""
    if re.search(r"""(^|\s)#|\s--\w|^[\s"']|\s$""", value):
        value = '"{}"'.format(value.replace('"', '""'))
    return f"--{name}={value}"


def _locate(name: str, beside: Path) -> Path:
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path.expanduser raises on "~nobody")
    for candidate in (path, beside / path):
        if candidate.exists() and not candidate.is_dir():
            return candidate
    shipped = shipped_flagfiles()
    if path.stem in shipped and path.parent in (Path(), Path("experiments/flags")):
        return shipped[path.stem]
    raise InputError(f"{name!r}: no such flagfile (--help lists those that come with sigjax)")


def _parse_line(line: str, origin: str) -> Argument:
    flag = _FLAG.fullmatch(line)
    if not flag or "\0" in line:
        raise InputError(f"{origin}expected --name=value, not {line[:60]!r}")
    name, rest = flag["name"], flag["rest"]
    if quoted := _QUOTED.fullmatch(rest.strip()):
        return Argument(name, quoted[quoted.lastindex or 1].replace('""', '"'), origin)
    value = re.sub(r"\s#+(\s.*)?$", "", rest).strip()
    if re.search(r"\s#", value):
        raise InputError(
            f"{origin}put a space after # to start a comment, or quotes round a value that holds #"
        )
    if value.startswith(('"', "'")) and value.count(value[0]) % 2:
        raise InputError(f"{origin}a quote is not closed")
    if re.search(r"\s--\w|\s\\$", value):
        raise InputError(f"{origin}write one flag a line, and nothing after it")
    assigned = "=" in line[: flag.start("rest")]
    return Argument(name, value if value or assigned else None, origin)
