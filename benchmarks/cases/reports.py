"""Reports, and what one caller's heavy requests do to another's uploads."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import httpx

from benchmarks import data
from benchmarks.cases.classifier import AUDITS, PREDICTIONS
from benchmarks.harness import Api, Bench, read, settle
from benchmarks.report import Check, Finding, Row, duration
from benchmarks.timing import timed

LOOPS = 8
ROWS = 500
UPLOAD_ROWS = 600


def reports(bench: Bench) -> Iterator[Finding]:
    """A 500-row audit's report, and a 15 KB upload while another key fetches in eight loops."""
    with bench.serve(api_keys="reader:reader,uploader:uploader") as api:
        api.client.headers["Authorization"] = "Bearer reader"
        dataset = read(api.client.post("/v1/datasets", content=data.loans(ROWS).write_csv()))
        request = {"data": {"dataset_id": dataset["id"]}, **PREDICTIONS}
        links = [api.once(AUDITS, request).answer["links"] for _ in range(bench.repeats + 1)]

        def fetch(address: str) -> tuple[float, bytes]:
            settle(api.service)
            return timed(lambda: api.client.get(address).raise_for_status().content)

        first, again = ([fetch(one["report"]) for one in links] for _ in range(2))
        pages = [page for _, page in first]
        same = Check(pages == [page for _, page in again], "the same page both times")
        for work, seconds, target in (
            ("The first report after the start", first[0][0], 0.2),
            ("Another job's report, the first time", median(s for s, _ in first[1:]), 0.2),
            ("A report that was fetched before", median(s for s, _ in again), 0.02),
        ):
            limit = f"≤ {duration(target)}"
            yield Row(work, duration(seconds), same, target=limit, met=seconds <= target)

        file = data.loans(UPLOAD_ROWS).write_csv().encode()
        for load, address in (
            ("on an idle service", None),
            (f"beside {LOOPS} loops on a report", links[0]["report"]),
            (f"beside {LOOPS} loops on a table, which is never kept", links[0]["table"]),
        ):
            seconds, whole = _uploads(api, file, address, bench.seconds(8))
            yield Row(
                f"A {len(file) / 1000:.0f} KB upload {load}",
                f"median {duration(median(seconds))}, longest {duration(max(seconds))}",
                Check(whole, f"{len(seconds)} uploads of {UPLOAD_ROWS} rows"),
                target="longest < 500 ms",
                met=max(seconds) < 0.5,
            )


def _uploads(
    api: Api, file: bytes, address: str | None, lasting: float
) -> tuple[list[float], bool]:
    """The time of each upload while the other key fetches `address`, and whether all were whole."""
    done = threading.Event()
    seconds, rows = [], set()

    def keep_fetching(get: Callable[[str], httpx.Response], address: str) -> None:
        while not done.is_set():
            get(address).raise_for_status()

    with api.service.client("uploader") as uploader, ThreadPoolExecutor(LOOPS) as threads:
        loops = [
            threads.submit(keep_fetching, api.client.get, address) for _ in range(LOOPS) if address
        ]
        try:
            end = time.monotonic() + lasting
            while time.monotonic() < end:
                time.sleep(0.2)
                took, response = timed(lambda: uploader.post("/v1/datasets", content=file))
                seconds.append(took)
                rows.add(read(response)["rows"])
        finally:
            done.set()
        for loop in loops:
            loop.result()
    return seconds, rows == {UPLOAD_ROWS}
