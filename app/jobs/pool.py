"""Warm computing processes, each of which can be watched and killed on its own.

A library pool does not fit: the memory limit needs to know which process has which task, and
processes that share a pool's channel can be left waiting on a lock that a killed one held.
"""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

import psutil

from app.core.errors import Crashed, EvenhandError, OutOfMemory, OutOfTime
from app.jobs import child
from app.settings import GIB, MIB, Settings

Value = TypeVar("Value")
Watch = Callable[[float | None], None]
"""Called several times a second with the latest progress. If it raises, the task is killed."""

TICK = 0.1
# The allocator keeps much of what a large task used, so such a process is replaced.
RETIRE_ABOVE = GIB


class Process:
    def __init__(self, settings: Settings) -> None:
        # Processes run side by side, one to a core, so more threads in each would only compete.
        for library in ("OPENBLAS", "OMP", "MKL"):
            os.environ.setdefault(f"{library}_NUM_THREADS", "1")
        spawn = multiprocessing.get_context("spawn")
        self._settings = settings
        self._pipe, theirs = spawn.Pipe()
        self._process = spawn.Process(target=child.serve, args=(theirs, settings))
        self._process.start()
        theirs.close()
        self._usage = psutil.Process(self._process.pid)
        self._ready = False

    def is_alive(self) -> bool:
        return self._process.is_alive()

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
        """The task's last message. The time limit starts once the process has its imports."""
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

    def _cause_of_death(self) -> EvenhandError:
        self._process.join(1)
        if self._process.exitcode == -signal.SIGKILL:
            return OutOfMemory(
                "The computing process was killed, most likely by the operating system "
                "because the machine ran out of memory."
            )
        return Crashed(f"The computing process died with exit code {self._process.exitcode}.")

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
    """Keeps `warm` processes, and starts more when more tasks than that run at once."""

    def __init__(self, settings: Settings, warm: int) -> None:
        self._settings = settings
        self._warm = warm
        self._lock = threading.Lock()
        self._idle = [Process(settings) for _ in range(warm)]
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
    ) -> Value:
        """`task(workspace, *arguments)` in a process of its own. `tags` go into its log lines."""
        process = self._take()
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

    def _take(self) -> Process:
        with self._lock:
            self._idle = [process for process in self._idle if process.is_alive()]
            process = self._idle.pop() if self._idle else Process(self._settings)
            self._busy += 1
            return process

    def _give_back(self, process: Process, *, reusable: bool) -> None:
        with self._lock:
            self._busy -= 1
            # One beyond the warm ones stays, so that a second caller finds it ready next time.
            if reusable and len(self._idle) <= self._warm:
                self._idle.append(process)
                return
            process.kill()
            if len(self._idle) + self._busy < self._warm:
                self._idle.insert(0, Process(self._settings))
