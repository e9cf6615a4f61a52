"""Leximin over whole panels by column generation (Flanigan et al. 2021).

A round's prices y say what one more seat for each kind is worth. No mixture of valid panels reaches
a level above max over panels of y · chances, less y · the fixed chances. An integer program finds
that panel, which joins the mixture until the bound is met.
"""

from typing import NamedTuple

import numpy as np

from app.core.selection.lottery.kinds import Kinds
from app.core.selection.lottery.levels import Round, fractional_round, mixture_round, settled
from app.core.selection.optimizers.deadline import Deadline
from app.core.types import Floats, Progress, no_progress

_CLOSE = 1e-8
# HiGHS stops within an absolute 1e-6 of the best gain, which this makes 1e-9 of a chance.
_GAIN_SCALE = 1e3
_NODES = 500
# The rest of the time is for evening out the higher chances over the panels already found.
_SEARCH_SHARE = 0.7


class Mixed(NamedTuple):
    """Panels (J, K) with their weights, and a bound on the lowest chance that is not settled."""

    panels: Floats
    weights: Floats
    bound: float
    proven: bool


def leximin_mixture(
    kinds: Kinds, panels: Floats, deadline: Deadline, progress: Progress = no_progress
) -> Mixed:
    """Starts from at least one valid panel. Some kind's chance must be open."""
    fixed, search = settled(kinds), Deadline(_SEARCH_SHARE * deadline.remaining)
    bounds, proven = [], True
    while True:
        found, proof = mixture_round(kinds, fixed, panels), fractional_round(kinds, fixed)
        while proof.level - found.level > _CLOSE and not search.stops():
            panel, bound = _best_panel(kinds, fixed, found, search)
            proof = found._replace(level=bound) if bound < proof.level else proof
            if panel is None:
                break
            panels = np.vstack([panels, panel])
            found = mixture_round(kinds, fixed, panels)
        bounds.append(proof.level)
        closed = (gap := proof.level - found.level) <= 2 * _CLOSE
        proven = proven and closed
        # Only the prices behind the bound speak for all panels, and not just for the known ones.
        fixed[proof.stuck(fixed, gap) if closed else found.stuck(fixed)] = found.level
        progress(1 - np.isnan(fixed).mean())
        if (done := not np.isnan(fixed).any()) or deadline.stops():
            deadline.cut_short |= search.cut_short
            return Mixed(panels, found.weights, bounds[0], proven and done)


def _best_panel(
    kinds: Kinds, fixed: Floats, found: Round, deadline: Deadline
) -> tuple[Floats | None, float]:
    """A panel that would raise the level, if one is found, and a bound on the level."""
    gains, owed = found.prices / kinds.sizes, found.prices @ np.nan_to_num(fixed)
    bound = np.inf
    for gap, nodes in (0.01, _NODES), (0.0, None):
        best = kinds.find(_GAIN_SCALE * gains, deadline, gap=gap, nodes=nodes)
        bound = min(bound, max(best.bound / _GAIN_SCALE - float(owed), found.level))
        if best.panel is not None and gains @ best.panel - owed > found.level + _CLOSE:
            return best.panel, bound
    return None, bound
