"""A text file in blocks of whole lines, whatever its line ends."""

import codecs
from collections.abc import Iterator
from pathlib import Path

from app.core.errors import InvalidInput
from app.core.text import quote

BLOCK = 2**21
LONGEST_LINE = 2**23

_NOT_CHARACTER_SETS = {"idna", "punycode", "unicode-escape", "raw-unicode-escape", "undefined"}
_ADVICE = (
    "Set `encoding` to the one it was saved in, such as windows-1252 or utf-16, "
    "or save it as UTF-8."
)


def check_encoding(encoding: str) -> None:
    try:
        known = codecs.lookup(encoding).name not in _NOT_CHARACTER_SETS and "a".encode(encoding)
    except (LookupError, ValueError):
        known = False
    if not known:
        raise InvalidInput(
            f"`encoding` is {quote(encoding)}, which is not a known encoding. "
            "Examples are utf-8, windows-1252 and utf-16."
        )


def blocks(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """Each block's first line number and its text, in which every line ends with a line feed."""
    _check_byte_order_mark(path, encoding)
    line = 1
    try:
        # Bytes that cannot be decoded become surrogates, so that the error can name their line.
        with path.open(encoding=encoding, errors="surrogateescape") as file:
            while text := file.read(BLOCK):
                rest = file.readline(LONGEST_LINE)
                if len(rest) == LONGEST_LINE:
                    line += text.count("\n")
                    raise InvalidInput(f"Line {line} has more than {LONGEST_LINE:,} characters.")
                text = (text + rest).removeprefix("\ufeff").removesuffix("\n") + "\n"
                _check_text(text, line, encoding)
                yield line, text
                line += text.count("\n")
    except UnicodeError:
        raise InvalidInput(f"The file is not {encoding} text. {_ADVICE}") from None


def _check_byte_order_mark(path: Path, encoding: str) -> None:
    """A one-byte encoding reads any file without an error, and would garble every accent."""
    with path.open("rb") as file:
        marked = file.read(3) == codecs.BOM_UTF8
    if marked and not codecs.lookup(encoding).name.startswith("utf-8"):
        raise InvalidInput(
            f"`encoding` is {quote(encoding)}, but the file begins with the mark of UTF-8. "
            "Leave `encoding` out."
        )


def _check_text(text: str, first_line: int, encoding: str) -> None:
    try:
        text.encode()
        position, found = text.find("\0"), "a NUL character"
    except UnicodeEncodeError as error:
        position, found = error.start, f"the byte 0x{ord(text[error.start]) & 0xFF:02X}"
    if position >= 0:
        line = first_line + text.count("\n", 0, position)
        stray = " If that is its encoding, remove the character." if "NUL" in found else ""
        raise InvalidInput(
            f"The file is not {encoding} text: line {line} has {found}. {_ADVICE}{stray}"
        )
