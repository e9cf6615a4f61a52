"""A computing process imports this, so that no job waits for its kind's mathematics to load."""

from app.catalog import job_kinds

for _kind in job_kinds().values():
    _kind.module("run")
    _kind.module("finding")
