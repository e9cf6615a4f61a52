"""oxonfair's search for one threshold per group, on its default fast path."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from oxonfair import DataDict, FairPredictor, group_metrics

from benchmarks.peers.protocol import answer
from benchmarks.timing import Timed, median_call

Array = NDArray[Any]

# Its metrics of these names average over pairs of groups. These take the widest gap, as ours do.
GAPS = {
    "demographic_parity": group_metrics.pos_pred_rate.max_diff,
    "equalized_odds": group_metrics.equalized_odds_max,
}


def fit(
    repeats: int,
    group: Array,
    score: Array,
    label: Array,
    criterion: Array,
    tolerance: Array,
    **_: Array,
) -> Timed[Any]:
    """Only the fit is timed. The answer is its decision for each row."""
    rows = DataDict(label, np.column_stack((1 - score, score)), group)

    def call() -> FairPredictor:
        gap = GAPS[str(criterion)]
        return FairPredictor(None, rows).fit(group_metrics.accuracy, gap, float(tolerance))

    seconds, fitted = median_call(call, repeats)
    return Timed(seconds, np.asarray(fitted.predict(rows)).tolist())


if __name__ == "__main__":
    answer(fit)
