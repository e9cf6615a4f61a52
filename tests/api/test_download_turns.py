"""One caller's downloads take turns, so that they leave room for other callers."""

import asyncio

from app.jobs import request_pool
from app.jobs.request_pool import RequestPool
from app.settings import Settings


def started_beside_a_first(owner):
    """Whether `owner`'s work starts while ana's is running."""

    async def run():
        pool, ended = RequestPool(Settings(), [], pool=object()), asyncio.Event()
        first = asyncio.create_task(pool.in_turn("ana", ended.wait))
        second = asyncio.create_task(pool.in_turn(owner, lambda: asyncio.sleep(0)))
        for _ in range(50):
            await asyncio.sleep(0)
        beside = second.done()
        ended.set()
        await asyncio.gather(first, second)
        return beside

    return asyncio.run(run())


def test_a_download_waits_only_for_its_own_callers(monkeypatch):
    monkeypatch.setattr(request_pool, "LONGEST_TURN", 600)
    assert not started_beside_a_first("ana")
    assert started_beside_a_first("ben")


def test_a_long_download_does_not_hold_up_the_next(monkeypatch):
    monkeypatch.setattr(request_pool, "LONGEST_TURN", 0)
    assert started_beside_a_first("ana")
