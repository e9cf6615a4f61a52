"""A job's row counts its tries, and names its current entry in the queue."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for name in ("tries", "entry"):
        op.add_column("jobs", sa.Column(name, sa.Integer, nullable=False, server_default="0"))
