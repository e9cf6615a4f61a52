"""Each group's rates against those of a reference group."""

import numpy as np

from app.core.stats.comparisons import (
    all_pairs,
    difference_interval,
    fisher_p_values,
    holm,
    ratio_interval,
)
from app.core.stats.counts import Counts
from app.core.stats.missing_labels import shown
from app.core.stats.rates import RATES, SELECTION_RATE
from app.core.types import Floats
from app.features.rates.measures import NO_LABELS, describe_estimates, number_or_none
from app.features.rates.schemas import Comparison
from app.inputs.schemas import Estimate, Favorable


def describe_p_values(p_values: Floats, reference: int) -> list[dict[str, float | None]]:
    """The three p-values of each group's test against the reference."""
    p = np.where(np.arange(len(p_values)) == reference, np.nan, p_values)
    names = ("p_value", "p_value_adjusted", "p_value_all_pairs")
    columns = np.array([p, holm(p), all_pairs(p)])
    return [dict(zip(names, map(number_or_none, row), strict=True)) for row in columns.T.tolist()]


def versus_reference(
    counts: Counts, reference: int, favorable: Favorable, confidence: float, *, labelled: bool
) -> list[dict[str, Comparison] | None]:
    """For each group, its comparison in each rate. None for the reference."""
    rates = {name: rate for name, rate in RATES.items() if labelled or rate is SELECTION_RATE}
    favored = counts.favored(yes_is_good=favorable == "yes")
    shares = [*(shown(rate, counts) for rate in rates.values()), (favored, counts.everyone)]
    x, n = np.array(shares).swapaxes(0, 1)
    table = np.array(np.broadcast_arrays(x, n, x[:, [reference]], n[:, [reference]]))
    flat, count = table.reshape(4, -1), len(favored)
    undefined = "the rate is undefined in this group or in the reference"
    differences = describe_estimates(difference_interval(*flat, confidence=confidence), undefined)
    ratios = describe_estimates(
        ratio_interval(*flat, confidence=confidence), f"{undefined}, or is 0 in the reference"
    )
    tests = fisher_p_values(*flat).reshape(-1, count)
    p_values = [each for row in tests for each in describe_p_values(row, reference)]
    lacking, nothing = Estimate(reason=NO_LABELS), dict.fromkeys(p_values[0])
    unlabelled = dict.fromkeys(RATES, Comparison(difference=lacking, ratio=lacking, **nothing))

    def comparisons(g: int) -> dict[str, Comparison]:
        places = dict(zip([*rates, "favorable_rate"], range(g, x.size, count), strict=True))
        return unlabelled | {
            name: Comparison(difference=differences[k], ratio=ratios[k], **p_values[k])
            for name, k in places.items()
        }

    return [None if g == reference else comparisons(g) for g in range(count)]
