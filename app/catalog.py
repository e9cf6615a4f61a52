"""The one list of features. A new kind of job is one folder, and one line here."""

import importlib
import importlib.util
from functools import cache
from typing import Any

from app.kinds import JobKind
from app.services.documents import DocumentKind

FOLDERS = [
    "audits.audit",
    "audits.impact_ratios",
    "audits.value_audit",
    "audits.subgroup_search",
    "audits.proxy_audit",
    "rules.fit",
    "rules.frontier",
    "audits.model_comparison",
    "rules.decisions",
    "monitors",
    "selection.ratings",
    "selection.optimization",
    "selection.assignment",
    "selection.teams",
    "selection.lottery",
    "selection.draw",
    "selection.waiting_list",
    "selection.explanation",
    "selection.letters",
    "selection.evaluation",
    "selection.comparison",
    "selection.outcome_model",
    "dossiers",
]
"""In the order of the workbench's questions.

A folder may declare a `KIND` of job and a kind of stored `DOCUMENTS`. Its `routes.py` may have a
`router` for the API, and its `pages.py` a `SECTION` of the workbench.
"""


def declared(name: str, module: str = "") -> dict[str, Any]:
    """What each folder, or the `module` in it, declares under this name. The keys are folders."""
    found = {}
    for folder in FOLDERS:
        path = f"app.features.{folder}.{module}".removesuffix(".")
        if importlib.util.find_spec(path) and hasattr(own := importlib.import_module(path), name):
            found[folder] = getattr(own, name)
    return found


@cache
def job_kinds() -> dict[str, JobKind[Any, Any]]:
    """The job kinds by name."""
    return {kind.name: kind for kind in declared("KIND").values()}


@cache
def document_kinds() -> dict[str, DocumentKind[Any]]:
    """The document kinds by name."""
    return {kind.name: kind for kind in declared("DOCUMENTS").values()}
