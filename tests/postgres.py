"""A private PostgreSQL cluster, which tests may stop and start."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg

from tests.service import free_port, until


def find_programs():
    """The folder with initdb and pg_ctl, or None."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return Path(found).resolve().parent if found else None


class Cluster:
    def __init__(self, programs):
        self._programs = programs
        self._port = free_port()
        # Not pytest's folder, which only its owner may enter: PostgreSQL refuses to run as root.
        self._folder = Path(tempfile.mkdtemp(prefix="evenhand-postgres-"))
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "--username=evenhand", "--auth=trust", "--encoding=UTF8", "--no-sync")
        self.start()

    def _run(self, program, *arguments, check=True):
        subprocess.run(
            [self._programs / program, "-D", self._folder / "data", *arguments],
            cwd=self._folder,
            user=self._user,
            env={"LC_ALL": "C", "PATH": os.defpath},
            stdout=subprocess.DEVNULL,
            check=check,
        )

    def start(self):
        options = f"-p {self._port} -h 127.0.0.1 -k {self._folder} -F"
        self._run("pg_ctl", "start", "--wait", "-l", self._folder / "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate", check=False)

    def new_database(self, options=""):
        name, server = f"test_{uuid.uuid4().hex}", f"postgresql://evenhand@127.0.0.1:{self._port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return f"{server}/{name}"

    @contextmanager
    def read_only(self):
        """Refuses all writes for a while, as a primary does once it has become a standby."""
        address = f"postgresql://evenhand@127.0.0.1:{self._port}/postgres"

        def switch(value):
            def has_switched():
                with psycopg.connect(address) as new:
                    return new.execute("SHOW default_transaction_read_only").fetchone() == (value,)

            with psycopg.connect(address, autocommit=True) as connection:
                connection.execute(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
                connection.execute("SELECT pg_reload_conf()")
            until(has_switched)

        switch("on")
        try:
            yield
        finally:
            switch("off")

    def remove(self):
        self.stop()
        shutil.rmtree(self._folder)
