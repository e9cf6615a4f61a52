"""Reading a file with pandas, as the user of any peer would."""

from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.peers.protocol import answer
from benchmarks.timing import Timed, median_call


def read_frame(path: object, **options: Any) -> pd.DataFrame:
    readers = {".csv": pd.read_csv, ".parquet": pd.read_parquet, ".xlsx": pd.read_excel}
    return readers[Path(str(path)).suffix](str(path), **options)


def read(repeats: int, path: object) -> Timed[Any]:
    return median_call(lambda: read_frame(path).shape, repeats)


if __name__ == "__main__":
    answer(read)
