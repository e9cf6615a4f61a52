"""Global searches over the rates that predictive parity and test fairness make groups share.

A band is a center (precision, false omission rate) and a width, the tolerance. Given the band,
the groups are independent. The searches halve boxes of centers. Every band centered in a box lies
inside one that is wider by the box's side, and that wide band bounds the whole box.
Predictive parity leaves the second rate free, and never halves that side.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from app.core.rules.bands import Bands
from app.core.rules.goal import Goal
from app.core.rules.hull import Region
from app.core.types import Bools, Floats, Progress, no_progress

PROVEN = 1e-9
"""A loss or a width this near to its bound counts as the least."""

# Bands are this much wider than asked, so that rounding cannot empty one of width zero.
_PADDING = 2.0**-43
_ROUNDS = 240
_SHARPENING_ROUNDS = 60
_WORK_PER_ROUND = 2**13
_FEWEST_BOXES = 32
_WIDTH_LEVELS = 30
_WIDTH_BOXES = 256

# A box is a row: its center, its sides, its lower bound, and the axis to halve next.
_CENTER, _SIDES, _BOUND, _AXIS = slice(0, 2), slice(2, 4), 4, 5


@dataclass(frozen=True)
class Optimum:
    """Each group's point, shape (G, 2). No rule's regret per unit of weight is below `bound`."""

    points: Floats
    bound: float


class BandSearch:
    def __init__(self, regions: Sequence[Region], goal: Goal) -> None:
        self._goal = goal
        # The rates divide by the share selected or rejected, so a thin margin magnifies rounding.
        self._padding = _PADDING * max(0.01 / goal.min_selection_rate, 1)
        self._bands = Bands(regions, goal)
        self._shares = self._bands.sizes / self._bands.sizes.sum()
        self._searched = np.array([1.0, len(goal.criterion.rates) - 1])

    def least_loss(
        self, start: Floats | None = None, progress: Progress = no_progress
    ) -> Optimum | None:
        """The best band, or None if the search finds none that every group reaches."""
        *_, (regret, center, bound) = self._branch_and_bound(start, progress)
        if regret == math.inf:
            return None
        s, t, _ = self._try(center[None])
        return Optimum(np.column_stack((s[0], t[0])) * self._bands.sizes[:, None], bound)

    def is_impossible(self) -> bool:
        """Whether it is proven that no band serves every group."""
        for regret, _, bound in self._branch_and_bound(None, no_progress):
            if regret < math.inf or bound == math.inf:
                break
        return bound == math.inf

    def least_width(self) -> tuple[float, Floats]:
        """The narrowest band that every group reaches, and its center.

        The width that a center needs changes by at most twice the distance that it moves.
        """
        corners = np.array(list(itertools.product(*({-a, a} for a in self._searched))))
        centers = np.full((1, 2), 0.5)
        best, center = 1.0, centers[0]
        for level in range(1, _WIDTH_LEVELS + 1):
            side = 2.0**-level
            centers = (centers[:, None] + corners * side / 2).reshape(-1, 2)
            bracket = max(best - 2.75 * side, 0), best + 1.25 * side
            widths = self.widths(centers, *bracket, steps=5).max(axis=1)
            if widths.min() < best:
                best, center = float(widths.min()), centers[np.argmin(widths)]
            order = np.argsort(widths, kind="stable")[:_WIDTH_BOXES]
            centers = centers[order[widths[order] < best + 1.25 * side]]
            if not len(centers):
                break
        return best, center

    def widths(self, centers: Floats, least: float, most: float, *, steps: int) -> Floats:
        """By bisection, the width that each group needs at each center, or `most`. Shape (N, G)."""
        enough = np.full((len(centers), len(self._shares)), most)
        for step in range(1, steps + 1):
            trial = enough - (most - least) / 2**step
            reached = self._bands.reachable(*self._limits(centers, trial[..., None]))
            enough = np.where(reached, trial, enough)
        return enough

    def _branch_and_bound(
        self, start: Floats | None, progress: Progress
    ) -> Iterator[tuple[float, Floats, float]]:
        """After each round: the least regret found, its center, and the bound on any other."""
        center = np.full(2, 0.5) if start is None else start
        best = float(self._regret(center[None])[0])
        batch = max(_WORK_PER_ROUND // len(self._shares), _FEWEST_BOXES)
        fresh, waiting = np.array([[0.5, 0.5, 1.0, 1.0, 0.0, 0.0]]), np.empty((0, 6))
        sharpened = 0
        for done in range(_ROUNDS):
            progress(done / _ROUNDS)
            trials = self._relax(fresh)
            regret = self._regret(trials)
            if len(trials) and regret.min() < best:
                best, center = float(regret.min()), trials[np.argmin(regret)]
            waiting = np.concatenate((waiting, fresh))
            waiting = waiting[waiting[:, _BOUND] < best]
            waiting = waiting[np.argsort(waiting[:, _BOUND], kind="stable")]
            bound = float(waiting[:, _BOUND].min(initial=best))
            yield best, center, bound
            if not len(waiting) or sharpened == _SHARPENING_ROUNDS:
                return
            # Once the loss is proven, a few more rounds put the point exactly on its corner.
            if best - bound <= PROVEN:
                batch, sharpened = _FEWEST_BOXES, sharpened + 1
            fresh, waiting = _halve(waiting[:batch]), waiting[batch:]

    def _relax(self, boxes: Floats) -> Floats:
        """Fill in each box's bound and axis, and return centers that are worth a try.

        The wide band's own solution shows both where to look and which rate is too spread out.
        """
        low, high = self._limits(boxes[:, _CENTER], self._goal.tolerance + boxes[:, None, _SIDES])
        s, t, reached = self._bands.best(low, high)
        rates = np.clip(self._bands.rates(s, t), low, high)
        least, most = rates.min(axis=1), rates.max(axis=1)
        excess = (most - least - self._goal.tolerance - 2.5 * self._padding) * self._searched
        alive = reached.all(axis=1)
        bounds = self._goal.regret(s, t) @ self._shares
        # A box whose solution meets the tolerance already has nothing more to give.
        boxes[:, _BOUND] = np.where(alive & (excess.max(axis=1) > 0), bounds, np.inf)
        boxes[:, _AXIS] = np.argmax(excess, axis=1)
        return np.asarray((least + most)[alive] / 2)

    def _regret(self, centers: Floats) -> Floats:
        s, t, reached = self._try(centers)
        return np.where(reached.all(axis=1), self._goal.regret(s, t) @ self._shares, np.inf)

    def _try(self, centers: Floats) -> tuple[Floats, Floats, Bools]:
        # Wider than a box that `_relax` closes, so that its solution is sure to be found here.
        return self._bands.best(*self._limits(centers, self._goal.tolerance + 2 * self._padding))

    def _limits(self, centers: Floats, width: float | Floats) -> tuple[Floats, Floats]:
        half = width / 2 + self._padding + (1 - self._searched)
        return centers[:, None] - half, centers[:, None] + half


def _halve(boxes: Floats) -> Floats:
    cut = np.eye(2)[boxes[:, _AXIS].astype(int)] * boxes[:, _SIDES] / 2
    halves = np.stack((boxes, boxes))
    halves[:, :, _SIDES] -= cut
    halves[:, :, _CENTER] += np.stack((-cut, cut)) / 2
    return halves.reshape(-1, boxes.shape[1])
