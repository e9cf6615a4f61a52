"""Who is surely on one side of the line between the last place and the first one out."""

import numpy as np
from scipy import special

from app.core.types import Floats


def cut_line(merit: Floats, places: int) -> float:
    """Halfway between the last merit that gets a place and the next. Needs 0 < places < N."""
    return float(np.sort(merit)[::-1][places - 1 : places + 1].mean())


def review_values(merit: Floats, error: Floats, noise: float, line: float) -> Floats:
    """What one more review of each candidate would add to the merit selected, on average.

    It moves a merit by a normal amount of deviation s = error² / √(error² + noise²), and pays only
    where it crosses the line: s·(φ(z) − z·Φ(−z)), at z = |merit − line| / s.
    """
    move = error**2 / np.hypot(error, noise)
    z = np.divide(np.abs(merit - line), move, out=np.zeros(len(move)), where=move > 0)
    return np.asarray(move * (np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) - z * special.ndtr(-z)))
