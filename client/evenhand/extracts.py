"""Some columns of a file, read on this machine so that a shared service is sent no others.

The service's own reader does it, so a file means the same as when it is sent whole. It runs in a
process of its own, which keeps its libraries and their threads out of the caller's program.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import IO, cast

from evenhand.errors import EvenhandError
from evenhand.private import service_environment


class Reader:
    """It starts when it is first needed, and ends with the program."""

    def __init__(self, environment: dict[str, str]) -> None:
        self._environment = environment
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        atexit.register(self._stop)

    def extract(self, path: Path, options: dict[str, object], names: Collection[str]) -> bytes:
        with self._lock:
            try:
                answer = self._ask(str(path.absolute()), options, list(names))
            except (EOFError, OSError, pickle.UnpicklingError):
                self._stop()
                detail = f"The process that read {path} ended. It may have run out of memory."
                raise EvenhandError.of("internal-error", detail) from None
            except BaseException:
                self._stop()  # or its answer would be taken for the next file's
                raise
        if isinstance(answer, OSError):
            raise answer
        if isinstance(answer, dict):
            raise EvenhandError.of(**answer)
        return cast(bytes, answer)

    def _ask(self, *question: object) -> object:
        if self._process is None or self._process.poll() is not None:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "app.reader"],
                env=self._environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,
            )
        asked, answers = cast(IO[bytes], self._process.stdin), self._process.stdout
        pickle.dump(question, asked)
        asked.flush()
        return pickle.load(cast(IO[bytes], answers))

    def _stop(self) -> None:
        if self._process is not None:
            with self._process as process:
                self._process = None
                process.kill()


def reader() -> Reader | None:
    """This process's reader, or None where the client was installed alone."""
    return _reader_of(os.getpid())


@cache
def _reader_of(_process_id: int) -> Reader | None:
    environment = service_environment()
    return None if environment is None else Reader(environment)
