"""Which unfinished jobs would fail without a stored thing."""

import sqlalchemy as sa

from app.storage import contents
from app.storage.jobs import OPEN
from app.storage.owned import Repository, Row
from app.storage.tables import job_requests, jobs


def unfinished_jobs(
    connection: sa.Connection, owner: str, repository: Repository, id_: str
) -> list[Row]:
    """Those whose request has the id in it, oldest first. Ids are too long to occur by chance."""
    repository.get(connection, owner, id_)
    query = sa.select(jobs).where(jobs.c.owner == owner, jobs.c.status.in_(OPEN))
    return [
        job
        for job in connection.execute(query.order_by(jobs.c.id)).all()
        if id_.encode() in b"".join(contents.read(connection, job_requests, id=job.id))
    ]
