"""Runs migrations on the connection that the program hands over."""

from typing import Any

from alembic import context

ours = context.config.attributes["metadata"]


def include_name(name: str | None, type_: str, _parents: Any) -> bool:
    """On SQLite the queue engine's tables sit beside ours, and it migrates them itself."""
    return type_ != "table" or name in ours.tables


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=ours,
    include_name=include_name,
    render_as_batch=True,
)
with context.begin_transaction():
    context.run_migrations()
