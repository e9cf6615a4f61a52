"""Reading a file with pandas, as the user of any peer would."""

from typing import Any

import pandas as pd

from benchmarks.peers.protocol import answer
from benchmarks.timing import Timed, median_call


def read_frame(path: object) -> pd.DataFrame:
    return (pd.read_csv if str(path).endswith(".csv") else pd.read_parquet)(str(path))


def read(repeats: int, path: object) -> Timed[Any]:
    return median_call(lambda: read_frame(path).shape, repeats)


if __name__ == "__main__":
    answer(read)
