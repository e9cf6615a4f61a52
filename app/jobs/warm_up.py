"""A computing process imports this, so that no job waits for its kind's mathematics to load."""

# SciPy loads these when they are first used, which some of the mathematics relies on.
import scipy.optimize
import scipy.sparse.linalg  # noqa: F401

from app.catalog import job_kinds

for _kind in job_kinds().values():
    _kind.module("run")
    _kind.module("finding")
