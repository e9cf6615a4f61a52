"""The tables of rated candidates and of their reviewers."""

from app.features.selection.shared.tables import PERSON
from app.reports.table import Heading, Listing, long_list, with_interval

_SCORE = "#,##0.000"
_SCORES = {"reviews": Heading("Reviews"), "mean": Heading("Plain mean", _SCORE)}
_CANDIDATES = {
    **PERSON,
    "standing": Heading("Against the line"),
    **_SCORES,
    **with_interval("merit", "Merit", _SCORE),
    "merit_error": Heading("Standard error of merit", _SCORE),
    "reviewer_effect": Heading("Added by their reviewers", _SCORE),
    "review_value": Heading("Worth of another review", _SCORE),
}
_REVIEWERS = {
    "id": Heading("Reviewer"),
    "panel": Heading("Panel"),
    **_SCORES,
    **with_interval("effect", "Added to each score", _SCORE),
}
TABLES = {
    "main": Listing("Candidates", long_list("candidates"), _CANDIDATES),
    "reviewers": Listing("The reviewers", long_list("reviewers"), _REVIEWERS),
}
