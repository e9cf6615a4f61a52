"""Large values, stored in pieces of a bounded size.

PostgreSQL cannot read back or dump one value of more than about 500 MB, and SQLite refuses 1 GB.
In each table of contents, the last column of the primary key numbers the pieces.
"""

import io
from collections.abc import Iterable, Sequence
from functools import cache

import sqlalchemy as sa

PIECE_BYTES = 8 * 2**20


def write(
    connection: sa.Connection, table: sa.Table, chunks: Iterable[bytes], **keys: str | int
) -> None:
    """Store the value that `chunks` make up. Each chunk begins a new piece."""
    pieces = (
        chunk[start : start + PIECE_BYTES]
        for chunk in chunks
        for start in range(0, len(chunk) or 1, PIECE_BYTES)
    )
    *_, order = table.primary_key
    # One statement each: psycopg sends a batch as a pipeline, and PostgreSQL does not time out
    # the transaction of a process that freezes in the middle of one.
    for number, piece in enumerate(pieces):
        connection.execute(sa.insert(table), {**keys, order.name: number, "content": piece})


def read(connection: sa.Connection, table: sa.Table, **keys: str | int) -> Sequence[bytes]:
    """The pieces in order. One statement reads them, so a deletion leaves all of them or none."""
    pieces: Sequence[bytes] = connection.scalars(_pieces(table), keys).all()
    return pieces


def read_whole(connection: sa.Connection, table: sa.Table, **keys: str | int) -> bytes:
    """The pieces joined as they arrive, so that the value is in memory only once."""
    whole = io.BytesIO()
    whole.writelines(connection.scalars(_pieces(table), keys, execution_options={"yield_per": 8}))
    return whole.getvalue()


@cache
def _pieces(table: sa.Table) -> sa.Executable:
    *keys, order = table.primary_key
    wanted = [column == sa.bindparam(column.name) for column in keys]
    return sa.select(table.c.content).where(*wanted).order_by(order)
