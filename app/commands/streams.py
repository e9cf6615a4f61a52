"""Printing to output whose encoding lacks some letters, as a file on Windows does."""

import codecs
import io
import sys

# Escaped, a minus sign would hide among the digits that follow it.
_PLAIN_SIGNS = str.maketrans({"−": "-", "–": "-", "“": '"', "”": '"', "…": "...", "∞": "inf"})


def escape_lacking_letters() -> None:
    codecs.register_error("evenhand", _escape)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="evenhand")


def _escape(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end].translate(_PLAIN_SIGNS)
    return lacking.encode("ascii", "backslashreplace").decode(), error.end
