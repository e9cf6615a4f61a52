"""Warm computing processes, each of which can be watched and killed on its own.

A library pool does not fit: the memory limit needs to know which process has which task, and
processes that share a pool's channel can be left waiting on a lock that a killed one held.
"""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import psutil

from app.core.errors import Crashed, OutOfMemory, OutOfTime
from app.jobs import child
from app.settings import GIB, MIB, Settings

Value = TypeVar("Value")
Watch = Callable[[float | None], None]
"""Called several times a second with the latest progress. If it raises, the task is killed."""

TICK = 0.1
# The allocator keeps much of what a large task used, so such a process is replaced.
RETIRE_ABOVE = GIB
# Starting a process takes seconds, so extra ones are kept for as long as a burst of work may last.
RETIRE_AFTER = 30.0


class Died(Crashed):
    """A process ended by itself or from outside, and not because it was stopped at a limit."""


class Killed(Died):
    code = OutOfMemory.code


class Process:
    def __init__(self, settings: Settings, preload: Sequence[str]) -> None:
        # Processes run side by side, one to a core, so more threads in each would only compete.
        for library in ("OPENBLAS", "OMP", "MKL"):
            os.environ.setdefault(f"{library}_NUM_THREADS", "1")
        spawn = multiprocessing.get_context("spawn")
        self._settings = settings
        self._pipe, theirs = spawn.Pipe()
        self._process = spawn.Process(target=child.serve, args=(theirs, settings, preload))
        self._process.start()
        theirs.close()
        self._usage = psutil.Process(self._process.pid)
        self._ready = False
        self.idle_since = time.monotonic()

    def is_alive(self) -> bool:
        return self._process.is_alive()

    def is_ready(self) -> bool:
        """Whether an idle process has finished its imports."""
        return self._ready or self._pipe.poll()

    def memory(self) -> int:
        try:
            return self._usage.memory_info().rss
        except psutil.NoSuchProcess:
            return 0

    def kill(self) -> None:
        self._process.kill()
        self._process.join()

    def wait_until_ready(self, watch: Watch = lambda _: None) -> None:
        while not self._ready:
            if self._pipe.poll(TICK):
                self._ready = self._receive()[0] == "ready"
            else:
                watch(None)

    def perform(self, message: tuple[Any, ...], watch: Watch) -> tuple[str, Any]:
        """Run a task and return its last message. The time limit does not count the start-up."""
        self.wait_until_ready(watch)
        try:
            self._pipe.send(message)
        except ConnectionError:
            raise self._cause_of_death() from None
        started = time.monotonic()
        share = None
        while True:
            if self._pipe.poll(TICK):
                kind, value = self._receive()
                if kind != "progress":
                    return kind, value
                share = value
            self._check_limits(time.monotonic() - started)
            watch(share)

    def _receive(self) -> tuple[str, Any]:
        try:
            kind, value = self._pipe.recv()
        except (EOFError, OSError):
            raise self._cause_of_death() from None
        return kind, value

    def _cause_of_death(self) -> Died:
        self._process.join(1)
        if self._process.exitcode == -signal.SIGKILL:
            return Killed(
                "The computing process was killed, most likely by the operating system "
                "because the machine ran out of memory."
            )
        return Died(f"The computing process died with exit code {self._process.exitcode}.")

    def _check_limits(self, seconds: float) -> None:
        limits = self._settings
        if seconds > limits.max_job_seconds:
            raise OutOfTime(
                f"The computation was stopped at the time limit of {limits.max_job_seconds:g} s "
                "(EVENHAND_MAX_JOB_SECONDS)."
            )
        if self.memory() > limits.max_job_memory_bytes:
            raise OutOfMemory(
                "The computation was stopped at the memory limit of "
                f"{limits.max_job_memory_bytes / MIB:,.0f} MiB (EVENHAND_MAX_JOB_MEMORY_BYTES)."
            )


class Pool:
    """Keeps `warm` processes, and starts more when more tasks than that run at once.

    Each process imports the modules in `preload` before it is ready. With `reserve`, one ready
    process is kept back, and only an `urgent` task may take it.
    """

    def __init__(
        self, settings: Settings, warm: int, preload: Sequence[str], *, reserve: bool = False
    ) -> None:
        self._settings = settings
        self._new_process = partial(Process, settings, preload)
        self._reserved = int(reserve)
        self._warm = warm + self._reserved
        self._lock = threading.Lock()
        self._idle = [self._new_process() for _ in range(self._warm)]
        self._busy = 0

    def wait_until_ready(self) -> None:
        for process in self._idle:
            process.wait_until_ready()

    def close(self) -> None:
        """Kill the idle processes. Call it once no task is running."""
        while self._idle:
            self._idle.pop().kill()

    def run(
        self,
        task: Callable[..., Value],
        *arguments: Any,
        tags: dict[str, str],
        watch: Watch = lambda _: None,
        urgent: bool = False,
    ) -> Value:
        """Run `task(workspace, *arguments)` in a process. `tags` go into its log lines."""
        process = self._take(urgent=urgent)
        reusable = False
        try:
            kind, value = process.perform((tags, task, arguments), watch)
            reusable = process.memory() < min(RETIRE_ABOVE, self._settings.max_job_memory_bytes)
        finally:
            self._give_back(process, reusable=reusable)
        if kind == "raised":
            raise value
        result: Value = value
        return result

    def _take(self, *, urgent: bool) -> Process:
        with self._lock:
            living = [process for process in self._idle if process.is_alive()]
            self._idle = sorted(living, key=Process.is_ready)
            kept = 0 if urgent else self._reserved
            if sum(process.is_ready() for process in self._idle) > kept:
                process = self._idle.pop()
            else:
                process = self._idle.pop(0) if len(self._idle) > kept else self._new_process()
            self._busy += 1
            self._refill()
            return process

    def _give_back(self, process: Process, *, reusable: bool) -> None:
        with self._lock:
            self._busy -= 1
            if reusable:
                process.idle_since = time.monotonic()
                self._idle.append(process)
            else:
                process.kill()
            # One extra process stays, so that a second caller finds it ready next time.
            unused_since = time.monotonic() - RETIRE_AFTER
            while len(self._idle) > self._warm + 1 and self._idle[0].idle_since < unused_since:
                self._idle.pop(0).kill()
            self._refill()

    def _refill(self) -> None:
        while len(self._idle) < max(self._warm - self._busy, self._reserved):
            self._idle.insert(0, self._new_process())
