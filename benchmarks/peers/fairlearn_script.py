"""What someone would write in place of `evenhand audit`. The whole process is timed."""

import json
import sys

import pandas as pd
from fairlearn import metrics

NAMES = ["selection_rate", "true_positive_rate", "false_positive_rate", "false_negative_rate"]

if __name__ == "__main__":
    people = pd.read_csv(sys.argv[1])
    rates = metrics.MetricFrame(
        metrics={name: getattr(metrics, name) for name in NAMES},
        y_true=people["label"],
        y_pred=people["prediction"],
        sensitive_features=people["group"],
    )
    json.dump(rates.by_group.to_dict("list"), sys.stdout)
