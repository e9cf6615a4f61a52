"""What errors of the database and the disk mean, by SQLSTATE, SQLite's result code or errno."""

import errno
import re
import sqlite3

import sqlalchemy as sa

from app.core.errors import EvenhandError, TooLarge


class DatabaseUnavailable(EvenhandError):
    """The database is down, restarting, failing over or busy. The same work may succeed later."""

    code = "unavailable"


class DatabaseRefused(EvenhandError):
    """The database is up and did not do the work. Trying again at once would not help."""

    code = "database-refused"


class DiskFull(EvenhandError):
    """A temporary file could not be written."""

    code = "disk-full"


READ_ONLY = "25006"

# A SQLSTATE has five characters, of which the first two are its class. The full code counts first.
_POSTGRESQL: dict[str, type[EvenhandError]] = {
    "08": DatabaseUnavailable,  # The connection failed.
    "22P05": DatabaseRefused,  # The database's encoding lacks a letter, as of a caller's name.
    READ_ONLY: DatabaseUnavailable,  # The server is a standby, as after a failover.
    "25P03": DatabaseUnavailable,  # The server ended a transaction that was left idle.
    "28": DatabaseRefused,  # The role may not log in.
    "40": DatabaseUnavailable,  # A deadlock or another conflict rolled the transaction back.
    "42501": DatabaseRefused,  # The role lacks a privilege.
    "53": DatabaseRefused,  # The disk is full, or memory ran out.
    "53300": DatabaseUnavailable,  # There are too many connections.
    "54": TooLarge,  # A value or statement exceeds a limit of PostgreSQL.
    "55": DatabaseRefused,  # An object is not in the state that the statement needs.
    "55P03": DatabaseUnavailable,  # A lock was not granted in time.
    "57": DatabaseUnavailable,  # The server is stopping or starting.
    "57014": DatabaseRefused,  # An operator or `statement_timeout` cancelled the statement.
    "58": DatabaseRefused,  # Reading or writing a file failed.
    "XX": DatabaseRefused,  # The server has a fault, or its data is corrupt.
}
_SQLITE: dict[int, type[EvenhandError]] = {
    sqlite3.SQLITE_BUSY: DatabaseUnavailable,
    sqlite3.SQLITE_LOCKED: DatabaseUnavailable,
    sqlite3.SQLITE_PROTOCOL: DatabaseUnavailable,
    sqlite3.SQLITE_CANTOPEN: DatabaseRefused,
    sqlite3.SQLITE_CORRUPT: DatabaseRefused,
    sqlite3.SQLITE_FULL: DatabaseRefused,
    sqlite3.SQLITE_IOERR: DatabaseRefused,
    sqlite3.SQLITE_NOTADB: DatabaseRefused,
    sqlite3.SQLITE_PERM: DatabaseRefused,
    sqlite3.SQLITE_READONLY: DatabaseRefused,
    sqlite3.SQLITE_TOOBIG: TooLarge,
}
_UNREACHABLE = "The database cannot be reached. Try again shortly."
_NO_ROOM = " It has no room to grow. Delete datasets or jobs, or ask the operator for more room."
_NO_ROOM_FOR_FILE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def translate(error: sa.exc.DBAPIError | sa.exc.TimeoutError) -> EvenhandError | None:
    """The error to raise in place of the driver's, or None where that one shows a bug of ours.

    The driver's message is left out, because it may quote a row.
    """
    if isinstance(error, sa.exc.TimeoutError) or error.connection_invalidated:
        return DatabaseUnavailable(_UNREACHABLE)
    cause = error.orig
    if isinstance(cause, sqlite3.Error):
        # The low byte of an extended result code is its primary code.
        meaning = _SQLITE.get(getattr(cause, "sqlite_errorcode", 0) & 0xFF)
        name = getattr(cause, "sqlite_errorname", "")
    elif state := getattr(cause, "sqlstate", None):
        meaning = _POSTGRESQL.get(state) or _POSTGRESQL.get(state[:2])
        name = f"{type(cause).__name__}, SQLSTATE {state}"
    elif isinstance(error, sa.exc.OperationalError | sa.exc.InterfaceError):
        # Without a SQLSTATE, no server has answered.
        return DatabaseUnavailable(_UNREACHABLE)
    else:
        return None
    if meaning is DatabaseUnavailable:
        return DatabaseUnavailable(_UNREACHABLE)
    advice = _NO_ROOM if name == "SQLITE_FULL" else ""
    return meaning(f"The database refused the work ({name}).{advice}") if meaning else None


def disk_full(error: BaseException | None) -> DiskFull | None:
    """The error to raise in place of one that a lack of room for a file has led to."""
    while error:
        if isinstance(error, DiskFull):
            return error
        if isinstance(error, OSError) and _error_number(error) in _NO_ROOM_FOR_FILE:
            return DiskFull(
                "The service has no room for its temporary files. Try again later, or ask its "
                "operator for more room under TMPDIR."
            )
        error = error.__cause__ or error.__context__
    return None


def _error_number(error: OSError) -> int | None:
    """Polars gives the number only in its message."""
    named = re.search(r"\(os error (\d+)\)", str(error))
    return error.errno or (int(named[1]) if named else None)
