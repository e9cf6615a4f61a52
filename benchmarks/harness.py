"""Our side of a measurement: a real service, its stored datasets, and timed jobs."""

import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx
import orjson
import polars as pl
import psutil

from benchmarks.timing import Timed, median_of, timed
from tests.service import Service

Json = dict[str, Any]


@dataclass(frozen=True)
class Upload:
    name: str
    rows: int
    size: int
    seconds: float
    data: Json


@dataclass
class Bench:
    """What the cases of one run share. `folder` holds their files and SQLite database."""

    folder: Path
    scale: float
    repeats: int
    postgres: str | None
    uploads: dict[tuple[str, int], Upload] = field(default_factory=dict)

    def scaled(self, size: int, least: int = 1_000) -> int:
        return max(round(size * self.scale), least)

    def seconds(self, full: float) -> float:
        """How long to keep a load up."""
        return max(full * min(self.scale, 1), 0.5)

    @contextmanager
    def start(self, command: str, url: str, workers: int, **settings: Any) -> Iterator[Service]:
        service = Service(self.folder, url, command, workers=workers, **settings)
        try:
            settle(service.ready())
            yield service
            service.stop()
        finally:
            service.kill()

    @contextmanager
    def serve(
        self, *, workers: int = 1, url: str | None = None, **settings: Any
    ) -> Iterator["Api"]:
        """A new `evenhand serve`, so that no case inherits another's memory or caches."""
        database = url or f"sqlite:///{self.folder}/bench.db"
        with (
            self.start("serve", database, workers, **settings) as service,
            service.client() as client,
        ):
            client.timeout = httpx.Timeout(600)
            yield Api(self, service, client, {} if url else self.uploads)


class Api:
    def __init__(
        self,
        bench: Bench,
        service: Service,
        client: httpx.Client,
        uploads: dict[tuple[str, int], Upload],
    ) -> None:
        self.service = service
        self.client = client
        self._bench = bench
        self._uploads = uploads
        self._seeds = itertools.count()

    def upload(self, path: Path) -> Timed[Json]:
        with path.open("rb") as file:
            seconds, response = timed(lambda: self.client.post("/v1/datasets", content=file))
        return Timed(seconds, read(response))

    def upload_and_delete(self, path: Path) -> Timed[Json]:
        """Only the upload is timed."""
        stored = self.upload(path)
        self.client.delete(f"/v1/datasets/{stored.answer['id']}").raise_for_status()
        return stored

    def stored(self, name: str, frame: pl.DataFrame) -> Json:
        """`frame` as a request's `data`. It is uploaded as CSV, once in a run."""
        key = name, frame.height
        if key not in self._uploads:
            path = self._bench.folder / f"{name}.csv"
            frame.write_csv(path)
            seconds, dataset = self.upload(path)
            data = {"dataset_id": dataset["id"]}
            self._uploads[key] = Upload(*key, path.stat().st_size, seconds, data)
            path.unlink()
        return self._uploads[key].data

    @property
    def stored_ids(self) -> set[str]:
        return {upload.data["dataset_id"] for upload in self._uploads.values()}

    def submit(self, path: str, request: Json) -> str:
        """Queue a job without waiting, and give its address."""
        response = self.client.post(path, json=request, headers={"Prefer": "respond-async"})
        return str(read(response)["links"]["self"])

    def wait(self, address: str, seconds: int = 1) -> Iterator[Json]:
        """The job every `seconds`, until it has succeeded."""
        while True:
            yield (job := read(self.client.get(address, headers={"Prefer": f"wait={seconds}"})))
            if job["status"] == "succeeded":
                return
            if job["status"] not in ("queued", "running"):
                raise RuntimeError(f"The job has {job['status']}: {job['error']}")

    def once(self, path: str, request: Json) -> Timed[Json]:
        """A job, timed from sending the request to receiving the last byte of its result.

        Each has a seed of its own, so that no stored result could answer it.
        """
        body = orjson.dumps(request | {"seed": next(self._seeds)})
        headers = {"Content-Type": "application/json", "Prefer": "wait=300"}
        seconds, response = timed(lambda: self.client.post(path, content=body, headers=headers))
        job = read(response)
        if job["status"] != "succeeded":
            raise RuntimeError(f"POST {path} did not end in {seconds:.0f} s.")
        return Timed(seconds, job)

    def job(self, path: str, request: Json) -> Timed[Json]:
        """The median time of a job, and its result."""
        seconds, job = self.median(lambda: self.once(path, request))
        return Timed(seconds, job["result"])

    def median(self, run: Callable[[], Timed[Json]]) -> Timed[Json]:
        def when_idle() -> Timed[Json]:
            settle(self.service)
            return run()

        return median_of(when_idle, self._bench.repeats)


def read(response: httpx.Response) -> Json:
    if response.is_error:
        raise RuntimeError(f"{response.url.path} gave {response.status_code}: {response.text}")
    body: Json = orjson.loads(response.content)
    return body


def cpu_seconds(*processes: psutil.Process) -> float:
    total = 0.0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:2])
    return total


def settle(service: Service) -> None:
    """Wait for the computing processes to be idle: a new one is busy with its imports."""
    while True:
        processes = service.computing()
        before = cpu_seconds(*processes)
        time.sleep(0.1)
        with suppress(psutil.NoSuchProcess):
            waiting = any(process.status() == psutil.STATUS_RUNNING for process in processes)
            if not waiting and cpu_seconds(*processes) - before < 0.015:
                return
