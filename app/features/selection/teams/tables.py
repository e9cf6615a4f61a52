"""The list of teams that can be posted, and the private tables behind it."""

from app.features.selection.shared.tables import FIGURE, PERSON
from app.reports.table import Heading, Listing, long_list, to_frame

_MEMBERS = {"team": Heading("Team"), **PERSON, "id": Heading("Member")}
_ADDS = {"contribution": Heading("Adds to their team", FIGURE)}

TABLES = {
    "main": Listing("List to post", long_list("roster"), _MEMBERS),
    "teams": Listing("Private table of teams", lambda result: to_frame(result["teams"], "teams")),
    "members": Listing("Private table of members", long_list("candidates"), _MEMBERS | _ADDS),
}
