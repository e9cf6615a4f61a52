"""A browser's session: a row in the database, and a cookie that names it.

The cookie is signed with the caller's key and the row's salt. So it stops working when either is
gone, every process can check it, and neither the cookie nor the row tells anything about the key.
"""

import hashlib
import re

import sqlalchemy as sa
from itsdangerous import TimestampSigner

from app.settings import Settings
from app.storage import sessions
from app.storage.owned import ID_PATTERN, Row

COOKIE = "evenhand_session"


def begin(connection: sa.Connection, settings: Settings, name: str, key: str) -> str:
    """The cookie of a new session."""
    session = sessions.add(connection, name, _seconds(settings))
    return _signer(key, session).sign(session.id).decode()


def find(connection: sa.Connection, settings: Settings, cookie: str) -> Row | None:
    """The cookie's session, unless that has ended."""
    id_ = cookie.partition(".")[0]
    if not re.fullmatch(ID_PATTERN, id_) or not (session := sessions.get(connection, id_)):
        return None
    signers = (_signer(key, session) for name, key in settings.keys if name == session.caller)
    return session if any(each.validate(cookie, _seconds(settings)) for each in signers) else None


def end(connection: sa.Connection, settings: Settings, cookie: str) -> None:
    if session := find(connection, settings, cookie):
        sessions.delete(connection, session.id)


def _signer(key: str, session: Row) -> TimestampSigner:
    return TimestampSigner(key, session.salt, key_derivation="hmac", digest_method=hashlib.sha256)


def _seconds(settings: Settings) -> int:
    return round(3_600 * settings.session_hours)
