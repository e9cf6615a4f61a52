"""The one list of features. A new kind of job is one folder, and one line here."""

import importlib
import importlib.util
from collections.abc import Iterator
from difflib import SequenceMatcher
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
    found = {folder: _declared_by(folder, name, module) for folder in FOLDERS}
    return {folder: value for folder, value in found.items() if value is not None}


def _declared_by(folder: str, name: str, module: str = "") -> Any:
    path = f"app.features.{folder}.{module}".removesuffix(".")
    return importlib.util.find_spec(path) and getattr(importlib.import_module(path), name, None)


@cache
def job_kinds() -> dict[str, JobKind[Any, Any]]:
    """The job kinds by name. It imports every folder, which `job_kind` need not."""
    return {kind.name: kind for kind in declared("KIND").values()}


def job_kind(name: str) -> JobKind[Any, Any]:
    if not job_kinds.cache_info().currsize and (kind := _alone(name)):
        return kind
    return job_kinds()[name]


@cache
def _alone(name: str) -> JobKind[Any, Any] | None:
    return next((kind for kind in _likeliest_first(name) if kind.name == name), None)


def kind_at(path: str) -> JobKind[Any, Any] | None:
    return next((kind for kind in _likeliest_first(path) if kind.path == path), None)


def _likeliest_first(text: str) -> Iterator[JobKind[Any, Any]]:
    """A kind's name and route are much like its folder's, so few others are imported before it."""
    last = text.rpartition("/")[2]
    folders = sorted(FOLDERS, key=lambda f: -SequenceMatcher(None, f.split(".")[-1], last).ratio())
    return filter(None, (_declared_by(folder, "KIND") for folder in folders))


@cache
def document_kinds() -> dict[str, DocumentKind[Any]]:
    """The document kinds by name."""
    return {kind.name: kind for kind in declared("DOCUMENTS").values()}


def document_kind_of(field: str) -> DocumentKind[Any] | None:
    """The kind of document whose id a request's field holds, if it holds one."""
    if not field.endswith("_id") or field == "job_id":
        return None
    return next((kind for kind in document_kinds().values() if field in kind.id_fields), None)
