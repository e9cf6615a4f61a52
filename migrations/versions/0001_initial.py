"""Datasets, jobs, documents and workers."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _create_owned(name: str, *more: sa.schema.SchemaItem) -> None:
    op.create_table(
        name,
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("owner", sa.String(100), nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        *more,
    )
    op.create_index(f"ix_{name}_owner_id", name, ["owner", "id"])


def _create_content(name: str, parent: str, *keys: sa.schema.SchemaItem) -> None:
    belongs_to = sa.ForeignKey(f"{parent}.id", ondelete="CASCADE")
    op.create_table(
        name,
        sa.Column("id", sa.String(32), belongs_to, primary_key=True),
        *keys,
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    if op.get_context().dialect.name == "postgresql":
        # PostgreSQL's own compression would cost more time than most jobs take.
        op.execute(f"ALTER TABLE {name} ALTER COLUMN content SET STORAGE EXTERNAL")


def upgrade() -> None:
    _create_owned("datasets", sa.Column("summary", sa.LargeBinary, nullable=False))
    _create_content(
        "dataset_parts",
        "datasets",
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("part", sa.String(20), primary_key=True),
    )
    _create_owned(
        "jobs",
        sa.Column("kind", sa.String(50), nullable=False),
        sa.Column("status", sa.String(20), nullable=False),
        sa.Column("progress", sa.Double, nullable=False),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("error", sa.LargeBinary),
        sa.Column("idempotency_key", sa.String(64)),
        sa.Column("fingerprint", sa.String(64)),
        sa.Column("started_at", sa.Double),
        sa.Column("finished_at", sa.Double),
        sa.UniqueConstraint("owner", "idempotency_key"),
    )
    op.create_index("ix_jobs_status_owner", "jobs", ["status", "owner"])
    op.create_index("ix_jobs_finished_at", "jobs", ["finished_at"])
    _create_content("job_requests", "jobs")
    _create_content("job_results", "jobs", sa.Column("position", sa.Integer, primary_key=True))
    _create_owned(
        "documents",
        sa.Column("kind", sa.String(50), nullable=False),
        sa.Column("summary", sa.LargeBinary, nullable=False),
    )
    _create_content("document_bodies", "documents")
    op.create_table(
        "job_durations",
        sa.Column("kind", sa.String(50), primary_key=True),
        sa.Column("status", sa.String(20), primary_key=True),
        sa.Column("bucket", sa.Double, primary_key=True),
        sa.Column("jobs", sa.BigInteger, nullable=False),
        sa.Column("seconds", sa.Double, nullable=False),
    )
    op.create_table(
        "workers",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("processes", sa.Integer, nullable=False),
        sa.Column("seen_at", sa.Double, nullable=False),
    )
