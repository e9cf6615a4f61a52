"""Rounds: jobs that continue one another's offers, and of which only the latest may be continued.

The rounds of one selection share a `series`, which is the id of the first. A round that changes the
offers sets `continued_by` on all that do not have it yet. Nothing is unset when a job is deleted,
so a job stays out of date whichever of the later ones are left. That round also records
hashes of the offers before and after it, by which they are recognized if they come back without it.
"""

import time
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from app.core.errors import Conflict, NotFound
from app.storage.owned import JOBS, Row
from app.storage.tables import jobs, offers


class Link(NamedTuple):
    """How a job that is about to end stands to the job that it is `based_on`.

    A job that only describes the offers, as a letter does, is no round. `before` and `after` are
    hashes of a round's offers. `follows` is the latest round of another series that had the offers
    `before`, against which this one was checked.
    """

    based_on: str | None
    is_round: bool = False
    changes_offers: bool = False
    start_over: bool = False
    before: str | None = None
    after: str | None = None
    follows: str | None = None


class Latest(NamedTuple):
    id: str
    series: str | None
    deleted: bool = False

    def conflict(self, pointer: str, advice: str) -> Conflict:
        deleted = ", which has been deleted" if self.deleted else ""
        return Conflict(
            "A later round has changed these offers. They now stand as in the latest job (id "
            f'"{self.id}"){deleted}. {advice}',
            pointer=pointer,
            latest_job_id=self.id,
        )

    def refuse_start(self) -> Conflict:
        advice = (
            "Continue from that job. Or else send this with `start_over=true`, which takes back "
            "the offers made since, and forgets who has declined since."
        )
        if self.deleted:
            advice = (
                "Send this again with `start_over=true`, and list in `declined` everyone who has "
                "declined in any round. Unless it is an assignment to programs, also list in "
                "`constraints.include` everyone who still holds an offer, or they may lose it."
            )
        return self.conflict("/start_over", advice)


def series(connection: sa.Connection, job: Row) -> Sequence[Row]:
    """The job's rounds that are still there, oldest first. Empty if it is in no series."""
    if job.series is None:
        return []
    query = sa.select(jobs).where(jobs.c.owner == job.owner, jobs.c.series == job.series)
    return connection.execute(query.order_by(jobs.c.finished_at, jobs.c.id)).all()


def latest(connection: sa.Connection, job: Row) -> Latest:
    """The round whose offers hold now: the job itself, unless a later one has changed them."""
    if job.continued_by is None:
        return Latest(job.id, job.series)
    rounds = series(connection, job)
    if current := [each.id for each in rounds if each.continued_by is None]:
        return Latest(current[0], job.series)
    return Latest(rounds[-1].continued_by if rounds else job.continued_by, job.series, deleted=True)


def with_origin(
    connection: sa.Connection, owner: str, sha256: str | None, job_id: str | None = None
) -> Latest | None:
    """The latest round of the series that has had these offers.

    None where they come from a job whose own series has changed its offers already.
    """
    mine = sa.select(offers).where(offers.c.owner == owner)
    found = connection.execute(mine.where(offers.c.sha256 == sha256)).first()
    own = sa.select(jobs.c.series).where(jobs.c.id == job_id)
    if not found or connection.execute(mine.where(offers.c.series.in_(own))).first():
        return None
    current = sa.select(jobs.c.id).where(
        jobs.c.series == found.series, jobs.c.continued_by.is_(None)
    )
    id_ = connection.scalar(current.order_by(jobs.c.finished_at, jobs.c.id))
    return Latest(id_ or found.changed_by, found.series, deleted=id_ is None)


def add(connection: sa.Connection, owner: str, id_: str, link: Link) -> None:
    """Link a job in the transaction that ends it, which must hold the owner's lock.

    Raises Conflict where another round has ended while this job ran.
    """
    base = _base(connection, owner, link.based_on) if link.based_on else None
    other = with_origin(connection, owner, link.before, link.based_on)
    if not link.start_over:
        advice = "It ended while this job ran, so continue from it."
        if base and base.continued_by:
            raise latest(connection, base).conflict("/policy", advice)
        if other and (other.deleted or other.id != link.follows):
            raise other.conflict("/policy", advice)
    own = sa.update(jobs).where(jobs.c.id == id_).values(based_on=link.based_on or link.follows)
    if not link.is_round:
        connection.execute(own)
        return
    key = (base.series or base.id) if base else id_
    joining = (jobs.c.id == link.based_on) | (jobs.c.series == key)
    key = (other and other.series) or key
    connection.execute(sa.update(jobs).where(joining).values(series=key))
    if link.changes_offers or (base and base.continued_by):
        rounds = sa.select(jobs.c.id).where(jobs.c.series == key)
        affected = (jobs.c.series == key) | jobs.c.based_on.in_(rounds)
        current = sa.update(jobs).where(jobs.c.owner == owner, jobs.c.continued_by.is_(None))
        connection.execute(current.where(affected).values(continued_by=id_))
        _record(connection, owner, key, id_, set(filter(None, [link.before, link.after])))
    connection.execute(own.values(series=key))


def _record(connection: sa.Connection, owner: str, key: str, id_: str, hashes: set[str]) -> None:
    change = {"series": key, "changed_by": id_, "changed_at": time.time()}
    connection.execute(sa.update(offers).where(offers.c.series == key).values(change))
    connection.execute(
        sa.delete(offers).where(offers.c.owner == owner, offers.c.sha256.in_(hashes))
    )
    for sha256 in hashes:
        connection.execute(sa.insert(offers).values(owner=owner, sha256=sha256, **change))


def _base(connection: sa.Connection, owner: str, job_id: str) -> Row:
    try:
        return JOBS.get(connection, owner, job_id)
    except NotFound:
        detail = (
            f'The earlier job (id "{job_id}") was deleted while this one ran. Start from the '
            "latest round."
        )
        raise Conflict(detail, pointer="/policy") from None
