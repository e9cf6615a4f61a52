"""Every kind of job and of stored document. A new kind needs one line here."""

from typing import Any

from app.services.classifier import (
    audits,
    fits,
    frontiers,
    impact_ratios,
    model_comparisons,
    proxy_audits,
    rules,
    subgroup_searches,
    value_audits,
)
from app.services.documents import DocumentKind
from app.services.kind import JobKind
from app.services.selection import (
    comparisons,
    draws,
    evaluations,
    explanations,
    lotteries,
    optimizations,
    outcome_models,
    waiting_lists,
)

JOB_KINDS: list[JobKind[Any, Any]] = [
    comparisons.KIND,
    draws.KIND,
    evaluations.KIND,
    explanations.KIND,
    lotteries.KIND,
    optimizations.KIND,
    outcome_models.KIND,
    waiting_lists.KIND,
    audits.KIND,
    fits.KIND,
    frontiers.KIND,
    impact_ratios.KIND,
    model_comparisons.KIND,
    proxy_audits.KIND,
    subgroup_searches.KIND,
    value_audits.KIND,
]

DOCUMENT_KINDS: list[DocumentKind[Any]] = [
    outcome_models.DOCUMENTS,
    rules.DOCUMENTS,
]


def job_kinds() -> dict[str, JobKind[Any, Any]]:
    """The job kinds by name."""
    return {kind.name: kind for kind in JOB_KINDS}


def document_kinds() -> dict[str, DocumentKind[Any]]:
    """The document kinds by name."""
    return {kind.name: kind for kind in DOCUMENT_KINDS}
