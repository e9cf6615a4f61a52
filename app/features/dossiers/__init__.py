"""Dossiers: copies of several jobs in one document, and a bundle from which anyone reruns them."""

from app.features.dossiers.schemas import Dossier
from app.reports import words
from app.services.documents import DocumentKind


def _describe(dossier: Dossier) -> str:
    by = f" by {words.name(dossier.author)}" if dossier.author else ""
    return f"{words.counted(len(dossier.job_ids), 'report')}{by}"


DOCUMENTS = DocumentKind(
    name="dossier", path="/v1/dossiers", id_fields=(), schema=Dossier, describe=_describe
)
