"""The peer's side of a measurement: arrays come in a file, and time and answer leave in another."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.timing import Timed


def answer(*tasks: Callable[..., Timed[Any]]) -> None:
    """Run the task that the command line names, as `task(repeats, **arrays)`."""
    name, repeats, source, target = sys.argv[1:]
    task = next(task for task in tasks if task.__name__ == name)
    with np.load(source) as arrays:
        inputs = dict(arrays)
    Path(target).write_text(json.dumps(task(int(repeats), **inputs)))
