"""A text file in blocks of whole lines, whatever its line ends."""

import io
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from app.core.errors import InvalidInput
from app.core.text import quote
from app.tabular.files.encodings import previews

BLOCK = 2**21
LONGEST_LINE = 2**23


def blocks(path: Path, encoding: str) -> Iterator[str]:
    """Blocks of text, in which every line ends with a line feed."""
    advice = "Set `encoding` to the one it was saved in, such as utf-8, windows-1252 or utf-16."
    try:
        with path.open(encoding=encoding) as file:
            while text := file.read(BLOCK):
                if len(rest := file.readline(LONGEST_LINE)) == LONGEST_LINE:
                    raise InvalidInput(f"A line has more than {LONGEST_LINE:,} characters.")
                if "\0" in (text := text + rest):
                    raise InvalidInput(
                        f"The file has a NUL character, and text has none. {advice}",
                        encodings=previews(path),
                    )
                yield text.removeprefix("\ufeff") + ("" if text.endswith("\n") else "\n")
    except UnicodeDecodeError as error:
        near = quote(error.object[max(error.start - 30, 0) : error.end].decode(errors="replace"))
        detail = f"The file is not {encoding} text, at {near}. {advice}"
        raise InvalidInput(detail, encodings=previews(path)) from None
    except (LookupError, ValueError):
        raise InvalidInput(f"The file cannot be read as {quote(encoding)}. {advice}") from None


def split_lines(texts: Iterable[str]) -> Iterator[str]:
    return chain.from_iterable(io.StringIO(text, newline="\n") for text in texts)
