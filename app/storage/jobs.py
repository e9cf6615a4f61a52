"""The queries that take a job from its submission to its end.

The queue may deliver a job more than once, so a job's row has three counters:

- `attempt` rises at every start, and only the latest attempt may write. A job therefore ends once.
- `tries` counts the starts that a worker did not hand back, so that a job cannot crash workers
  for ever.
- `entry` rises when the job is queued again, and queue entries with a lower number are ignored.
"""

import time
import zlib
from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from app.storage import contents
from app.storage.owned import JOBS, Row
from app.storage.tables import job_durations, job_requests, job_results, jobs

OPEN = ("queued", "running")
DURATION_BUCKETS = (0.01, 0.05, 0.25, 1, 5, 30, 120, 600, 3600, 1e9)

_is_open = (jobs.c.status == "queued") | (jobs.c.status == "running")
_this = jobs.c.id == sa.bindparam("job")
_held = _this & (jobs.c.status == "running") & (jobs.c.attempt == sa.bindparam("held"))
_count_open = sa.select(sa.func.count()).where(_is_open, jobs.c.owner == sa.bindparam("owner"))
_due = _this & _is_open & (jobs.c.entry <= sa.bindparam("number"))
_owner_if_due = sa.select(jobs.c.owner).where(_due)
_start = (
    sa.update(jobs)
    .where(_due)
    .values(attempt=jobs.c.attempt + 1, tries=jobs.c.tries + 1, status="running", progress=0)
    .returning(jobs)
)
_set_inputs = sa.update(jobs).where(_this)
_end_held = sa.update(jobs).where(_held).returning(jobs.c.kind, jobs.c.started_at)
_end_open = sa.update(jobs).where(_this, _is_open).returning(jobs.c.kind, jobs.c.started_at)


def add(
    connection: sa.Connection, owner: str, id_: str, kind: str, body: bytes, **more: Any
) -> None:
    JOBS.add(connection, owner, id_, kind=kind, status="queued", progress=0, attempt=0, **more)
    contents.write(connection, job_requests, [body], id=id_)


def lock_owner(connection: sa.Connection, owner: str) -> None:
    """Make one caller's writes take turns, so that two cannot both pass a check that one may.

    SQLite needs no lock, because it has only one writer at a time.
    """
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(zlib.crc32(owner.encode()))))


def with_key(connection: sa.Connection, owner: str, key: str) -> Row | None:
    query = sa.select(jobs).where(jobs.c.owner == owner, jobs.c.idempotency_key == key)
    return connection.execute(query).first()


def count_open(connection: sa.Connection, owner: str) -> int:
    return connection.execute(_count_open, {"owner": owner}).scalar_one()


def still_open(connection: sa.Connection, ids: Collection[str]) -> set[str]:
    return set(connection.scalars(sa.select(jobs.c.id).where(_is_open, jobs.c.id.in_(ids))))


def request(connection: sa.Connection, id_: str) -> bytes:
    return b"".join(JOBS.pieces(connection, job_requests, id_))


def result(connection: sa.Connection, id_: str) -> Sequence[bytes]:
    """The pieces of its JSON, which a route sends one by one so as never to copy it whole."""
    return JOBS.pieces(connection, job_results, id_)


def whole_result(connection: sa.Connection, id_: str) -> bytes:
    if whole := contents.read_whole(connection, job_results, id=id_):
        return whole
    raise JOBS.not_found(id_)


def result_bytes(connection: sa.Connection, ids: Collection[str]) -> int:
    """The size of these jobs' results together, without reading them."""
    size = sa.func.sum(sa.func.length(job_results.c.content))
    return connection.scalar(sa.select(size).where(job_results.c.id.in_(ids))) or 0


def owner_if_due(connection: sa.Connection, id_: str, entry: int) -> str | None:
    """The job's owner, or None where the job has ended, is gone or has a later queue entry."""
    owner: str | None = connection.scalar(_owner_if_due, {"job": id_, "number": entry})
    return owner


def start(connection: sa.Connection, id_: str, entry: int = 0) -> Row | None:
    """Begin the next attempt, unless the job has ended, is gone or has a later queue entry."""
    values = {"job": id_, "number": entry, "started_at": time.time()}
    return connection.execute(_start, values).first()


def requeue(connection: sa.Connection, id_: str, entry: int, *, started: bool) -> Row | None:
    """Mark the job as queued under the next entry number, unless `entry` is out of date.

    Where the job was `started` from this entry, that start no longer counts as a try.
    """
    tries = jobs.c.tries - int(started)
    change = sa.update(jobs).values(status="queued", progress=0, entry=entry + 1, tries=tries)
    keys = {"job": id_, "number": entry}
    return connection.execute(change.where(_due).returning(jobs), keys).first()


def is_held(connection: sa.Connection, id_: str, attempt: int) -> bool:
    """Whether `attempt` is still running the job, or has just stored its result."""
    query = sa.select(jobs.c.status).where(jobs.c.id == id_, jobs.c.attempt == attempt)
    return connection.scalar(query) in ("running", "succeeded")


def set_progress(connection: sa.Connection, id_: str, attempt: int, share: float) -> None:
    change = sa.update(jobs).where(_held).values(progress=share)
    connection.execute(change, {"job": id_, "held": attempt})


def set_inputs(connection: sa.Connection, id_: str, inputs: bytes) -> None:
    connection.execute(_set_inputs, {"job": id_, "inputs": inputs})


def end(
    connection: sa.Connection,
    id_: str,
    status: str,
    *,
    attempt: int | None = None,
    result: Sequence[bytes] | None = None,
    error: bytes | None = None,
) -> bool:
    """End the job, unless it has ended or `attempt` is not its latest. Returns whether it did."""
    now = time.time()
    values: dict[str, Any] = {"job": id_, "status": status, "error": error, "finished_at": now}
    if result is not None:
        values["progress"] = 1
    if attempt is None:
        row = connection.execute(_end_open, values).first()
    else:
        row = connection.execute(_end_held, values | {"held": attempt}).first()
    if row is None:
        return False
    if result is not None:
        contents.write(connection, job_results, result, id=id_)
    _count_duration(connection, row.kind, status, max(now - (row.started_at or now), 0))
    return True


def _counting_statement(dialect: Any) -> sa.Executable:
    insert = dialect.insert(job_durations)
    totals = {name: job_durations.c[name] + insert.excluded[name] for name in ("jobs", "seconds")}
    upsert: sa.Executable = insert.on_conflict_do_update(
        index_elements=list(job_durations.primary_key), set_=totals
    )
    return upsert


_COUNT = {"sqlite": _counting_statement(sqlite), "postgresql": _counting_statement(postgresql)}


def _count_duration(connection: sa.Connection, kind: str, status: str, seconds: float) -> None:
    bucket = next(bound for bound in DURATION_BUCKETS if seconds <= bound)
    row = {"kind": kind, "status": status, "bucket": bucket, "jobs": 1, "seconds": seconds}
    connection.execute(_COUNT[connection.dialect.name], row)


def durations(connection: sa.Connection) -> Sequence[Row]:
    return connection.execute(sa.select(job_durations)).all()


def depth(connection: sa.Connection) -> dict[str, int]:
    """How many jobs are queued, and how many running."""
    query = sa.select(jobs.c.status, sa.func.count()).where(_is_open).group_by(jobs.c.status)
    return dict.fromkeys(OPEN, 0) | dict(connection.execute(query).all())
