"""The schema as the code sees it. Only migrations create or change it.

Users' text is kept inside JSON bytes, never in text columns, which on PostgreSQL refuse some
characters. Large contents have tables of their own, so that lists and updates never touch them.
"""

import sqlalchemy as sa

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    }
)


def _owned(name: str, *more: sa.schema.SchemaItem) -> sa.Table:
    """Something that a caller stored. Ids sort by age; times are seconds since 1970."""
    return sa.Table(
        name,
        metadata,
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("owner", sa.String(100), nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("search_name", sa.LargeBinary),
        sa.Column("search_text", sa.LargeBinary),
        *more,
        sa.Index(None, "owner", "id"),
    )


def _numbered() -> tuple[sa.schema.SchemaItem, ...]:
    """A caller's things of one kind count up from 1, which tells the unnamed ones apart."""
    return sa.Column("ordinal", sa.Integer), sa.Index(None, "owner", "kind", "ordinal")


def _content(name: str, parent: sa.Table, *keys: sa.schema.SchemaItem) -> sa.Table:
    """A table for `storage.contents`. The last of `keys` numbers the pieces of a value."""
    return sa.Table(
        name,
        metadata,
        sa.Column("id", sa.ForeignKey(parent.c.id, ondelete="CASCADE"), primary_key=True),
        *keys,
        sa.Column("content", sa.LargeBinary, nullable=False),
    )


def _piece() -> sa.Column[int]:
    return sa.Column("piece", sa.Integer, primary_key=True, server_default="0")


datasets = _owned("datasets", sa.Column("summary", sa.LargeBinary, nullable=False))
dataset_parts = _content(
    "dataset_parts",
    datasets,
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("part", sa.String(20), primary_key=True),
    _piece(),
)

jobs = _owned(
    "jobs",
    sa.Column("kind", sa.String(50), nullable=False),
    sa.Column("status", sa.String(20), nullable=False),
    sa.Column("progress", sa.Double, nullable=False),
    sa.Column("attempt", sa.Integer, nullable=False),
    sa.Column("tries", sa.Integer, nullable=False, server_default="0"),
    sa.Column("entry", sa.Integer, nullable=False, server_default="0"),
    sa.Column("error", sa.LargeBinary),
    sa.Column("idempotency_key", sa.String(64)),
    sa.Column("fingerprint", sa.String(64)),
    sa.Column("started_at", sa.Double),
    sa.Column("finished_at", sa.Double),
    sa.Column("summary", sa.LargeBinary),
    sa.Column("based_on", sa.String(32)),
    sa.Column("continued_by", sa.String(32)),
    sa.Column("series", sa.String(32), index=True),
    sa.Column("inputs", sa.LargeBinary),
    *_numbered(),
    sa.UniqueConstraint("owner", "idempotency_key"),
    sa.Index(None, "status", "owner"),
    sa.Index(None, "finished_at"),
)
job_requests = _content("job_requests", jobs, _piece())
job_results = _content("job_results", jobs, sa.Column("position", sa.Integer, primary_key=True))
offers = sa.Table(
    "offers",
    metadata,
    sa.Column("owner", sa.String(100), primary_key=True),
    sa.Column("sha256", sa.String(64), primary_key=True),
    sa.Column("series", sa.String(32), nullable=False, index=True),
    sa.Column("changed_by", sa.String(32), nullable=False),
    sa.Column("changed_at", sa.Double, nullable=False),
)
"""A hash of each set of offers that a series has had, with its last change. It outlives jobs."""

documents = _owned(
    "documents",
    sa.Column("kind", sa.String(50), nullable=False),
    sa.Column("summary", sa.LargeBinary, nullable=False),
    *_numbered(),
)
document_bodies = _content("document_bodies", documents, _piece())
document_attachments = _content("document_attachments", documents, _piece())

monitors = _owned(
    "monitors",
    sa.Column("summary", sa.LargeBinary, nullable=False),
    sa.Column("events", sa.BigInteger, nullable=False),
    sa.Column("labelled", sa.BigInteger, nullable=False),
    sa.Column("in_alarm", sa.Boolean, nullable=False),
    sa.Column("untested", sa.Boolean, nullable=False, server_default=sa.false()),
)
monitor_states = _content("monitor_states", monitors)
monitor_events = sa.Table(
    "monitor_events",
    metadata,
    sa.Column("id", sa.ForeignKey(monitors.c.id, ondelete="CASCADE"), primary_key=True),
    sa.Column("key", sa.LargeBinary, primary_key=True),
    sa.Column("number", sa.BigInteger, nullable=False),
    sa.Column("group", sa.Integer, nullable=False),
    sa.Column("cell", sa.Integer, nullable=False),
    sa.Column("day", sa.Integer),
    sa.Column("recorded_at", sa.Double, nullable=False),
    sa.Column("label_position", sa.BigInteger),
    sa.Index(None, "recorded_at"),
    sqlite_with_rowid=False,
)
"""Events are kept to recognize repeats and to take labels. Every figure comes from counts."""
monitor_days = sa.Table(
    "monitor_days",
    metadata,
    sa.Column("id", sa.ForeignKey(monitors.c.id, ondelete="CASCADE"), primary_key=True),
    sa.Column("day", sa.Integer, primary_key=True),
    sa.Column("group", sa.Integer, primary_key=True),
    sa.Column("cell", sa.Integer, primary_key=True),
    sa.Column("events", sa.BigInteger, nullable=False),
)

job_durations = sa.Table(
    "job_durations",
    metadata,
    sa.Column("kind", sa.String(50), primary_key=True),
    sa.Column("status", sa.String(20), primary_key=True),
    sa.Column("bucket", sa.Double, primary_key=True),
    sa.Column("jobs", sa.BigInteger, nullable=False),
    sa.Column("seconds", sa.Double, nullable=False),
)
"""A histogram of ended jobs, in the database so that every replica reports the same one."""

sessions = sa.Table(
    "sessions",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("caller", sa.String(100), nullable=False),
    sa.Column("salt", sa.String(64), nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
)

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("processes", sa.Integer, nullable=False),
    sa.Column("seen_at", sa.Double, nullable=False),
)
