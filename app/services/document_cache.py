"""Parsed documents kept in memory, without ever serving a deleted one.

An entry may be used for `LEASE` seconds from the moment before the database last confirmed it, and
a deletion waits out one lease before it answers. So once DELETE has answered, no replica serves the
document, and a busy rule costs a few queries a second instead of one per decision.
"""

import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from anyio import to_thread
from cachetools import LRUCache

from app.storage import documents
from app.storage.database import Database

Value = TypeVar("Value")

LEASE = 0.25
MOST_ENTRIES = 256


class _Entry(NamedTuple):
    value: Any
    expires: float


class DocumentCache:
    """Used from the event loop alone, so it needs no lock."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._entries: LRUCache[tuple[str, str, str], _Entry] = LRUCache(MOST_ENTRIES)

    async def get(self, owner: str, kind: str, id_: str, build: Callable[[bytes], Value]) -> Value:
        """The result of `build` on the document's JSON. Use the same `build` for one kind."""
        key = (owner, kind, id_)
        entry = self._entries.get(key)
        if entry is None or time.monotonic() >= entry.expires:
            try:
                entry = await to_thread.run_sync(self._renew, key, entry, build)
            finally:
                self._entries.pop(key, None)
            self._entries[key] = entry
        value: Value = entry.value
        return value

    def forget(self, owner: str, kind: str, id_: str) -> None:
        self._entries.pop((owner, kind, id_), None)

    def _renew(
        self, key: tuple[str, str, str], entry: _Entry | None, build: Callable[[bytes], Any]
    ) -> _Entry:
        owner, kind, id_ = key
        expires = time.monotonic() + LEASE
        with self._database.transaction() as connection:
            if entry is not None:
                documents.repository(kind).get(connection, owner, id_)
                return _Entry(entry.value, expires)
            body = documents.body(connection, owner, kind, id_)
        return _Entry(build(body), expires)
