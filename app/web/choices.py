"""What a form's lists offer: a file's columns and values, and what the caller has stored."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from pydantic import ValidationError

from app.catalog import job_kinds
from app.core.errors import InvalidInput, NotFound
from app.core.text import as_number, value_key
from app.reports import words
from app.schemas.common import Data
from app.services.context import Context
from app.services.data import Source
from app.services.datasets import describe_dataset
from app.storage.owned import JOBS, Row
from app.tabular.column import Column, holds_words
from app.tabular.dates import are_dates
from app.tabular.names import resolve
from app.web.sections import Start, collections, picks
from app.web.stored import Item

Options = dict[str, str]
"""Each value that can be chosen, with its words."""

MOST_OPTIONS = 500
"""With more values than this, people type the ones that they mean."""
_BIRTH = re.compile(r"birth|born|\bdob\b", re.IGNORECASE)


class Choices:
    def __init__(self, context: Context, question: str = "", start: Start | None = None) -> None:
        self._context, self._question, self._start = context, question, start or {}
        self._source: Source | None = None
        self._dataset_id: str | None = None
        self.id_column: str | None = None
        self.carry_columns: list[str] = []

    def with_data(self, data: dict[str, Any] | None) -> "Choices":
        """The choices among the columns of a request's `data`, if that still exists."""
        choices = Choices(self._context, self._question, self._start)
        with suppress(InvalidInput, ValidationError):
            choices._source = self._context.source(given := Data.model_validate(data))
            choices._dataset_id = given.dataset_id
        return choices

    def columns(self) -> Options | None:
        return self._source and {name: name for name in self._source.names}

    def values(self, columns: Iterable[str]) -> Options | None:
        """The different values of some columns, with "" for an empty cell. None if too many."""
        if self._source is None:
            return None
        found: dict[str, str] = {}
        for name in columns:
            with suppress(InvalidInput):
                column = self._load(name)
                if len(values := column.distinct(MOST_OPTIONS + 1)) > MOST_OPTIONS:
                    return None
                for value in sorted(values, key=_order):
                    found.setdefault(value_key(value), value)
        return {value: value or "(an empty cell)" for value in found.values()}

    def holds_words(self, name: str) -> bool:
        with suppress(InvalidInput):
            if self._source is not None:
                return holds_words(self._load(name))
        return False

    def dates(self) -> list[str]:
        """The columns that begin with dates, other than those of birth."""
        if self._dataset_id is None:
            return []
        rows = describe_dataset(self._context, self._dataset_id).preview
        return [
            name
            for name in self.columns() or ()
            if name != self.id_column
            and not _BIRTH.search(name)
            and are_dates([text for row in rows if (text := row.get(name))])
        ]

    def from_section(self, pick: str, answers: dict[str, Any]) -> dict[Any, str] | None:
        return picks()[pick](self._context, self._start, answers)

    def ids(self) -> Options | None:
        if self._source is None or self._source.rows > MOST_OPTIONS:
            return None
        with suppress(InvalidInput):
            ids, prefix = [str(row) for row in range(1, self._source.rows + 1)], "Row "
            if self.id_column is not None:
                ids, prefix = self._load(self.id_column).texts(), ""
            carried = {name: self._load(name).texts() for name in self.carry_columns}
            found = {
                id_: words.person(prefix + id_, {name: own[k] for name, own in carried.items()})
                for k, id_ in enumerate(ids)
            }
            return {id_: found[id_] for id_ in sorted(filter(None, found), key=_order)}
        return None

    def _load(self, name: str) -> Column:
        assert self._source is not None
        return self._source.load(resolve(name, self._source.names))

    def stored(self, sort: str, chosen: Sequence[str] = ()) -> Options:
        """The newest things of one sort, and those `chosen` however old they are."""
        repository, owner = collections()[sort].repository, self._context.owner
        keep = self._found_a_policy if repository is JOBS else None
        with self._context.database.transaction() as connection:
            rows = [*repository.page(connection, owner, cursor=None, limit=100, keep=keep)[0]]
            for id_ in chosen:
                with suppress(NotFound):
                    rows.append(repository.get(connection, owner, id_))
        return {row.id: _in_brief(collections()[sort].item(row)) for row in rows}

    def _found_a_policy(self, job: Row) -> bool:
        is_current = job.status == "succeeded" and job.continued_by is None
        return is_current and job_kinds()[job.kind].is_policy_for(self._question)


def _order(text: str) -> tuple[bool, float, str]:
    """Numbers by size, then other text, then the empty cell."""
    number = as_number(text)
    return not text, math.inf if math.isnan(number) else number, text.casefold()


def _in_brief(item: Item) -> str:
    stored = datetime.fromtimestamp(item.created_at, UTC)
    return f"{item.title} ({stored.day} {stored:%b %Y, %H:%M} UTC)"
