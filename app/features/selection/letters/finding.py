"""How many letters there are, and whether any should not be sent as it is."""

from collections import Counter

from app.features.selection.letters.schemas import LettersRequest, LettersResult
from app.features.selection.shared import findings
from app.features.selection.shared.report.causes import later_round
from app.reports import words
from app.schemas.common import Finding


def find(request: LettersRequest, result: LettersResult) -> Finding:
    letters = result.letters.frame
    statuses, causes = Counter(letters["status"]), Counter(letters["decided_by"])
    counts = words.listing(f"{count:,} {status}" for status, count in statuses.most_common())
    headline = f"{words.counted(len(letters), 'letter was', 'letters were')} written ({counts})"
    if unexplained := causes["unexplained"]:
        headline += f", and in {unexplained:,} the criteria do not account for the decision"
    notes = [
        "Each letter names nobody else, and holds until a later round changes the offers. "
        "The workbook has them all.",
        *later_round(result.later_round),
    ]
    return Finding.of(f"{headline}.", [*notes, findings.GOOD_OUTCOME])
