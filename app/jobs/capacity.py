"""How many tasks may run at once, and whose."""

from collections import Counter


class Capacity:
    """Counts each caller's running tasks, and says whether another may start.

    Anyone may use the `shared` places. When those are taken, a caller with nothing running may use
    one of the `spare` places, so that one caller's long tasks cannot hold up another's short one.
    The code that uses this class does the locking.
    """

    def __init__(self, shared: int, spare: int) -> None:
        self._shared = shared
        self._spare = spare
        self.running: Counter[str] = Counter()

    def has_room(self, owner: str) -> bool:
        spare = 0 if self.running[owner] else self._spare
        return self.running.total() < self._shared + spare
