"""Logs as one JSON object a line. They carry ids, and never data or keys."""

import logging
import sys
import threading
import traceback
import warnings
from datetime import UTC, datetime
from typing import Any

import orjson

_LEVELS = logging.getLevelNamesMapping()
_service = logging.getLogger("evenhand")


def event(name: str, *, level: str = "INFO", **fields: Any) -> None:
    """Log one of the service's own events.

    The line is written directly, because a `LogRecord` for every request costs as much as a
    decision does.
    """
    if _service.isEnabledFor(_LEVELS[level]):
        line = {"time": datetime.now(UTC), "level": level, "event": name, **fields}
        sys.stderr.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE).decode())


def describe(error: BaseException | None) -> dict[str, Any]:
    """An exception's type and frames. Its message is left out, since it may quote a row."""
    if error is None:
        return {}
    frames = traceback.extract_tb(error.__traceback__)
    return {
        "error": type(error).__name__,
        "traceback": [f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames],
    }


class _LibraryHandler(logging.Handler):
    """Logs where a library's message came from, in place of its text.

    Libraries write exception messages, SQL and values into that text. The web server is the
    exception: it says why it cannot listen, and it quotes nothing from a request.
    """

    def emit(self, record: logging.LogRecord) -> None:
        fields: dict[str, Any] = {"source": f"{record.pathname}:{record.lineno}"}
        if record.name.startswith("uvicorn"):
            fields["message"] = record.getMessage()
        if record.exc_info:
            fields |= describe(record.exc_info[1])
        elif handled := sys.exception():
            fields["error"] = type(handled).__name__
        event(record.name, level=record.levelname, **fields)


def _log_warning(
    message: object,
    category: type[Warning],
    filename: str,
    lineno: int,
    file: object = None,
    line: object = None,
) -> None:
    event("warning", level="WARNING", error=category.__name__, source=f"{filename}:{lineno}")


def _log_thread_crash(crash: threading.ExceptHookArgs) -> None:
    event("thread_crashed", level="ERROR", **describe(crash.exc_value))


def configure(level: str) -> None:
    """Log the service's events from `level` up, and the libraries' warnings."""
    _service.setLevel(level)
    handler = _LibraryHandler(logging.WARNING)
    logging.basicConfig(handlers=[handler], force=True)
    # DBOS adds a handler of its own unless it finds one.
    dbos = logging.getLogger("dbos")
    dbos.handlers, dbos.propagate = [handler], False
    warnings.showwarning = _log_warning
    threading.excepthook = _log_thread_crash
