"""Repeated timing. It needs only the standard library, because the peers' environments use it."""

import math
import statistics
import time
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

Answer = TypeVar("Answer")

# Warming up changes nothing that matters for a call this slow, and three runs of it are enough.
SLOW_SECONDS = 3.0
SLOW_REPEATS = 3
# The median of three lies between any two of them, so a third is needless if two are this close.
AGREEING = 1.1
# A peer this slow runs once.
VERY_SLOW_SECONDS = 8.0


class Timed(NamedTuple, Generic[Answer]):
    seconds: float
    answer: Answer


def timed(call: Callable[[], Answer]) -> Timed[Answer]:
    started = time.perf_counter()
    answer = call()
    return Timed(time.perf_counter() - started, answer)


def median_of(
    run: Callable[[], Timed[Answer]], repeats: int, once_above: float = math.inf
) -> Timed[Answer]:
    """The median time of `repeats` runs after one to warm up, with the last answer."""
    last = run()
    seconds = []
    if is_slow := last.seconds > SLOW_SECONDS:
        seconds = [last.seconds]
        repeats = 1 if last.seconds > once_above else min(repeats, SLOW_REPEATS)
    while len(seconds) < repeats:
        last = run()
        seconds.append(last.seconds)
        if is_slow and max(seconds) <= AGREEING * min(seconds):
            break
    return Timed(statistics.median(seconds), last.answer)


def median_call(call: Callable[[], Answer], repeats: int) -> Timed[Answer]:
    """Of a peer's call, or of a computation alone."""
    return median_of(lambda: timed(call), repeats, VERY_SLOW_SECONDS)
