"""Whole panels whose mixture has given expected counts, as in Carathéodory's theorem.

Each step finds a valid panel, and gives it as much probability as leaves the rest a fractional
panel that still meets the constraints. A step takes a sizeable share of what is left, so the number
of steps grows with the logarithm of the precision, and hardly with the number of kinds.

The rest can end up in a corner that holds no whole panel. A little of the mixture so far is then
stirred back into it, which moves it away from the corner, and peeling goes on.
"""

from typing import NamedTuple

import numpy as np

from app.core.selection.lottery.kinds import Kinds
from app.core.selection.optimizers.deadline import Deadline
from app.core.types import Floats, Progress, no_progress

_NEGLIGIBLE = 2e-7
_NOISE = 1e-12
_LEAST_SHARE = 1e-4
_STIRRED_BACK = 5
_NODES = 20
_MAX_STEPS = 5000
_SHORTLIST = 3


class Peeled(NamedTuple):
    """`panels` is (J, K), and `weights` is (J,)."""

    panels: Floats
    weights: Floats

    @property
    def left(self) -> float:
        return 1 - float(self.weights.sum())

    @property
    def complete(self) -> bool:
        """Whether the mixture has the counts that were asked for."""
        return self.left <= _NEGLIGIBLE


def peel(
    kinds: Kinds,
    expected: Floats,
    rng: np.random.Generator,
    deadline: Deadline,
    progress: Progress = no_progress,
) -> Peeled:
    """Valid panels for the `expected` counts, which they may account for only in part."""
    rows = kinds.rows
    # Panels keep every kind within one of its expected count for as long as they can.
    narrow = np.array([np.floor(expected + 1e-9), np.ceil(expected - 1e-9)])
    peeled = Peeled(np.empty((0, len(expected))), np.empty(0))
    for counts in (narrow, np.array([kinds.lower, kinds.upper])):
        ends, before = np.c_[counts, np.array([rows.low, rows.high])], np.inf
        while not peeled.complete and peeled.left < before / 2:
            before = peeled.left
            kept = peeled.weights * max(1 - _STIRRED_BACK * before, 0.5)
            stirred = Peeled(peeled.panels, kept)
            found = _peel_on(kinds, expected, stirred, ends, rng, deadline, progress)
            # The panels of an attempt that got less far are still of use to a later search.
            unused = np.zeros(len(found.weights) - len(kept))
            better = found.left < before
            peeled = found if better else Peeled(found.panels, np.r_[peeled.weights, unused])
    return peeled


def _peel_on(
    kinds: Kinds,
    expected: Floats,
    start: Peeled,
    ends: Floats,
    rng: np.random.Generator,
    deadline: Deadline,
    progress: Progress,
) -> Peeled:
    """Add panels until none fits. `ends` are the bounds on the counts, and then on the rows."""
    rows, count, (low, high) = kinds.rows, len(expected), ends
    # Parity's rows move with the lowest rate, so they bind each panel and not the rest.
    steady = np.r_[np.ones(count, dtype=np.bool_), rows.level == 0]
    panels, weights = list(start.panels), list(start.weights)
    rest, left, share = expected - start.weights @ start.panels, start.left, 0.5
    while left > _NEGLIGIBLE / 2 and share > _LEAST_SHARE and len(panels) < _MAX_STEPS:
        if deadline.stops():
            break
        now = np.r_[rest, rows.loads(rest)] / left
        room = np.array([now - low, high - now])
        room = np.where(steady, np.where(room * left > _NOISE, room, 0.0), np.inf)
        # Within these bounds a panel can take at least `share` of what is left.
        least, most = (
            np.maximum(high - room[1] / share, low),
            np.minimum(low + room[0] / share, high),
        )
        least[:count], most[:count] = np.ceil(least[:count] - 1e-9), np.floor(most[:count] + 1e-9)
        panel = None
        if (least <= most + 1e-9).all():
            gains = (room[0] / np.maximum(high - low, 1))[:count] * rng.uniform(0.99, 1.01, count)
            panel = _next_panel(kinds, gains, least, np.maximum(least, most), expected, deadline)
        if panel is None:
            share /= 2
            continue
        taken = np.r_[panel, rows.loads(panel)]
        used = np.array([taken - low, high - taken])
        if ((used > 1e-10) & (room == 0)).any():
            break
        step = float((room[used > 1e-10] / used[used > 1e-10]).min(initial=1.0))
        panels.append(panel)
        weights.append(step * left)
        rest, left = rest - weights[-1] * panel, left - weights[-1]
        share = min(1.1 * max(step, share), 0.5)
        progress(np.log(np.clip(left, _NEGLIGIBLE, 1)) / np.log(_NEGLIGIBLE))
    return Peeled(np.reshape(panels, (-1, count)), np.array(weights))


def _next_panel(
    kinds: Kinds, gains: Floats, least: Floats, most: Floats, expected: Floats, deadline: Deadline
) -> Floats | None:
    """A panel within the bounds. Among many kinds, those that are owed most are tried first."""
    open_kinds = np.flatnonzero((most > least)[: len(gains)])
    rest = open_kinds[np.argsort(-gains[open_kinds])][_SHORTLIST * round(expected.sum()) :]
    if len(rest) > len(open_kinds) / 3:
        fewer = most.copy()
        fewer[rest] = least[rest]
        found = kinds.find(0 * gains, deadline, gap=np.inf, nodes=_NODES, within=(least, fewer))
        if found.panel is not None:
            return found.panel
    return kinds.find(gains, deadline, gap=np.inf, nodes=_NODES, within=(least, most)).panel
