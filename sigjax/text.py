"""Users' text, such as the name of a file or a writer, on its way to a terminal."""

import sys


def printable(text: str) -> str:
    """One line, in which whatever would steer or break a terminal is written as an escape."""
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)
