"""Columns, requests and documents are stored in pieces, as results already are."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_KEYS = {
    "dataset_parts": ["id", "position", "part"],
    "job_requests": ["id"],
    "document_bodies": ["id"],
}
_PIECE_BYTES = 8 * 2**20
# Smaller values can be read and dumped as they are, so they are not rewritten.
_SPLIT_ABOVE = 64 * 2**20


def upgrade() -> None:
    on_postgresql = op.get_context().dialect.name == "postgresql"
    for table, keys in _KEYS.items():
        with op.batch_alter_table(table) as batch:
            batch.add_column(sa.Column("piece", sa.Integer, nullable=False, server_default="0"))
            batch.drop_constraint(f"pk_{table}", type_="primary")
            batch.create_primary_key(f"pk_{table}", [*keys, "piece"])
        if on_postgresql:
            _split_large_values(table, ", ".join(keys))


def _split_large_values(table: str, keys: str) -> None:
    """The server cuts them up itself, because the largest are too long for it to send."""
    large = f"length(content) > {_SPLIT_ABOVE}"
    op.execute(
        f"INSERT INTO {table} ({keys}, piece, content) "
        f"SELECT {keys}, n, substring(content FROM n * {_PIECE_BYTES} + 1 FOR {_PIECE_BYTES}) "
        f"FROM {table}, generate_series(1, (length(content) - 1) / {_PIECE_BYTES}) AS n "
        f"WHERE {large}"
    )
    op.execute(f"UPDATE {table} SET content = substring(content FOR {_PIECE_BYTES}) WHERE {large}")
