"""A monitor's event knows where its label stands, so that the label can be corrected."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("monitor_events", sa.Column("label_position", sa.BigInteger))
