"""A job names the round that it continues, and the one that has changed its offers."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    for name in ("based_on", "continued_by", "series"):
        op.add_column("jobs", sa.Column(name, sa.String(32)))
    op.create_index("ix_jobs_series", "jobs", ["series"])
    op.create_table(
        "offers",
        sa.Column("owner", sa.String(100), nullable=False),
        sa.Column("sha256", sa.String(64), nullable=False),
        sa.Column("series", sa.String(32), nullable=False),
        sa.Column("changed_by", sa.String(32), nullable=False),
        sa.Column("changed_at", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("owner", "sha256", name="pk_offers"),
    )
    op.create_index("ix_offers_series", "offers", ["series"])
    stored = "kind = 'waiting_list' AND status = 'succeeded' ORDER BY finished_at, id"
    for (job,) in _run(f"SELECT id FROM jobs WHERE {stored}").all():
        _link(job)


def _link(job: str) -> None:
    """Where several lists started from one job, the last that changed any offer is the latest."""
    base = _json("job_requests", "piece", job)["policy"].get("job_id")
    result = _json("job_results", "position", job)
    earlier = _run("SELECT series, continued_by FROM jobs WHERE id = :base", base=base).first()
    series, later = (earlier.series, earlier.continued_by) if earlier else (None, None)
    keys = {"job": job, "base": base, "series": series or base or job}
    _run("UPDATE jobs SET series = :series WHERE id = :base", **keys)
    if result["added"] or result["vacated"]:
        current = "series = :series AND continued_by IS NULL"
        _run(f"UPDATE jobs SET continued_by = :job WHERE {current}", **keys)
        later = None
    linked = "based_on = :base, series = :series, continued_by = :later"
    _run(f"UPDATE jobs SET {linked} WHERE id = :job", later=later, **keys)


def _json(table: str, order: str, job: str) -> Any:
    pieces = _run(f"SELECT content FROM {table} WHERE id = :job ORDER BY {order}", job=job)
    return json.loads(b"".join(pieces.scalars()))


def _run(statement: str, **values: str | None) -> sa.CursorResult[Any]:
    return op.get_bind().execute(sa.text(statement), values)
