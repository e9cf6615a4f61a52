"""A column that can describe a subgroup: amounts, in bands if need be, or categories."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.inputs.predictors import Predictor
from app.tabular.groups import categorize
from app.tabular.table import Table

_SAMPLE = 50_000
_FEW_AMOUNTS = 12
_IN_CACHE = 2**15


class Levels(NamedTuple):
    """Row i has the level `codes[i]`: first the `bands`, ascending, and then the `categories`.

    A band is its lowest and highest value. The category "" is the missing value.
    """

    name: str
    codes: NDArray[np.integer[Any]]
    bands: list[tuple[float, float]]
    categories: list[str]

    @property
    def size(self) -> int:
        return len(self.bands) + len(self.categories)


def as_levels(predictor: Predictor, table: Table, bands: int) -> Levels:
    """Categories, or at most `bands` bands of about equal size. Equal amounts share a band.

    A column of few amounts has a band for each.
    """
    name, pointer, amounts = predictor
    column = table.column(name, pointer)
    if amounts is None:
        codes, labels = categorize(
            column, most=table.max_groups, warn=table.warn, pointer=pointer, narrow=True
        )
        return Levels(column.name, codes, [], labels)
    values = column.parse()
    # Sorting every value is quick, and gives each band's true ends.
    ordered = np.sort(values)[: np.count_nonzero(~np.isnan(values))]
    rises = ordered[1:] > ordered[:-1]
    if np.count_nonzero(rises) < max(bands, _FEW_AMOUNTS):
        tops = ordered[:-1][rises]
    else:
        sample = amounts[:: 1 + len(amounts) // _SAMPLE]
        sample = ordered if np.isnan(sample).all() else sample[~np.isnan(sample)]
        tops = np.unique(np.quantile(sample, np.arange(1, bands) / bands, method="inverted_cdf"))
    tops = np.append(tops[tops < ordered[-1]], ordered[-1])
    lows = np.append(ordered[0], ordered[np.searchsorted(ordered, tops[:-1], "right")])
    band = np.isnan(values) * np.uint8(len(tops))
    for start in range(0, len(values), _IN_CACHE):
        part = slice(start, start + _IN_CACHE)
        band[part] += (values[part] > tops[:-1, None]).sum(axis=0, dtype=np.uint8)
    missing = [""] * (len(ordered) < len(values))
    ends = list(zip(lows.tolist(), tops.tolist(), strict=True))
    return Levels(column.name, column.spread(band), ends, missing)
