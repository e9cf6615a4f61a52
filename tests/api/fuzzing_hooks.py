"""Schemathesis loads these hooks for `test_fuzzing.py`."""

import gc
import re

import schemathesis

# Many requests hold these, and one model checks each before a route sees it.
SHARED_FIELD = re.compile(
    r"(/properties/|Object with valid ')(data|utility|policy|constraints|group_columns|seed|name)\b"
)
first_route = {}

gc.set_threshold(50_000)


@schemathesis.hook
def filter_case(context, case):
    """Each boundary case of a shared field goes to one route. Random cases go to all."""
    if case.meta.phase.name != "coverage":
        return True
    edge, route = case.meta.phase.data, case.operation.label
    if not SHARED_FIELD.match(edge.location or edge.description):
        return True
    return first_route.setdefault((edge.location, edge.description), route) == route
