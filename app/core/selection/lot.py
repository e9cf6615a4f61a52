"""The lot that breaks ties. Anyone can repeat it from the seed and the ids."""

from collections.abc import Sequence
from hashlib import sha256

import numpy as np

from app.core.text import id_key
from app.core.types import Ints


def lot_order(ids: Sequence[str], seed: int) -> Ints:
    """The positions of `ids` in ascending order of SHA-256("seed:id"). The first wins a tie.

    Two people's order depends on neither the order of the rows nor who else is there.
    """
    tickets = b"".join(sha256(f"{seed}:{id_key(id_)}".encode()).digest()[:8] for id_ in ids)
    return np.argsort(np.frombuffer(tickets, ">u8").astype(np.uint64), kind="stable")
