"""A dossier, and the list of contents that its bundle carries."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from app.schemas.common import Id, Name, Schema
from app.schemas.inputs import DataUsed

MOST_REPORTS = 50
MOST_JOBS = 200
"""Counting the earlier jobs that the reported ones build on."""
MAX_SUMMARY = 2_000

StoredId = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]


class DossierRequest(Schema):
    name: Name
    """The document's title."""
    job_ids: list[Id] = Field(min_length=1, max_length=MOST_REPORTS)
    """Jobs that have succeeded, in the order of their reports."""
    author: Name | None = None
    """Who answers for it."""
    summary: str | None = Field(default=None, max_length=MAX_SUMMARY)
    """The author's own words, for the first page."""

    @model_validator(mode="after")
    def _each_once(self) -> Self:
        if twice := [id_ for id_ in self.job_ids if self.job_ids.count(id_) > 1]:
            raise ValueError(f"job_ids has {twice[0]} twice")
        return self


class CopiedJob(Schema):
    id: StoredId
    """The job's id. The job itself may have been deleted since."""
    kind: str
    """What it computed."""
    name: str | None
    """Its name when it was copied."""
    finished_at: datetime
    """When it ended."""
    superseded: bool
    """Whether a later round had changed its offers."""
    builds_on: list[StoredId]
    """The earlier jobs that it read."""
    data: list[DataUsed]
    """The data that it read."""
    made: list[StoredId]
    """The datasets that it made."""


class CopiedDocument(Schema):
    id: StoredId
    """The id by which requests name it."""
    kind: str
    """A rule or an outcome model."""
    description: str
    """What it is, in one line."""
    salt_sha256: str | None
    """By this hash `evenhand verify` knows a rule's salt, which the bundle lacks."""


class Manifest(DossierRequest):
    """A bundle's dossier.json."""

    format_version: Literal[1]
    """The version of this format."""
    created_at: datetime
    """When it was put together."""
    versions: dict[str, str]
    """The versions of Evenhand and of its main libraries at that time."""
    jobs: list[CopiedJob] = Field(max_length=MOST_JOBS)
    """Those of `job_ids` and the earlier ones that they build on, oldest first."""
    documents: list[CopiedDocument]
    """The stored rules and models that those jobs used."""
    files: dict[str, str]
    """SHA-256 of each other file in the bundle. That of report.html is taken with the place for
    the dossier's own hash left empty."""


class Dossier(Manifest):
    id: str
    """Read, rename or delete it under this id."""
    sha256: str
    """SHA-256 of the bundle's dossier.json, which covers all else in it. The document shows it."""
