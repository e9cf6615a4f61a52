"""A text file in blocks of whole lines, whatever its line ends."""

import codecs
import io
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from app.core.errors import InvalidInput
from app.core.text import quote

BLOCK = 2**21
LONGEST_LINE = 2**23

_NOT_CHARACTER_SETS = {"idna", "punycode", "unicode-escape", "raw-unicode-escape", "undefined"}


def blocks(path: Path, encoding: str) -> Iterator[str]:
    """Blocks of text, in which every line ends with a line feed."""
    line, advice = 1, "Set `encoding` to the one it was saved in, such as windows-1252 or utf-16."
    try:
        codec = codecs.lookup(encoding).name
        if codec in _NOT_CHARACTER_SETS:
            raise LookupError
        # A one-byte encoding reads any file without an error, and would garble every accent.
        with path.open("rb") as raw:
            if raw.read(3) == codecs.BOM_UTF8 and "utf-8" not in codec:
                raise InvalidInput("The file begins with the mark of UTF-8. Leave `encoding` out.")
        # Bytes that cannot be decoded become surrogates, so that the error can name their line.
        with path.open(encoding=encoding, errors="surrogateescape") as file:
            while text := file.read(BLOCK):
                if len(rest := file.readline(LONGEST_LINE)) == LONGEST_LINE:
                    line += text.count("\n")
                    raise InvalidInput(f"Line {line} has more than {LONGEST_LINE:,} characters.")
                text = (text + rest).removeprefix("\ufeff").removesuffix("\n") + "\n"
                if fault := _first_fault(text):
                    line += text.count("\n", 0, fault[0])
                    detail = f"The file is not {encoding} text: line {line} has {fault[1]}."
                    raise InvalidInput(f"{detail} {advice}")
                yield text
                line += text.count("\n")
    except UnicodeError:
        raise InvalidInput(f"The file is not {encoding} text. {advice}") from None
    except (LookupError, ValueError):
        detail = f"`encoding` is {quote(encoding)}, which is not a known encoding."
        raise InvalidInput(f"{detail} Examples are utf-8, windows-1252 and utf-16.") from None


def split_lines(texts: Iterable[str]) -> Iterator[str]:
    return chain.from_iterable(io.StringIO(text, newline="\n") for text in texts)


def _first_fault(text: str) -> tuple[int, str] | None:
    try:
        if not text.isascii():
            text.encode()
    except UnicodeEncodeError as error:
        return error.start, f"the byte 0x{ord(text[error.start]) & 0xFF:02X}"
    return (text.index("\0"), "a NUL character") if "\0" in text else None
