"""aequitas's table of rates by group."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from aequitas.group import Group
from numpy.typing import NDArray

from benchmarks.peers.pandas import read_frame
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
    return _crosstabs(lambda: frame, repeats)


def audit_file(repeats: int, path: Array, usecols: bool = False) -> Timed[Any]:
    names = {"group": "group", "prediction": "score", "label": "label_value"}
    options = {"usecols": list(names)} if usecols else {}
    return _crosstabs(
        lambda: read_frame(path, **options)[list(names)].rename(columns=names), repeats
    )


def _crosstabs(frame: Callable[[], pd.DataFrame], repeats: int) -> Timed[Any]:
    seconds, (rates, _columns) = median_call(lambda: Group().get_crosstabs(frame()), repeats)
    rates = rates.sort_values("attribute_value")[list(OUR_NAMES)].rename(columns=OUR_NAMES)
    return Timed(seconds, rates.to_dict("list"))


if __name__ == "__main__":
    answer(audit, audit_file)
