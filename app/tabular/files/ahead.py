"""Work on a file's next blocks while one is used. PyArrow and Polars let other threads run."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Done = TypeVar("Done")

_THREADS = 2


def ahead(work: Callable[[Item], Done], items: Iterable[Item]) -> Iterator[Done]:
    """`map`, a few items in advance. `Executor.map` would take the whole file into memory."""
    with ThreadPoolExecutor(_THREADS) as threads:
        begun: deque[Future[Done]] = deque()
        for item in items:
            begun.append(threads.submit(work, item))
            if len(begun) > _THREADS:
                yield begun.popleft().result()
        yield from (each.result() for each in begun)
