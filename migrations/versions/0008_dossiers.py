"""A job keeps an account of the data that it read, and a document may have a file attached."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("inputs", sa.LargeBinary))
    parent = sa.ForeignKey("documents.id", ondelete="CASCADE")
    op.create_table(
        "document_attachments",
        sa.Column("id", sa.String(32), parent, primary_key=True),
        sa.Column("piece", sa.Integer, primary_key=True, server_default="0"),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
