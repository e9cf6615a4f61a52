"""Numbers and text to search for stored things, whether a monitor can test, and sessions."""

import json
import unicodedata
from collections import Counter
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_BATCH = 1_000


def upgrade() -> None:
    op.create_table(
        "sessions",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("caller", sa.String(100), nullable=False),
        sa.Column("salt", sa.String(64), nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
    )
    op.add_column(
        "monitors", sa.Column("untested", sa.Boolean, nullable=False, server_default=sa.false())
    )
    for name in ("datasets", "jobs", "documents", "monitors"):
        op.add_column(name, sa.Column("search_name", sa.LargeBinary))
        op.add_column(name, sa.Column("search_text", sa.LargeBinary))
        if name in ("jobs", "documents"):
            op.add_column(name, sa.Column("ordinal", sa.Integer))
            op.create_index(f"ix_{name}_owner_kind_ordinal", name, ["owner", "kind", "ordinal"])
        _fill(sa.Table(name, sa.MetaData(), autoload_with=op.get_bind()))


def _fill(table: sa.Table) -> None:
    connection, last = op.get_bind(), ""
    numbers: Counter[tuple[str, str]] = Counter()
    oldest = sa.select(table).order_by(table.c.id).limit(_BATCH)
    while rows := connection.execute(oldest.where(table.c.id > last)).all():
        changes = []
        for row in rows:
            change = {"row": row.id, **_searched(json.loads(row.summary or b"{}"), row.created_at)}
            if "ordinal" in table.c:
                numbers[row.owner, row.kind] += 1
                change["ordinal"] = numbers[row.owner, row.kind]
            changes.append(change)
        connection.execute(sa.update(table).where(table.c.id == sa.bindparam("row")), changes)
        last = rows[-1].id


def _searched(summary: dict[str, Any], created_at: float) -> dict[str, bytes]:
    moment = datetime.fromtimestamp(created_at, UTC)
    parts = [
        summary.get("description") or "",
        f"{summary['rows']:,} rows" if "rows" in summary else "",
        *(column["name"] for column in summary.get("columns", ())),
        *summary.get("group_columns", ()),
        f"{moment.day} {moment:%b %Y, %H:%M} UTC",
    ]
    texts = {"search_name": summary.get("name") or "", "search_text": " ".join(parts)}
    return {
        column: unicodedata.normalize("NFC", text.strip()).casefold().encode()
        for column, text in texts.items()
    }
