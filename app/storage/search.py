"""Finding stored things by their text, in SQL.

The databases differ on case and cannot both look inside a summary's JSON, so each row keeps its
name and the rest of what lists show of it with the case folded.
"""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from app.core.text import as_text, fold

Condition = sa.ColumnElement[bool]


def folded(text: str | None) -> bytes:
    return fold(as_text(text)).encode()


def columns_for(summary: dict[str, Any], created_at: float) -> dict[str, bytes]:
    moment = datetime.fromtimestamp(created_at, UTC)
    parts = [
        summary.get("description") or "",
        f"{summary['rows']:,} rows" if "rows" in summary else "",
        *(column["name"] for column in summary.get("columns", ())),
        *summary.get("group_columns", ()),
        f"{moment.day} {moment:%b %Y, %H:%M} UTC",
    ]
    return {"search_name": folded(summary.get("name")), "search_text": folded(" ".join(parts))}


def contains(connection: sa.Connection, column: sa.ColumnElement[bytes], text: str) -> Condition:
    position = sa.func.instr if connection.dialect.name == "sqlite" else sa.func.pg_catalog.position
    return position(column, sa.literal(folded(text), sa.LargeBinary)) > 0


def has_words(
    connection: sa.Connection, table: sa.Table, text: str, label: sa.ColumnElement[str]
) -> Condition:
    """Whether each word is in a row's own text or in `label`, which holds the program's words."""

    def has(word: str) -> Condition:
        own = [contains(connection, each, word) for each in table.c["search_name", "search_text"]]
        if not (word.isascii() and word.isprintable()):
            return sa.or_(*own)
        return sa.or_(*own, label.icontains(word, autoescape=True))

    # Lists put these marks between the parts of a line, and people paste them along.
    words = dict.fromkeys(word.strip('",:·') for word in text.split())
    return sa.and_(sa.true(), *map(has, filter(None, words)))
