"""Letters: one for every candidate of a selection, in one table."""

from app.features.selection.letters.schemas import (
    MOST_LETTERS,
    MOST_SEARCHED,
    LettersRequest,
    LettersResult,
)
from app.features.selection.shared.examples import FOUR_PEOPLE
from app.features.selection.shared.report.causes import CAUSES
from app.features.selection.shared.tables import HEADINGS
from app.kinds import JobKind, Question, Topic
from app.reports.table import Heading, Listing, long_list

_HEADINGS = HEADINGS | {
    "decided_by": Heading("What decided", words=CAUSES),
    "letter": Heading("Letter"),
}

KIND = JobKind(
    package=__name__,
    name="letters",
    path="/v1/selection/letters",
    summary="Write a letter to every candidate",
    description=(
        "Gives each candidate the `letter` of their explanation, for the latest round. The job's "
        f"table suits a mail merge. It takes up to {MOST_LETTERS:,} candidates, or up to "
        f"{MOST_SEARCHED:,} for a set that was chosen on merit, where each letter needs a search."
    ),
    request=LettersRequest,
    result=LettersResult,
    question=Question(
        topic=Topic.ACCOUNT,
        title="What do we tell everyone?",
        about="Write a letter to every candidate, in one table for a mail merge.",
        noun="Letters",
        button="Write the letters",
    ),
    table="letters",
    tables={"main": Listing("All the letters", long_list("letters"), _HEADINGS)},
    example={**FOUR_PEOPLE, "policy": {"kind": "set", "members": ["A", "B"]}},
)
