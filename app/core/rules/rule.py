"""A fitted rule: a step function from score to probability, and the draw that decides."""

import hmac
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.core.stats.counts import Counts, ScoreCounts, sum_between, unlabelled_parts
from app.core.text import id_key
from app.core.types import Floats, Ints

_DRAWS = 2.0**64
_ROWS_AT_ONCE = 100_000


@dataclass(frozen=True)
class Steps:
    """One group's rule. K ascending `thresholds` separate K + 1 `probabilities`.

    A score's step is the number of thresholds at or below it, so no end needs an infinity.
    """

    thresholds: Floats
    probabilities: Floats

    def mirrored(self) -> "Steps":
        """The steps that treat −score as these treat the score. Exact, and its own inverse.

        −s ≥ t is s ≤ −t, so the step above it starts at the next number after −t.
        """
        return Steps(np.nextafter(-self.thresholds[::-1], np.inf), self.probabilities[::-1])


@dataclass(frozen=True)
class Outcome:
    """What a rule does to a sample: expected counts, and the weight left to chance. Shape (G,)."""

    counts: Counts
    randomized: Floats

    @property
    def randomized_share(self) -> float:
        return min(float(self.randomized.sum() / self.counts.everyone.sum()), 1.0)


def apply_rule(rule: Sequence[Steps], tallies: Sequence[ScoreCounts]) -> Outcome:
    """The exact expectation of each group's steps over that group's rows."""
    cells = np.zeros((5, len(rule)))
    for g, (steps, tally) in enumerate(zip(rule, tallies, strict=True)):
        edges = np.searchsorted(tally.scores, steps.thresholds)
        positive, negative = sum_between(tally.positive, edges), sum_between(tally.negative, edges)
        yes, no = steps.probabilities, 1 - steps.probabilities
        randomized = (positive + negative) @ ((yes > 0) & (no > 0))
        cells[:, g] = positive @ yes, negative @ yes, negative @ no, positive @ no, randomized
    counts = Counts(*cells[:4])
    if not (unlabelled := unlabelled_parts(tallies)):
        return Outcome(counts, cells[4])
    others = apply_rule(rule, unlabelled)
    return Outcome(counts.with_unlabelled(others.counts), cells[4] + others.randomized)


def differs_by_group(rule: Sequence[Steps]) -> bool:
    """Whether some score has another chance in one group than in another."""
    scores = np.unique(np.concatenate([[-np.inf], *(steps.thresholds for steps in rule)]))
    chances = (own.probabilities[np.searchsorted(own.thresholds, scores, "right")] for own in rule)
    first = next(chances)
    return any(not np.allclose(first, other, rtol=0, atol=1e-9) for other in chances)


class StepIndex:
    """All groups' steps in one list, so that one search finds the step of every row.

    `probabilities` and `steps` have one entry per place in the list: its chance, and its position
    among its group's steps.
    """

    def __init__(self, rule: Sequence[Steps]) -> None:
        self.probabilities = np.concatenate([own.probabilities for own in rule])
        self.steps = np.concatenate([np.arange(len(own.probabilities)) for own in rule])
        floors = np.concatenate([np.append(-np.inf, own.thresholds) for own in rule])
        # Complex numbers sort by their real part first: here the group, and then the score.
        pairs = np.column_stack((np.cumsum(self.steps == 0) - 1, floors))
        self._floors = pairs.view(np.complex128).ravel()

    def locate(self, groups: Ints, scores: Floats) -> Ints:
        """Each row's place in the list: the last of its group's steps that its score reaches."""
        places = np.empty(len(groups), dtype=np.intp)
        for start in range(0, len(groups), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            places[part] = np.searchsorted(self._floors, groups[part] + 1j * scores[part], "right")
        return places - 1


class Lottery:
    """Decisions that depend only on a salt, a person's id and their probability.

    The answer is yes where the first 8 bytes, big-endian, of HMAC-SHA256(salt, id as UTF-8),
    divided by 2⁶⁴, are below the probability. The id "7.0" draws as "7".
    """

    def __init__(self, salt: bytes) -> None:
        self._salt = salt

    def draw(self, person: str) -> int:
        """The person's number, from 0 to 2⁶⁴ − 1."""
        digest = hmac.digest(self._salt, id_key(person).encode(), "sha256")
        return int.from_bytes(digest[:8], "big")

    def decide(self, person: str, probability: float) -> int:
        """1 for yes and 0 for no."""
        if probability in (0, 1):
            return int(probability)
        # Python compares an integer with a float exactly, and the product is exact too.
        return int(self.draw(person) < probability * _DRAWS)
