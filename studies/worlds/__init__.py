"""The catalog of simulated worlds whose truth is known, built as real decisions are made.

Each module lists the worlds of one subject in `WORLDS`. The studies draw many samples of each, and
`tests/worlds` draws a few seeded ones.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

Columns = dict[str, list[Any]]


class World(NamedTuple):
    """`fields` name its columns as a request does, and `truth` has the figures that hold in it."""

    name: str
    draw: Callable[[np.random.Generator], Columns]
    fields: dict[str, Any]
    truth: dict[str, Any]

    def request(self, seed: int, **changes: Any) -> dict[str, Any]:
        """A request on one sample."""
        return {"data": {"columns": self.draw(np.random.default_rng(seed))}} | self.fields | changes
