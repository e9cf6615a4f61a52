"""A service that runs out of room, on its disk or at a limit on the size of files."""

import gzip
import random
import subprocess
import sys
from pathlib import Path

import pytest

from app.settings import GIB, MIB
from app.storage.sqlite_space import Space
from tests.props.jobs import PATH, PROGRAM, Prop
from tests.service import until

ROOM = 8 * MIB


def rows(count):
    generator = random.Random(count)
    return "a,b\n" + "".join(f"{generator.randbytes(50).hex()},1\n" for _ in range(count))


def refusal(response):
    return response.status_code, response.json()["type"].removeprefix("/problems/")


def fill_and_free(client, tmp_path):
    stored = []
    for content in map(rows, (20_000, 2_000, 100)):
        while (response := client.post("/v1/datasets", content=content)).status_code == 201:
            stored.append(response.headers["Location"])
        assert refusal(response) == (503, "database-refused")
    assert "Delete datasets" in response.json()["detail"]
    assert client.get("/health/ready").status_code == 200
    assert {client.delete(url).status_code for url in stored} == {204}
    assert client.post("/v1/datasets", content=rows(20_000)).status_code == 201
    assert client.post(PATH, json=Prop(tmp_path).release().body).status_code == 200


def test_at_a_file_size_limit_uploads_are_refused_and_deletions_work(start, tmp_path):
    program = ["prlimit", f"--fsize={ROOM}", sys.executable, *PROGRAM]
    client = start("sqlite:///full.db", program=program).ready().client()
    fill_and_free(client, tmp_path)
    large = b"a,b\n" + b"1,2\n" * (ROOM // 4)
    for upload in ({"content": large}, {"files": {"f": large}}, {"content": gzip.compress(large)}):
        assert refusal(client.post("/v1/datasets", **upload)) == (503, "disk-full")


def test_a_full_disk_allows_deletions_or_is_not_ready(start, tmp_path):
    (tmp_path / "disk").mkdir()
    # Only the service and its children see this disk, and it vanishes with them.
    script = f'mount -t tmpfs -o size={ROOM + 2 * MIB} small {tmp_path}/disk && exec "$@"'
    on_small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    if subprocess.run([*on_small_disk, "true"]).returncode:
        pytest.skip("this system lets no test mount a small disk")
    service = start("sqlite:///disk/full.db", program=[*on_small_disk, sys.executable, *PROGRAM])
    client = service.ready().client()
    fill_and_free(client, tmp_path)

    foreign = Path(f"/proc/{service.process.pid}/root{tmp_path}/disk/foreign")
    with pytest.raises(OSError, match="No space"):
        foreign.write_bytes(bytes(ROOM))
    until(lambda: client.get("/health/ready").status_code == 503)
    foreign.unlink()
    until(lambda: client.get("/health/ready").status_code == 200)
    assert client.post("/v1/datasets", content=rows(100)).status_code == 201


def test_a_large_database_may_use_nearly_all_of_its_disk():
    def may_grow(file, free):
        return Space(file * GIB, 0, free * GIB, sys.maxsize).largest_file > file * GIB

    assert may_grow(100, 1.1) and not may_grow(100, 0.9)
    assert may_grow(0.1, 0.13) and not may_grow(0.1, 0.11)
