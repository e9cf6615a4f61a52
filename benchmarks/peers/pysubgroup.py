"""pysubgroup's beam search, over its own conditions: five bands of an amount, or one category."""

from typing import Any

import numpy as np
import pandas as pd
import pysubgroup as ps
from numpy.typing import NDArray

from benchmarks.peers.protocol import answer
from benchmarks.timing import Timed, median_call


def search(repeats: int, prediction: NDArray[Any], **features: NDArray[Any]) -> Timed[Any]:
    frame = pd.DataFrame(features).assign(refused=prediction == 0)
    # It takes a column for categories by its type, and fails on pandas's type for text.
    frame = frame.astype({name: object for name in features if features[name].dtype.kind == "i"})

    def best() -> Any:
        conditions = ps.create_selectors(frame, nbins=5, ignore=["refused"])
        target, quality = ps.BinaryTarget("refused", True), ps.StandardQF(0.5)
        task = ps.SubgroupDiscoveryTask(frame, target, conditions, quality, 5, depth=3)
        return ps.BeamSearch(beam_width=20).execute(task).to_descriptions()[0][1]

    seconds, subgroup = median_call(best, repeats)
    return Timed(seconds, np.flatnonzero(subgroup.covers(frame)).tolist())


if __name__ == "__main__":
    answer(search)
