"""A fitted rule: a step function from score to probability, and the draw that decides."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.core.classifier.counts import Counts, ScoreCounts, sum_between
from app.core.types import Floats

_DRAWS = 2.0**64
_BLOCK_SIZE = 64

_match_whole = re.compile(r"(-?(?:0|[1-9][0-9]*))\.0+").fullmatch


@dataclass(frozen=True)
class Steps:
    """One group's rule. K ascending `thresholds` separate K + 1 `probabilities`.

    A score's step is the number of thresholds at or below it, so no end needs an infinity.
    """

    thresholds: Floats
    probabilities: Floats


@dataclass(frozen=True)
class Outcome:
    """What a rule does to a sample: expected counts, and the weight left to chance. Shape (G,)."""

    counts: Counts
    randomized: Floats

    @property
    def randomized_share(self) -> float:
        return min(float(self.randomized.sum() / self.counts.size.sum()), 1.0)


def apply_rule(rule: Sequence[Steps], tallies: Sequence[ScoreCounts]) -> Outcome:
    """The exact expectation of each group's steps over that group's rows."""
    cells = np.zeros((5, len(rule)))
    for g, (steps, tally) in enumerate(zip(rule, tallies, strict=True)):
        edges = np.searchsorted(tally.scores, steps.thresholds)
        positive, negative = sum_between(tally.positive, edges), sum_between(tally.negative, edges)
        yes, no = steps.probabilities, 1 - steps.probabilities
        randomized = (positive + negative) @ ((yes > 0) & (no > 0))
        cells[:, g] = positive @ yes, negative @ yes, negative @ no, positive @ no, randomized
    return Outcome(Counts(*cells[:4]), cells[4])


class Lottery:
    """Decisions that depend only on a salt, a person's id and their probability.

    The answer is yes where the first 8 bytes, big-endian, of HMAC-SHA256(salt, id as UTF-8),
    divided by 2⁶⁴, are below the probability. The salt has at most 64 bytes.

    The id "7.0" draws as "7": which of the two arrives depends on the file and on its other rows.
    """

    def __init__(self, salt: bytes) -> None:
        # RFC 2104, with both padded keys hashed once: half the time of `hmac.digest` for each id.
        key = salt.ljust(_BLOCK_SIZE, b"\0")
        self._inner = hashlib.sha256(bytes(byte ^ 0x36 for byte in key))
        self._outer = hashlib.sha256(bytes(byte ^ 0x5C for byte in key))

    def draw(self, person: str) -> int:
        """The person's number, from 0 to 2⁶⁴ − 1."""
        if "." in person and (whole := _match_whole(person)):
            person = whole[1]
        inner, outer = self._inner.copy(), self._outer.copy()
        inner.update(person.encode())
        outer.update(inner.digest())
        return int.from_bytes(outer.digest()[:8], "big")

    def decide(self, person: str, probability: float) -> int:
        """1 for yes and 0 for no."""
        if probability in (0, 1):
            return int(probability)
        # Python compares an integer with a float exactly, and the product is exact too.
        return int(self.draw(person) < probability * _DRAWS)
