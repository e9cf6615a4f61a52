"""Finds the job kinds and document kinds that the use case modules declare."""

import importlib
import pkgutil
from functools import cache
from typing import Any

from app.services import classifier, selection
from app.services.documents import DocumentKind
from app.services.kind import JobKind


def _declared(attribute: str) -> dict[str, Any]:
    modules = [
        importlib.import_module(module.name)
        for half in (selection, classifier)
        for module in pkgutil.iter_modules(half.__path__, f"{half.__name__}.")
    ]
    kinds = [getattr(module, attribute) for module in modules if hasattr(module, attribute)]
    return {kind.name: kind for kind in kinds}


@cache
def job_kinds() -> dict[str, JobKind[Any, Any]]:
    return _declared("KIND")


@cache
def document_kinds() -> dict[str, DocumentKind[Any]]:
    return _declared("DOCUMENTS")
