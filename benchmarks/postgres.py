"""A scratch PostgreSQL database, and what its server spends on it."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import psutil
import sqlalchemy as sa

from benchmarks.harness import cpu_seconds

# A connection that falls idle reports its last statistics up to ten seconds later.
STATISTICS_DELAY = 11


class Usage(NamedTuple):
    """Running totals. `cpu` is None where the server's processes cannot be seen from here."""

    clock: float
    transactions: float
    rows_written: float
    active: float
    cpu: float | None


class Scratch:
    def __init__(self, server: sa.Connection, name: str) -> None:
        self._server = server
        self._name = name
        self._cpu: dict[int, float] = {}

    def url(self, role: str) -> str:
        """The address for a process, whose connections are then counted under `role`."""
        url = self._server.engine.url.set(database=self._name)
        return url.update_query_dict({"application_name": role}).render_as_string(False)

    def setting(self, name: str) -> str:
        return str(self._server.scalar(sa.select(sa.func.current_setting(name))))

    def connections(self, role: str) -> int:
        return sum(name == role for _, name in self._backends())

    def usage(self) -> Usage:
        [(transactions, rows, active)] = self._query(
            "xact_commit + xact_rollback, tup_inserted + tup_updated + tup_deleted, active_time",
            "pg_stat_database",
        )
        for pid, _ in self._backends():
            with suppress(psutil.Error):
                # The title tells a backend from a process here that has a remote backend's id.
                if self._name in " ".join((process := psutil.Process(pid)).cmdline()):
                    self._cpu[pid] = cpu_seconds(process)
        cpu = sum(self._cpu.values()) if self._cpu else None
        return Usage(time.perf_counter(), transactions, rows, active / 1e3, cpu)

    def execute(self, *statements: sa.Executable) -> None:
        """Run statements in the scratch database itself, each in a transaction of its own."""
        engine = sa.create_engine(self.url("bench"), poolclass=sa.NullPool)
        with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            for statement in statements:
                connection.execute(statement)

    def _backends(self) -> list[Any]:
        return self._query("pid, application_name", "pg_stat_activity")

    def _query(self, columns: str, view: str) -> list[Any]:
        query = sa.text(f"SELECT {columns} FROM {view} WHERE datname = :name")
        return list(self._server.execute(query, {"name": self._name}))


@contextmanager
def scratch(url: str) -> Iterator[Scratch]:
    """A new database on the server of `url`, dropped at the end. Needs PostgreSQL 14 or newer."""
    address = sa.make_url(url).set(drivername="postgresql+psycopg")
    engine = sa.create_engine(address, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
    name = f"evenhand_bench_{secrets.token_hex(4)}"
    with engine.connect() as server:
        server.exec_driver_sql(f"CREATE DATABASE {name}")
        try:
            yield Scratch(server, name)
        finally:
            server.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
