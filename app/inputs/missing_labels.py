"""Labels that are missing for a reason, as repayment is for everyone who was refused a loan."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from app.core.errors import InvalidInput
from app.core.stats.disparities import uneven_missing
from app.core.text import name_group, quote
from app.core.types import Bools, Floats, Ints
from app.core.warnings import Code, Warn
from app.inputs.schemas import Output, WithGroups, WithOutcomes
from app.tabular.groups import categorize, intersect
from app.tabular.table import Table


def find_selective_labels(
    request: WithOutcomes, table: Table, missing: Bools, weights: Floats | None
) -> bool:
    """Whether the rows without a label are spread unevenly, which is warned of."""
    weights = np.ones(table.rows) if weights is None else weights
    findings = []
    # Whatever cannot be read here is refused, with its field, when it is read for the figures.
    with suppress(InvalidInput):
        for codes, names in _partitions(request, request.decided_by, table):
            known = codes >= 0
            people = np.bincount(codes[known], weights[known], len(names)).astype(np.float64)
            lacking = np.bincount(codes[known], (weights * missing)[known], len(names))
            if pair := uneven_missing(lacking.astype(np.float64), people):
                more, less = (f"{lacking[k] / people[k]:.1%} of those {names[k]}" for k in pair)
                findings.append(f"for {more}, against {less}")
    if findings:
        warn_of_selective_labels(table.warn, ", and ".join(findings))
    return bool(findings)


def warn_of_selective_labels(
    warn: Warn, how: str = "much more often for some decisions or groups than for others"
) -> None:
    warn(
        Code.SELECTIVE_LABELS,
        f"Outcomes are missing {how}. Those who have one cannot stand for the others, so no row "
        "was dropped for lack of an outcome, and figures that need none count everyone.",
    )


def _partitions(
    request: WithOutcomes, output: Output | None, table: Table
) -> Iterator[tuple[Ints, list[str]]]:
    """The rows by what the classifier said, and then by group: codes, −1 for none, and names."""
    if output is not None and output.prediction_column is not None:
        yield _by_value([output.prediction_column], table)
    elif output is not None and output.score_column is not None:
        column, sign = table.column(output.score_column), output.score_sign
        scores = sign * column.spread(column.parse()).clip(-1e100, 1e100)
        known = ~np.isnan(scores)
        if output.threshold is not None:
            codes = np.where(known, scores >= sign * output.threshold, -1)
            yield codes, ["predicted no", "predicted yes"]
        elif known.any():
            names = [f"in the {half} half of {quote(column.name)}" for half in ("lower", "upper")]
            middle = np.median(scores[known])
            upper = scores > middle if (scores > middle).any() else scores >= middle
            yield np.where(known, upper, -1), names[:: int(sign)]
    if isinstance(request, WithGroups):
        yield _by_value(request.group_columns, table)


def _by_value(names: list[str], table: Table) -> tuple[Ints, list[str]]:
    columns = {
        name: categorize(table.column(name), most=table.max_groups, warn=_ignore, pointer=None)
        for name in names
    }
    codes, groups = intersect(columns, most=table.max_groups, pointer=None)
    complete = np.array([all(group.values()) for group in groups])
    return np.where(complete[codes], codes, -1), [f"with {name_group(g)}" for g in groups]


def _ignore(code: Code, message: str) -> None:
    """The rows that count raise these warnings themselves."""
