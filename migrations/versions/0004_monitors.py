"""Monitors, with their events and counts."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def _monitor() -> sa.Column[str]:
    parent = sa.ForeignKey("monitors.id", ondelete="CASCADE")
    return sa.Column("id", sa.String(32), parent, primary_key=True)


def upgrade() -> None:
    op.create_table(
        "monitors",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("owner", sa.String(100), nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("summary", sa.LargeBinary, nullable=False),
        sa.Column("events", sa.BigInteger, nullable=False),
        sa.Column("labelled", sa.BigInteger, nullable=False),
        sa.Column("in_alarm", sa.Boolean, nullable=False),
    )
    op.create_index("ix_monitors_owner_id", "monitors", ["owner", "id"])
    op.create_table(
        "monitor_states", _monitor(), sa.Column("content", sa.LargeBinary, nullable=False)
    )
    op.create_table(
        "monitor_events",
        _monitor(),
        sa.Column("key", sa.LargeBinary, primary_key=True),
        sa.Column("number", sa.BigInteger, nullable=False),
        sa.Column("group", sa.Integer, nullable=False),
        sa.Column("cell", sa.Integer, nullable=False),
        sa.Column("day", sa.Integer),
        sa.Column("recorded_at", sa.Double, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_monitor_events_recorded_at", "monitor_events", ["recorded_at"])
    op.create_table(
        "monitor_days",
        _monitor(),
        sa.Column("day", sa.Integer, primary_key=True),
        sa.Column("group", sa.Integer, primary_key=True),
        sa.Column("cell", sa.Integer, primary_key=True),
        sa.Column("events", sa.BigInteger, nullable=False),
    )
