"""Repeated timing. It needs only the standard library, because the peers' environments use it."""

import statistics
import time
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

Answer = TypeVar("Answer")

# Warming up changes nothing that matters for a call this slow, and three runs of it are enough.
SLOW_SECONDS = 3.0
SLOW_REPEATS = 3


class Timed(NamedTuple, Generic[Answer]):
    seconds: float
    answer: Answer


def timed(call: Callable[[], Answer]) -> Timed[Answer]:
    started = time.perf_counter()
    answer = call()
    return Timed(time.perf_counter() - started, answer)


def median_of(run: Callable[[], Timed[Answer]], repeats: int) -> Timed[Answer]:
    """The median time of `repeats` runs after one to warm up, with the last answer."""
    last = run()
    seconds = []
    if last.seconds > SLOW_SECONDS:
        seconds, repeats = [last.seconds], min(repeats, SLOW_REPEATS)
    while len(seconds) < repeats:
        last = run()
        seconds.append(last.seconds)
    return Timed(statistics.median(seconds), last.answer)


def median_call(call: Callable[[], Answer], repeats: int) -> Timed[Answer]:
    return median_of(lambda: timed(call), repeats)
