"""Every route of the workbench."""

from fastapi import APIRouter

from app.web import asking, files, jobs, lists, sign_in
from app.web.sections import collections, sections


def routers() -> list[APIRouter]:
    return [
        asking.router,
        jobs.router,
        files.router,
        sign_in.router,
        *(section.router for section in sections().values()),
        *map(lists.router_for, collections().values()),
    ]
