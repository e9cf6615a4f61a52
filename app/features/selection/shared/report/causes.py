"""What decided a case, in the few words of a headline or a table."""

from app.features.selection.shared.schemas.letters import Cause
from app.schemas.common import Caution

CAUSES: dict[Cause, str] = {
    "merit": "on merit, within the rules",
    "rules": "the rules decided",
    "lot": "a lot settled a tie",
    "tie": "a tie decided",
    "adds nothing": "a place stayed empty, as they add nothing",
    "draw": "a draw decided",
    "earlier offers": "earlier offers stand",
    "name": "settled by name beforehand",
    "own choice": "by their own choice",
    "unexplained": "the criteria do not account for it",
    "unknown": "the reason was not worked out",
}


def later_round(job_id: str | None) -> list[str]:
    """A finding's note where a later round has taken the place of the request's policy."""
    note = "The offers have changed since the job that was named, so this follows the latest round."
    return [Caution(note)] if job_id else []
