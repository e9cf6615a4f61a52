"""The peak memory of a service's computing processes."""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.report import Skipped
from tests.service import Service


@contextmanager
def watch(service: Service) -> Iterator[Callable[[], int]]:
    """Gives a function for the highest resident size so far, among processes that have grown.

    The kernel keeps each high-water mark, so no spike is missed. They are still read all along,
    because the service replaces a process after a large task.
    """
    if not psutil.LINUX:
        raise Skipped("peak memory is read from Linux's /proc")
    initial = {process.pid: high_water(process.pid) for process in service.computing()}
    latest = dict(initial)
    stopped = threading.Event()

    def look(*, for_new: bool) -> None:
        new = [process.pid for process in service.computing()] if for_new else []
        for pid in [*latest, *new]:
            latest[pid] = max(latest.get(pid, 0), high_water(pid))

    def keep_looking() -> None:
        looks = 0
        while not stopped.wait(0.01):
            look(for_new=(looks := looks + 1) % 25 == 0)

    def peak() -> int:
        look(for_new=True)
        return max(size for pid, size in dict(latest).items() if size > initial.get(pid, 0))

    watcher = threading.Thread(target=keep_looking)
    watcher.start()
    try:
        yield peak
    finally:
        stopped.set()
        watcher.join()


def high_water(pid: int) -> int:
    """In bytes, or 0 for a process that has ended."""
    with suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text()):
            return 1024 * int(found[1])
    return 0
