"""Groups that are known only as each person's chance of being in them."""

from typing import NamedTuple

import numpy as np

from app.core.audits.proxies import ProxyFit
from app.core.errors import InvalidInput
from app.core.stats.reference import most_favored
from app.core.text import quote, quote_all, value_key
from app.core.types import Floats
from app.features.rates.measures import warn_of_small_groups
from app.inputs.people import People
from app.inputs.rows import RequiredColumn, required
from app.inputs.schemas import RowsRequest
from app.schemas.common import Group
from app.tabular.table import Table

ASSUMPTION = (
    "These estimates are right if the probabilities are calibrated, and if they tell nothing about "
    "a person's result or controls beyond their group. Where they do, as a home address can "
    "through income, the estimates are biased, often toward a larger disparity. The data cannot "
    "test this, and the intervals do not allow for it."
)
# Probabilities that were rounded to two decimals can miss 1 by this much each.
_ROUNDING = 0.005
_POINTER = "/group_probabilities"


def as_group(name: str) -> Group:
    return {"group": name}


class Proxies(NamedTuple):
    """`probabilities` is of shape (N, G)."""

    names: list[str]
    probabilities: Floats
    fit: ProxyFit

    @property
    def groups(self) -> list[Group]:
        return list(map(as_group, self.names))

    def reference(self, wanted: str | None, favor: Floats) -> int:
        """The group that a request names, or else the `most_favored`."""
        if wanted is None:
            return most_favored(favor, self.fit.effective_size)
        keys = [*map(value_key, self.names)]
        for spellings, key in ((self.names, wanted), (keys, value_key(wanted))):
            if key in spellings:
                return spellings.index(key)
        detail = f"There is no group {quote(wanted)}. The groups are {quote_all(self.names, 20)}."
        raise InvalidInput(detail, pointer="/reference_group")


def probability_columns(request: RowsRequest, columns: dict[str, str]) -> list[RequiredColumn]:
    return [each for name in columns.values() for each in required(request, {_POINTER: name})]


def read_proxies(columns: dict[str, str], people: People) -> Proxies:
    probabilities = _read_probabilities(columns, people.table)
    proxies = Proxies(list(columns), probabilities, ProxyFit(probabilities, people.frequencies))
    if not proxies.fit.informative:
        raise InvalidInput(
            "The probabilities cannot tell the groups apart: one group's follow from the others', "
            "as when they are the same in every row, or are always 0.",
            pointer=_POINTER,
        )
    counted = "people's worth of information"
    warn_of_small_groups(proxies.groups, proxies.fit.effective_size, people.table.warn, counted)
    return proxies


def _read_probabilities(columns: dict[str, str], table: Table) -> Floats:
    """Of shape (N, G). Rounded probabilities are scaled to sum to exactly 1."""
    names = [table.column(name, _POINTER).name for name in columns.values()]
    if len(set(names)) < len(names):
        raise InvalidInput(f"{quote_all(names)} name a column twice.", pointer=_POINTER)
    probabilities = np.column_stack([table.numbers(name, _POINTER) for name in names])
    for name, column in zip(names, probabilities.T, strict=True):
        if (outside := (column < 0) | (column > 1)).any():
            reason = (
                "is not a probability from 0 to 1. If these are percentages, divide them by 100"
            )
            table.refuse(name, outside, reason, _POINTER)
    totals = probabilities.sum(axis=1)
    if (wrong := np.abs(totals - 1) > _ROUNDING * len(names) + 1e-9).any():
        row = table.row_number(int(wrong.argmax()))
        raise InvalidInput(
            f"In row {row}, the probabilities in {quote_all(names)} sum to "
            f"{totals[wrong.argmax()]:.6g}, and not to 1. Of {table.rows:,} rows, {wrong.sum():,} "
            "do not. Every group needs a column, including one for everyone else.",
            pointer=_POINTER,
            row=row,
        )
    return np.asarray(probabilities / totals[:, None])
