"""The process in which a client makes extracts of its own files, with the service's reader.

It answers each pickled (path, options, names) on its standard input with a pickled extract, an
OSError or the record of an error, and ends when that input does.
"""

import pickle
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import orjson

from app.core.errors import EvenhandError
from app.tabular.files.extract import write_extract
from app.tabular.files.reading import Options


@dataclass
class _Limits:
    """Only what keeps a damaged file from filling the memory. The service applies its own."""

    max_file_bytes: int = 2**40
    max_decompressed_bytes: int = 2**36
    max_rows: int = 2**31
    max_columns: int = 2**16


def _options(given: dict[str, object]) -> Options:
    if not given:
        return Options()
    # Most files need no option, and are read sooner without Pydantic.
    from app.schemas.datasets import ReadOptions
    from app.schemas.parsing import parse

    return Options(**parse(ReadOptions, orjson.dumps(given)).model_dump())


def _answer(path: str, options: dict[str, object], names: list[str]) -> object:
    try:
        return write_extract(Path(path), _options(options), names, _Limits())
    except EvenhandError as error:
        return error.record()
    except OSError as error:
        return error


if __name__ == "__main__":
    with suppress(EOFError):
        while True:
            pickle.dump(_answer(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.buffer.flush()
