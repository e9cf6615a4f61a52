"""Rounds: jobs that continue one another's offers, and of which only the latest may be continued.

The rounds of one selection share a `series`, which is the id of the first. A round that changes the
offers sets `continued_by` on all that do not have it yet. Nothing is unset when a job is deleted,
so a job stays out of date whichever of the later ones are left.
"""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from app.core.errors import Conflict, NotFound
from app.storage.owned import JOBS, Row
from app.storage.tables import jobs


class Link(NamedTuple):
    """How a job that is about to end stands to the job that it is `based_on`.

    A job that only describes the offers, as a letter does, is no round. `origin` is a hash of the
    first offers of a series, by which a request that repeats them is recognized.
    """

    based_on: str | None
    is_round: bool = False
    changes_offers: bool = False
    start_over: bool = False
    origin: str | None = None


class Latest(NamedTuple):
    id: str
    deleted: bool = False

    def conflict(self, pointer: str, advice: str) -> Conflict:
        deleted = ", which has been deleted" if self.deleted else ""
        return Conflict(
            f"A later round has changed these offers. The latest is job {self.id}{deleted}. "
            f"{advice}",
            pointer=pointer,
            latest_job_id=self.id,
        )

    def refuse_start(self) -> Conflict:
        go_on = "Give its offers as a list of people" if self.deleted else "Continue from that job"
        return self.conflict(
            "/start_over",
            f"{go_on}. Or else send this with `start_over=true`, which takes back the offers made "
            "since, and forgets who has declined since.",
        )


def series(connection: sa.Connection, job: Row) -> Sequence[Row]:
    """The job's rounds that are still there, oldest first. Empty if it is in no series."""
    if job.series is None:
        return []
    query = sa.select(jobs).where(jobs.c.owner == job.owner, jobs.c.series == job.series)
    return connection.execute(query.order_by(jobs.c.finished_at, jobs.c.id)).all()


def latest(connection: sa.Connection, job: Row) -> Latest:
    """The round whose offers hold now: the job itself, unless a later one has changed them."""
    if job.continued_by is None:
        return Latest(job.id)
    rounds = series(connection, job)
    if current := [each.id for each in rounds if each.continued_by is None]:
        return Latest(current[0])
    return Latest(rounds[-1].continued_by if rounds else job.continued_by, deleted=True)


def with_origin(connection: sa.Connection, owner: str, origin: str | None) -> Row | None:
    """The newest round of a series that began with these offers."""
    if origin is None:
        return None
    query = sa.select(jobs).where(jobs.c.owner == owner, jobs.c.origin == origin)
    return connection.execute(query.order_by(jobs.c.id.desc()).limit(1)).first()


def add(connection: sa.Connection, owner: str, id_: str, link: Link) -> None:
    """Link a job in the transaction that ends it, which must hold the owner's lock.

    Raises Conflict where another round has ended while this job ran.
    """
    base = _base(connection, owner, link)
    if base and not link.start_over and (base.continued_by or base.id != link.based_on):
        advice = "It ended while this job ran, so continue from it."
        raise latest(connection, base).conflict("/policy", advice)
    own = sa.update(jobs).where(jobs.c.id == id_).values(based_on=base and base.id)
    if not link.is_round:
        connection.execute(own)
        return
    key = (base.series or base.id) if base else id_
    if base:
        connection.execute(sa.update(jobs).where(jobs.c.id == base.id).values(series=key))
    if base and (link.changes_offers or base.continued_by):
        rounds = sa.select(jobs.c.id).where(jobs.c.series == key)
        affected = (jobs.c.series == key) | jobs.c.based_on.in_(rounds)
        current = sa.update(jobs).where(jobs.c.owner == owner, jobs.c.continued_by.is_(None))
        connection.execute(current.where(affected).values(continued_by=id_))
    connection.execute(own.values(series=key, origin=(base and base.origin) or link.origin))


def _base(connection: sa.Connection, owner: str, link: Link) -> Row | None:
    if link.based_on is None:
        return with_origin(connection, owner, link.origin)
    try:
        return JOBS.get(connection, owner, link.based_on)
    except NotFound:
        detail = f"Job {link.based_on} was deleted while this job ran. Start from the latest round."
        raise Conflict(detail, pointer="/policy") from None
