"""A copy of the database as it is at one moment, made while the service runs."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from app import temporary
from app.storage.address import libpq_options
from app.storage.sqlite_log import connect


def back_up(url: sa.URL, target: Path, *, overwrite: bool) -> None:
    """The backup gets its name only once it is whole and on the disk."""
    is_sqlite = url.get_backend_name() == "sqlite"
    if not target.parent.is_dir():
        raise ValueError(f"Cannot write {target}: there is no folder {target.parent}.")
    if target.exists() and not target.is_file():
        raise ValueError(f"{target} is not a regular file. Name a file for the backup.")
    if is_sqlite:
        source = Path(str(url.database)).resolve()
        if not source.is_file() or not source.stat().st_size:
            raise ValueError(f"There is no database at {source}. Set EVENHAND_DATABASE_URL.")
        if str(target.resolve()) in (f"{source}{end}" for end in ("", "-wal", "-shm", "-lock")):
            raise ValueError(f"{target} is a file of the database itself. Name another file.")

    def check_name() -> None:
        if target.exists() and not overwrite:
            raise ValueError(f"{target} exists. Name another file, or pass --overwrite.")

    check_name()
    with temporary.folder_in(target.parent) as folder:
        copy = folder / "backup"
        copy.touch(0o600)
        if is_sqlite:
            _copy_sqlite(source, copy)
        else:
            _dump_postgresql(url, copy)
        _flush(copy)
        check_name()
        copy.replace(target)
    _flush(target.parent)


def _copy_sqlite(source: Path, copy: Path) -> None:
    """SQLite's backup interface starts over at each write. This reads one snapshot, once."""
    try:
        with closing(connect(source)) as connection:
            connection.execute("VACUUM INTO ?", [str(copy.absolute())])
    except sqlite3.Error as error:
        raise ValueError(f"No backup was made: {error}.") from None


def _dump_postgresql(url: sa.URL, copy: Path) -> None:
    from psycopg.conninfo import make_conninfo

    if not shutil.which("pg_dump"):
        raise ValueError("A backup of PostgreSQL needs its program pg_dump, which is not on PATH.")
    options = libpq_options(url)
    # Other users can read a program's arguments, and not its environment.
    password = {"PGPASSWORD": options.pop("password")} if "password" in options else {}
    command = ["pg_dump", "--format=custom", "--no-password", f"--file={copy}"]
    done = subprocess.run(
        [*command, f"--dbname={make_conninfo(**options)}"],
        env=os.environ | password,
        stderr=subprocess.PIPE,
        errors="replace",
    )
    if done.returncode:
        raise ValueError(f"No backup was made: {' '.join(done.stderr.split())}")


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
