"""A draw from a list of sets that anyone can repeat with SHA-256 and whole numbers.

docs/lotteries.md is the specification, and its test vector pins every byte of it.
"""

import hashlib
import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate

TICKETS = 2**52


class TicketList:
    """Sets of ids with their probabilities, in a form that depends on no order.

    Each set holds ⌊probability × 2⁵²⌋ tickets. `commitment` is the SHA-256 of one line per set.
    """

    def __init__(self, sets: Iterable[Sequence[str]], probabilities: Sequence[float]) -> None:
        lines = sorted(
            (b"".join(b" %d:%b" % (len(id_), id_) for id_ in sorted(map(str.encode, ids))), k)
            for k, ids in enumerate(sets)
        )
        self._positions = [k for _, k in lines]
        tickets = [math.floor(probabilities[k] * TICKETS) for k in self._positions]
        self._ends = list(accumulate(tickets))
        digest = hashlib.sha256()
        for count, (members, _) in zip(tickets, lines, strict=True):
            digest.update(b"%d%b\n" % (count, members))
        self.commitment = digest.hexdigest()

    def ticket(self, seed_text: str) -> int:
        """The winning ticket, counted from 0."""
        return text_to_number(f"{self.commitment}\n{seed_text}") % self._ends[-1]

    def holder(self, ticket: int) -> int:
        """The position, in the list as it was given, of the set that holds this ticket."""
        return self._positions[bisect_right(self._ends, ticket)]


def text_to_number(text: str) -> int:
    """The text's SHA-256, as a whole number."""
    return int.from_bytes(hashlib.sha256(text.encode()).digest(), "big")
