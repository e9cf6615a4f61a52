"""What a service leaves in the temporary folder, and what it does when that folder is full."""

import socket
import tempfile
from contextlib import contextmanager

from app import temporary
from tests.service import until

ROWS = b"name,salary\n" + b"Zq81,1\n" * 10_000


@contextmanager
def unfinished_upload(service):
    """Yields a function that sends the last row and returns the answer's first line."""
    head = f"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(ROWS)}\r\n\r\n"
    with socket.create_connection(("127.0.0.1", service.port)) as connection:
        connection.sendall(head.encode() + ROWS[:-7])
        yield lambda: connection.sendall(ROWS[-7:]) or connection.recv(12)


def test_a_start_removes_a_killed_services_upload_and_no_other(start, tmp_path, monkeypatch):
    def uploads():
        return {path for path in home.rglob("*") if path.is_file() and path.stat().st_size}

    (home := tmp_path / "tmp").mkdir()
    (home / "evenhand-notes").mkdir()
    monkeypatch.setenv("TMPDIR", str(home))
    living, killed = (start(f"sqlite:///{name}.db", workers=0) for name in "ab")
    with unfinished_upload(living.ready()) as finish:
        kept = until(uploads)
        with unfinished_upload(killed.ready()):
            until(lambda: uploads() > kept)
            killed.kill()
        assert uploads() > kept
        again = start(killed.database_url, workers=0).ready()
        assert uploads() == kept
        assert finish() == b"HTTP/1.1 201"
    assert living.stop() == again.stop() == 0
    assert [path.name for path in home.iterdir()] == ["evenhand-notes"]


def test_the_default_folder_is_restored():
    before = tempfile.gettempdir()
    with temporary.own_folder():
        assert tempfile.gettempdir().startswith(f"{before}/evenhand-")
    assert tempfile.gettempdir() == before
