"""aequitas's table of rates by group."""

from typing import Any

import numpy as np
import pandas as pd
from aequitas.group import Group
from numpy.typing import NDArray

from benchmarks.peers.protocol import answer
from benchmarks.timing import Timed, median_call

Array = NDArray[Any]

OUR_NAMES = {
    "pprev": "selection_rate",
    "prev": "base_rate",
    "accuracy": "accuracy",
    "tpr": "true_positive_rate",
    "fpr": "false_positive_rate",
    "fnr": "false_negative_rate",
    "tnr": "true_negative_rate",
    "precision": "precision",
    "for": "false_omission_rate",
}


def audit(repeats: int, group: Array, prediction: Array, label: Array, **_: Array) -> Timed[Any]:
    # It takes groups only as strings. Rows share one object per group, which pandas hashes once.
    names = np.array([str(number) for number in range(group.max() + 1)], dtype=object)
    frame = pd.DataFrame({"group": names[group], "score": prediction, "label_value": label})
    seconds, (rates, _columns) = median_call(lambda: Group().get_crosstabs(frame), repeats)
    rates = rates.sort_values("attribute_value")[list(OUR_NAMES)].rename(columns=OUR_NAMES)
    return Timed(seconds, rates.to_dict("list"))


if __name__ == "__main__":
    answer(audit)
