"""Stored rules: importing one, reading it in plain words, and deciding with it."""

from app.features.rules.shared.rules import DOCUMENTS
from app.services.context import Context

__all__ = ["DOCUMENTS", "rule_report"]


def rule_report(context: Context, rule_id: str) -> bytes:
    # Imported only now, so that reports stay out of every process's start-up.
    from app.features.rules.decisions.report import page

    return page(context, rule_id)
