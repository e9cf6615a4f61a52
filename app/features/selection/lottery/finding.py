"""What a lottery's result says."""

from app.features.selection.lottery import finding_merit
from app.features.selection.lottery.schemas import LotteryRequest, LotteryResult
from app.features.selection.shared.findings import GOOD_OUTCOME
from app.features.selection.shared.report import lotteries
from app.reports import words
from app.schemas.common import Caution, Finding


def find(request: LotteryRequest, result: LotteryResult) -> Finding:
    included, excluded = len(request.constraints.include), len(request.constraints.exclude)
    if request.merit:
        headline, reasons = finding_merit.headline(result), finding_merit.notes(result)
    else:
        headline = _headline(result, included, excluded)
        reasons = lotteries.reasons(result, included=included, excluded=excluded)
    notes = [
        Caution(
            "This step draws nobody. Before the draw, publish the list of panels and this "
            f"commitment, which shows later that the list was not changed: {result.commitment}"
        ),
        *reasons,
        *_unfilled(request, result),
        GOOD_OUTCOME,
    ]
    return Finding.of(headline, notes)


def _headline(result: LotteryResult, included: int, excluded: int) -> str:
    chances = lotteries.open_chances(result, included=included, excluded=excluded)
    none = excluded + len(result.impossible)
    parts = ["The rules leave nothing to chance"]
    if len(chances):
        lowest, highest = lotteries.chance(chances[0]), lotteries.chance(chances[-1])
        among = f" for {words.counted(len(chances), 'candidate')}"
        parts = [f"The chance is {lowest}{among}"]
        if lowest != highest:
            parts = [f"Chances run from {lowest} to {highest}{among * bool(included or none)}"]
    if included:
        parts.append(f"{words.counted(included, 'is', 'are')} chosen by name")
    if none:
        parts.append(f"{words.counted(none, 'has', 'have')} no chance")
    if not result.converged:
        parts.append("a more equal lottery may exist")
    return f"{', '.join(parts[:-1])}, and {parts[-1]}." if parts[1:] else f"{parts[0]}."


def _unfilled(request: LotteryRequest, result: LotteryResult) -> list[str]:
    size = request.constraints.size
    if size is None or size.max is None or result.expected_size > int(size.max) - 1e-4:
        return []
    return [
        f"Not every draw fills all {words.count(int(size.max))} places: on average "
        f"{words.number(result.expected_size)} are filled. To fill them all, give that as the "
        "minimum too."
    ]
