"""A job that has ended, read back for a report, a table or its next steps."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import msgspec
import orjson
import polars as pl

from app.core.errors import Conflict
from app.schemas.records import ROWS_PER_PIECE
from app.services.context import Context
from app.storage import jobs
from app.storage.owned import JOBS, summary_of


class StoredResult(Mapping[str, Any]):
    """A result's JSON, of which a field is parsed only when it is read.

    As objects, a list of people takes ten times the memory of its JSON, so read it as a `frame`.
    """

    def __init__(self, text: bytes) -> None:
        self._texts = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
        self._parsed: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._parsed:
            self._parsed[name] = orjson.loads(memoryview(self._texts[name]))
        return self._parsed[name]

    def __contains__(self, name: object) -> bool:
        return name in self._texts

    def __iter__(self) -> Iterator[str]:
        return iter(self._texts)

    def __len__(self) -> int:
        return len(self._texts)

    def _items(self, name: str) -> list[msgspec.Raw]:
        return msgspec.json.decode(self._texts[name], type=list[msgspec.Raw])

    def count(self, name: str) -> int:
        return len(self._items(name))

    def frame(self, name: str) -> pl.DataFrame:
        """A list of objects that have the same fields. An empty one gives no columns."""
        items = self._items(name)
        runs = (items[k : k + ROWS_PER_PIECE] for k in range(0, len(items), ROWS_PER_PIECE))
        frames = [pl.read_json(msgspec.json.encode(run), infer_schema_length=None) for run in runs]
        return pl.concat(frames, how="vertical_relaxed") if frames else pl.DataFrame()


class Finished:
    """One of the caller's jobs. Its result may be long, and is read only when it is needed."""

    def __init__(self, context: Context, job_id: str) -> None:
        self.context = context
        with context.database.transaction() as connection:
            self._row = row = JOBS.get(connection, context.owner, job_id)
            self.body = jobs.request(connection, job_id)
        self.id: str = row.id
        self.kind: str = row.kind
        self.continued_by: str | None = row.continued_by
        self.name: str | None = summary_of(row).get("name")
        self.problem: dict[str, Any] = orjson.loads(row.error or b"{}")

    @property
    def finished_at(self) -> datetime:
        return datetime.fromtimestamp(self._row.finished_at, UTC)

    @cached_property
    def asked(self) -> dict[str, Any]:
        """The request as it was sent."""
        request: dict[str, Any] = orjson.loads(self.body)
        return request

    @cached_property
    def result(self) -> StoredResult:
        with self.context.database.transaction() as connection:
            if (status := JOBS.get(connection, self.context.owner, self.id).status) != "succeeded":
                raise Conflict(f"The job has no result: its status is {status}.", job_id=self.id)
            text = jobs.whole_result(connection, self.id)
        return StoredResult(text)
