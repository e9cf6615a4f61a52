"""Logs as one JSON object a line. They carry ids, and never data or keys."""

import logging
import sys
import traceback
from datetime import UTC, datetime
from typing import Any

import orjson

_LEVELS = logging.getLevelNamesMapping()
_service = logging.getLogger("evenhand")


def event(name: str, *, level: str = "INFO", **fields: Any) -> None:
    """Log one of the service's own events.

    Written directly: a `LogRecord` for every request would cost as much as a decision does.
    """
    if _service.isEnabledFor(_LEVELS[level]):
        line = {"time": datetime.now(UTC), "level": level, "event": name, **fields}
        sys.stderr.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE).decode())


def describe(error: BaseException) -> dict[str, Any]:
    """An exception's type and frames. Its message is left out, since it may quote a row."""
    frames = traceback.extract_tb(error.__traceback__)
    return {
        "error": type(error).__name__,
        "traceback": [f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames],
    }


class _LibraryHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        fields = describe(error) if error else {}
        event(record.name, level=record.levelname, message=record.getMessage(), **fields)


def configure(level: str) -> None:
    """Log the service's events from `level` up, and the libraries' warnings."""
    _service.setLevel(level)
    handler = _LibraryHandler(logging.WARNING)
    logging.basicConfig(handlers=[handler], force=True)
    # The queue engine adds a handler of its own unless it finds one.
    engine = logging.getLogger("dbos")
    engine.handlers, engine.propagate = [handler], False
