"""The time that a search may take."""

import math
import time


class Deadline:
    """Counts down from its creation, and remembers whether any search was cut short by it."""

    def __init__(self, seconds: float = math.inf) -> None:
        self._end = time.monotonic() + seconds
        self.cut_short = False

    @property
    def remaining(self) -> float:
        return max(self._end - time.monotonic(), 0.0)

    def stops(self) -> bool:
        """Whether time is up.

        A true answer marks the search as cut short. So ask only when there is work left to do, and
        skip that work if the answer is true.
        """
        self.cut_short = self.cut_short or self.remaining == 0
        return self.cut_short
