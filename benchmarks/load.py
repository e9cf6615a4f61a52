"""A load generator on raw keep-alive sockets, which costs far less per call than a server does."""

import asyncio
import itertools
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import orjson
import uvloop

_content_length = re.compile(rb"content-length: (\d+)", re.IGNORECASE).search
# A server that stops answering ends the case instead of hanging it.
_GRACE_SECONDS = 60


@dataclass
class Load:
    """`bodies` holds the last answer to each request, by its position."""

    seconds: float = 0.0
    latencies: list[float] = field(default_factory=list)
    bodies: dict[int, bytes] = field(default_factory=dict)

    @property
    def rate(self) -> float:
        return len(self.latencies) / self.seconds


def get(path: str) -> bytes:
    return f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode()


def post(path: str, request: Any) -> bytes:
    body = orjson.dumps(request)
    head = f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


def drive(
    port: int,
    requests: Sequence[bytes],
    seconds: float,
    *,
    connections: int = 1,
    interval: float | None = None,
) -> Load:
    """Send `requests` in rotation for `seconds`. Any status but 200 is an error.

    With an `interval`, each call is due at a fixed time and its latency counts from then, so that
    a stall weighs as much as all the calls that it held up.
    """
    load, turns = Load(), itertools.cycle(enumerate(requests))

    async def run() -> None:
        callers = [_call(port, turns, seconds, interval, load) for _ in range(connections)]
        started = time.perf_counter()
        await asyncio.wait_for(asyncio.gather(*callers), seconds + _GRACE_SECONDS)
        load.seconds = time.perf_counter() - started

    uvloop.run(run())
    return load


async def _call(
    port: int,
    turns: Iterator[tuple[int, bytes]],
    seconds: float,
    interval: float | None,
    load: Load,
) -> None:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    due = time.perf_counter()
    end = due + seconds
    try:
        while due < end:
            position, request = next(turns)
            started = min(due, time.perf_counter())
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            length = _content_length(head)
            body = await reader.readexactly(int(length[1])) if length else b""
            if not head.startswith(b"HTTP/1.1 200") or not length:
                raise RuntimeError(f"The server answered {(head + body).decode()}")
            now = time.perf_counter()
            load.latencies.append(now - started)
            load.bodies[position] = body
            due = now if interval is None else due + interval
            if due > now:
                await asyncio.sleep(due - now)
    finally:
        writer.close()
