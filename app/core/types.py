"""Names shared by both halves."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]
Bools: TypeAlias = NDArray[np.bool_]

Progress: TypeAlias = Callable[[float], None]
"""Told the share of the work that is done, from 0 to 1. Cheap enough to call in a loop."""


def no_progress(share: float) -> None:
    """The listener for work that nobody watches."""


def stage(progress: Progress, start: float, end: float) -> Progress:
    """A listener for the part of the work that spans `start` to `end` of the whole."""
    return lambda share: progress(start + (end - start) * share)
