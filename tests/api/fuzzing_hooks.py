"""Schemathesis loads these hooks for `test_fuzzing.py`."""

import schemathesis
from schemathesis import GenerationMode

# Many requests hold these, and one model checks each before a route sees it.
SHARED_FIELDS = {"data", "utility", "policy", "constraints", "group_columns", "seed", "name"}
first_route = {}


@schemathesis.hook
def filter_case(context, case):
    """Each way to break a shared field's schema goes to one route. Valid cases go to all."""
    if case.meta.phase.name != "coverage" or case.meta.generation.mode != GenerationMode.NEGATIVE:
        return True
    fault = case.meta.phase.data
    _, _, field, *_ = f"{fault.location}//".split("/")
    if field not in SHARED_FIELDS:
        return True
    route = case.operation.label
    return first_route.setdefault((fault.location, fault.description), route) == route
