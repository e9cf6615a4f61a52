"""Who is signed in. A row holds nothing of a key, and is not enough to sign in with."""

import secrets
import time

import sqlalchemy as sa

from app.storage.owned import Row, new_id
from app.storage.tables import sessions

_ONE = sa.select(sessions).where(sessions.c.id == sa.bindparam("id"))


def add(connection: sa.Connection, caller: str, lifetime: float) -> Row:
    """Begin a session, and remove those that have run out."""
    now = time.time()
    connection.execute(sa.delete(sessions).where(sessions.c.created_at < now - lifetime))
    row = {"id": new_id(), "caller": caller, "salt": secrets.token_hex(32), "created_at": now}
    return connection.execute(sa.insert(sessions).returning(sessions), row).one()


def get(connection: sa.Connection, id_: str) -> Row | None:
    return connection.execute(_ONE, {"id": id_}).first()


def delete(connection: sa.Connection, id_: str) -> None:
    connection.execute(sa.delete(sessions).where(sessions.c.id == id_))
