"""How good the selection that was found is, and what a lot or an empty place means for it."""

import math
import re

import numpy as np

from app.core.warnings import Code
from app.features.selection.optimization.schemas import OptimizationRequest, OptimizationResult
from app.features.selection.shared import findings
from app.reports import words
from app.schemas.common import Finding


def find(request: OptimizationRequest, result: OptimizationResult) -> Finding:
    if nobody := [each.message for each in result.warnings if each.code == Code.NOBODY_SELECTED]:
        first, *rest = re.split(r"(?<=\.) (?=With groups)", words.visible(nobody[0]))
        headline = words.headline(first, "Nobody can be selected under these rules.")
        notes = rest if headline == first else [first, *rest]
        return Finding(headline=headline, notes=[*notes, findings.GOOD_OUTCOME])
    constrained = bool(
        request.constraints and request.constraints.model_dump(exclude_defaults=True)
    )
    proven, empty = is_proven(result), _empty_places(request, result)
    notes = []
    if empty:
        notes.append(
            "The number of places is only an upper limit, and nobody else whom the rules "
            "allow was found to add anything. To fill every place, give it as the lower limit too."
        )
    if not findings.leaves_to_chance(result.candidates.frame):
        notes += findings.decided_by_lot(result.tied, result.selected)
    notes += findings.rates_by_group(result.groups)
    if constrained or result.family == "threshold":
        notes += _within_limits(result, proven=proven)
    else:
        notes += findings.stability_notes(result)
    headline = _headline(result, empty, constrained=constrained, proven=proven)
    return Finding(headline=headline, notes=[*notes, findings.what_is_good(request.utility)])


def is_proven(result: OptimizationResult) -> bool:
    """Whether the gap is only rounding. Near a bound of 0, one person's worth is the measure."""
    contributions = result.candidates.frame["contribution"].to_numpy()
    scale = max(abs(result.upper_bound or 0), np.abs(contributions).max())
    return result.optimality_gap is not None and result.optimality_gap <= words.ROUNDING * scale


def _headline(result: OptimizationResult, empty: int, *, constrained: bool, proven: bool) -> str:
    if not result.expected_size:
        return "The best choice found is to select nobody."
    size = words.count(result.expected_size)
    everyone = words.counted(len(result.candidates), "candidate")
    found, also = f"This selection of {size} of {everyone}", []
    if findings.leaves_to_chance(result.candidates.frame):
        found = f"This lottery, which selects {size} of {everyone} on average,"
    elif result.tied:
        also.append(f"a lot decided among {len(result.tied):,} who were tied")
    if empty:
        also.insert(0, f"it leaves {words.counted(empty, 'place')} empty")
    allowed = "that the rules allow" if constrained else "possible"
    if result.optimality_gap is None:
        claim = "is the best that was found, though a better one may exist"
    elif proven:
        claim = f"is the best {allowed}"
    else:
        most = words.at_most(result.optimality_gap, 2)
        claim = f"is worth at most {most} less than the best {allowed}"
    endings = [f"; {' and '.join(also[:count])}" for count in range(len(also), 0, -1)]
    return words.headline(*(f"{found} {claim}{ending}." for ending in [*endings, ""]))


def _empty_places(request: OptimizationRequest, result: OptimizationResult) -> int:
    size = request.constraints and request.constraints.size
    if not size or size.max is None:
        return 0
    places = min(size.max, len(result.candidates))
    return math.floor(places - (result.expected_size or 0) + 1e-6)


def _within_limits(result: OptimizationResult, *, proven: bool) -> list[str]:
    """Names no swap, since the measures of stability know nothing of what is allowed."""
    if (stability := result.stability) is None:
        return []
    if stability.swap_stable and stability.locally_stable:
        return ["Even without rules, no single swap or addition would gain."]
    limits = "a formula and the rules" if result.family == "threshold" else "the rules"
    if proven:
        return []
    if result.converged and result.family == "set":
        return [f"No single swap or addition that {limits} allow would gain."]
    return [f"The swaps in the tables ignore what {limits} allow, and are no recommendation."]
