"""Refusals of a default reading that a column's own words speak against.

Each of these readings would turn a conclusion around. Only English words are recognized.
"""

import re

from app.core.errors import InvalidInput
from app.core.text import quote, yes_no_key
from app.core.types import Floats
from app.inputs.schemas import Output
from app.tabular.table import Table
from app.tabular.yes_no import MOST_VALUES

_NO_DECISION = (
    r"\b(withdr(ew|awn|awal)|pending|cancell?ed|incomplete(ness)?|undecided|in progress|on hold"
    r"|(under|in) review|no (show|decision))\b"
)
_HARM = (
    r"(is |was )?(reject(ed|ion)?|den(y|ied|ial)|declined?|refus(ed|al)|flag(ged)?|high risk"
    r"|fired|dismissed|terminated|laid off|suspended|detained)"
)
_RANK, _NO_RANK = r"\brank(ing)?\b", r"percent|pct|%|score|points"


def _words(text: str) -> str:
    """Both FinalRank and final_rank give the words final and rank."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[-_.\s]+", " ", text).casefold().strip()


def require_marks(table: Table, name: str, yes: list[str], field: str, pointer: str) -> None:
    """Beside a list of values for yes, any other means no. "Withdrew" may well mean neither."""
    column, listed = table.column(name, pointer), set(map(yes_no_key, yes))
    others = [v for v in column.distinct(MOST_VALUES) if v and yes_no_key(v) not in listed]
    doubtful = [value for value in others if re.search(_NO_DECISION, _words(value))]
    if doubtful and len(others) > 1 and (rows := column.spread(column.find(doubtful) >= 0)).any():
        reason = f"may mean neither yes nor no. Say in `{field}` which values mean no and which to"
        table.refuse(name, rows, f"{reason} leave out", pointer)


def require_favorable(output: Output) -> None:
    """For a request that does not say whether a yes is good, which it is then taken to be."""
    yes = output.positive_prediction
    named = [yes] if isinstance(yes, str) else yes or []
    words = [value for value in named if isinstance(yes_no_key(value), str) and len(value) > 1]
    for text in words or [output.prediction_column or ""]:
        if re.fullmatch(_HARM, _words(text)):
            raise InvalidInput(
                f"A yes here means {quote(text)}, which sounds bad for the person. If it is, run "
                "it with `favorable=no`. Otherwise run it with `favorable=yes`.",
                pointer="/favorable",
            )


def more_is_better(table: Table, name: str, pointer: str) -> Floats:
    """A column of numbers of which the highest wins, and which therefore must not hold ranks."""
    numbers, column = table.numbers(name, pointer), table.column(name, pointer).name
    words = _words(column)
    if re.search(_RANK, words) and not re.search(_NO_RANK, words) and (numbers >= 1).all():
        raise InvalidInput(
            f"Column {quote(column)} seems to hold ranks, where 1 is best, but the highest number "
            "is taken to be the best. Give a column in which more is better, such as the last "
            "rank plus 1, less each rank. If more is better in this one, call it a score.",
            pointer=pointer,
            column=column,
        )
    return numbers
