"""A decision and an outcome in the words of the user's own file."""

import re
from typing import NamedTuple, Protocol

from app.inputs.schemas import OutputOrRule
from app.reports import words

ERRORS = ("true_positive_rate", "false_positive_rate", "precision", "false_omission_rate")
"""The rates that the fairness criteria compare, beside the selection rate."""

_PARTICIPLE = re.compile(r"[a-z]{2,}[a-df-z]ed", re.IGNORECASE)
_MOST_VALUES = 3


class Decided(Protocol):
    """A request or a monitor: whatever says how decisions are read, and which are good."""

    @property
    def prediction_column(self) -> str | None: ...
    @property
    def positive_prediction(self) -> str | list[str] | None: ...
    @property
    def score_column(self) -> str | None: ...
    @property
    def score_direction(self) -> str: ...
    @property
    def threshold(self) -> float | None: ...
    @property
    def model_fields_set(self) -> set[str]: ...
    @property
    def favorable(self) -> str: ...


class Terms(NamedTuple):
    """`yes` and `no` follow "people who", and the outcomes follow "people whose".

    The defaults are for a sentence that has no room for the user's words.
    """

    yes: str = "were selected"
    no: str = "were not selected"
    outcome_yes: str = "outcome was yes"
    outcome_no: str = "outcome was no"
    yes_is_good: bool = True

    @property
    def good(self) -> str:
        return self.yes if self.yes_is_good else self.no

    def meaning(self, rate: str) -> str:
        """What a rate is, to follow "the share"."""
        return {
            "selection_rate": f"who {self.yes}",
            "favorable_rate": f"who {self.good}",
            "true_positive_rate": f"who {self.yes}, of those whose {self.outcome_yes}",
            "false_positive_rate": f"who {self.yes}, of those whose {self.outcome_no}",
            "false_negative_rate": f"who {self.no}, of those whose {self.outcome_yes}",
            "true_negative_rate": f"who {self.no}, of those whose {self.outcome_no}",
            "accuracy": "whose decision matched their outcome",
            "base_rate": f"whose {self.outcome_yes}",
            "precision": f"whose {self.outcome_yes}, of those who {self.yes}",
            "false_omission_rate": f"whose {self.outcome_yes}, of those who {self.no}",
        }[rate]


def singular(predicate: str) -> str:
    """A `Terms.yes` or `no`, to follow a group's name."""
    return re.sub("^were ", "was ", predicate)


def terms_of(request: Decided, favorable: str | None = None, *, median: bool = False) -> Terms:
    """`favorable` is the result's, where a stored rule may have settled it."""
    terms = of_outcomes(request)._replace(yes_is_good=(favorable or request.favorable) == "yes")
    yes, no = _decision(request, median) or (terms.yes, terms.no)
    return terms._replace(yes=yes, no=no)


def of_outcomes(request: object) -> Terms:
    """For a report in which a rule or a model decides, and only the outcome is the file's."""
    if (column := getattr(request, "label_column", None)) is None:
        return Terms()
    was = f"{words.quoted(column)} was"
    if values := _values(getattr(request, "positive_label", None)):
        return Terms(outcome_yes=f"{was} {values}", outcome_no=f"{was} not {values}")
    return Terms(outcome_yes=f"{was} yes", outcome_no=f"{was} no")


def _decision(request: Decided, median: bool) -> tuple[str, str] | None:
    if isinstance(request, OutputOrRule) and request.rule_id:
        return "got a yes from the rule", "got a no from the rule"
    if (column := request.prediction_column) is not None:
        return _recorded(column, request.positive_prediction)
    on, lower = f"on {words.quoted(request.score_column or '')}", request.score_direction == "lower"
    if request.threshold is not None:
        mark = f"{words.exact(request.threshold)} {on}"
        yes, no = ("at most", "above") if lower else ("at least", "below")
        return f"scored {yes} {mark}", f"scored {no} {mark}"
    beyond = f"{'below' if lower else 'above'} the median {on}"
    return (f"scored {beyond}", f"did not score {beyond}") if median else None


def _recorded(column: str, positive: str | list[str] | None) -> tuple[str, str]:
    """People can be said to be "Hired", but only to have "A" in a column."""
    listed, values = [positive] if isinstance(positive, str) else positive or [], _values(positive)
    where = words.quoted(column)
    if values and all(map(_PARTICIPLE.fullmatch, listed)):
        return f"were {values}", f"were not {values}"
    if values:
        return f"had {values} in {where}", f"did not have {values} in {where}"
    if not listed and _PARTICIPLE.fullmatch(column):
        return f"were {where}", f"were not {where}"
    return f"had a yes in {where}", f"had a no in {where}"


def _values(positive: str | list[str] | None) -> str:
    """The values that mean yes. It is empty where none is given, or too many for a sentence."""
    listed = [positive] if isinstance(positive, str) else positive or []
    return " or ".join(map(words.quoted, listed)) * (len(listed) <= _MOST_VALUES)
