"""The test's side of a prop job."""

import tempfile
from pathlib import Path

import psutil

from tests.service import until

PROGRAM = (Path(__file__).with_name("program.py"),)
PATH = "/v1/classifier/props"
ASYNC = {"Prefer": "respond-async"}


class Prop:
    def __init__(self, tmp_path, action="wait"):
        self.folder = Path(tempfile.mkdtemp(dir=tmp_path))
        self.body = {"folder": str(self.folder), "action": action}
        self.url = None

    def submit(self, client):
        response = client.post(PATH, json=self.body, headers=ASYNC)
        assert response.status_code == 202, response.text
        self.url = response.headers["Location"]
        return self

    def starts(self):
        """The process id of each attempt so far."""
        file = self.folder / "starts"
        return [int(line) for line in file.read_text().split()] if file.exists() else []

    def started(self, times=1, seconds=60):
        until(lambda: len(self.starts()) >= times, seconds)
        return self

    def release(self):
        (self.folder / "go").touch()
        return self

    def ended(self, client, seconds=90):
        return client.get(self.url, headers={"Prefer": f"wait={seconds}"}).json()


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
