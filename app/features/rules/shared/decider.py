"""A stored rule, made ready to decide for one person in microseconds or for millions in parts."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NoReturn, Self

import numpy as np
import polars as pl

from app.core.errors import InvalidInput
from app.core.rules.rule import Lottery, StepIndex
from app.core.rules.scale import FEWEST_SCORES, is_off_scale
from app.core.text import (
    WHOLE_WITH_DECIMALS,
    Cell,
    as_number,
    as_text,
    fold,
    id_key,
    name_group,
    name_groups,
    plain,
    quote,
    quote_all,
    yes_no_key,
)
from app.core.types import Floats, Ints
from app.core.warnings import Code
from app.features.monitors.events import record_decisions
from app.features.monitors.schemas import EventsRequest
from app.features.rules.shared.rule_features import read_index, read_values
from app.features.rules.shared.rules import DOCUMENTS, prediction_coding, read_rule, read_steps
from app.features.rules.shared.schemas.rules import DecisionsRequest, Rule
from app.inputs.features import warn_if_far
from app.schemas.common import Data
from app.services.context import Context
from app.storage import documents
from app.tabular.column import Column
from app.tabular.table import LARGEST, Table
from app.tabular.yes_no import read_yes_no

FEW_ROWS = 100
_ROWS_PER_PART = 100_000


class Decider:
    """A rule with its lookups built.

    People of unknown group count as one more group, the last. A blind rule has a single group,
    which no column defines.
    """

    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self.favorable, self.draws = rule.favorable, rule.draws
        self._columns = rule.group_columns
        self._groups = [{c: entry.group[c] for c in self._columns} for entry in rule.groups]
        self._output = rule.output_column
        self._lottery = Lottery(bytes.fromhex(rule.salt))
        self._coding = coding = prediction_coding(rule)
        self._scores = dict.fromkeys(map(yes_no_key, coding.no or ()), 0.0)
        self._scores |= dict.fromkeys(map(yes_no_key, coding.listed), 1.0)
        steps = [read_steps(entry.steps) for entry in rule.groups]
        if rule.steps is not None:
            self._groups, steps = [{}], [read_steps(rule.steps)]
        self._model = None if rule.index is None else read_index(rule.index)
        unknown = [read_steps(rule.unknown_steps)] if rule.unknown_steps else []
        self._index = StepIndex(steps + unknown)
        self._landmarks = np.concatenate([own.thresholds for own in steps])
        if rule.index is not None:
            self._landmarks = np.array(rule.index.score.knots)
        self._by_spelling = {
            tuple(group.values()): (own.thresholds.tolist(), own.probabilities.tolist())
            for group, own in zip(self._groups, steps, strict=True)
        }

    @property
    def columns(self) -> list[str]:
        """The columns that a decision needs."""
        return [self._output, *self._columns, *self._rule.feature_columns]

    @classmethod
    def from_json(cls, document: bytes) -> Self:
        return cls(read_rule(document))

    def decide_few(self, request: DecisionsRequest) -> list[dict[str, Any]] | None:
        """The decisions for a few plain inline rows, without the cost of arrays.

        None for anything else, including whatever needs an error or a warning: `decide` has those.
        """
        rows = _few_rows(request.data)
        simple = self._model is None and request.monitor_id is None and not request.carry_columns
        if rows is None or not simple or (self.draws and request.id_column is None):
            return None
        decisions, people, scores = [], set(), []
        for number, row in enumerate(rows, start=1):
            person = as_text(number if request.id_column is None else row.get(request.id_column))
            steps = self._by_spelling.get(tuple([as_text(row.get(c)) for c in self._columns]))
            score = self._score(as_text(row.get(self._output)))
            if not person or steps is None or not -LARGEST <= score <= LARGEST:
                return None
            people.add(id_key(person))
            scores.append(score)
            step = bisect_right(steps[0], score)
            probability = steps[1][step]
            decision = self._lottery.decide(person, probability)
            decisions.append(
                {"id": person, "probability": probability, "decision": decision, "step": step}
            )
        if len(scores) >= FEWEST_SCORES and is_off_scale(np.array(scores), self._landmarks):
            return None
        return decisions if len(people) == len(rows) else None

    def decide(self, request: DecisionsRequest, context: Context) -> Iterator[pl.DataFrame]:
        """The decisions in parts. Every error and warning comes before the first part."""
        table = context.table(request.data, is_batch=True)
        parts = self.decide_table(table, request.id_column, request.carry_columns)
        if request.monitor_id is None:
            return parts
        if request.id_column is None:
            detail = "A monitor needs `id_column`, so that it counts each person once."
            raise InvalidInput(detail, pointer="/id_column")
        made = list(parts)
        decisions = pl.concat(part["decision"] for part in made).cast(pl.Boolean).to_numpy()
        events = EventsRequest(data=request.data, id_column=request.id_column)
        record_decisions(context, request.monitor_id, events, table, decisions, self.favorable)
        return iter(made)

    def decide_table(
        self, table: Table, id_column: str | None, carry_columns: Sequence[str] = ()
    ) -> Iterator[pl.DataFrame]:
        if id_column is None and self.draws:
            raise InvalidInput(
                "This rule leaves some decisions to chance, so it needs `id_column`: each person's "
                "lasting id, which fixes their draw.",
                pointer="/id_column",
            )
        ids = None if id_column is None else table.complete(id_column, "/id_column")
        places = self._locate(table)
        if ids is None:
            people = pl.Series(table.row_numbers()).cast(pl.String).gather
            return self._parts(people, places, table.carried(carry_columns))
        by_chance = (self._index.probabilities > 0) & (self._index.probabilities < 1)
        _warn_about_shared_draws(ids, np.flatnonzero(by_chance[places]), table)
        return self._parts(partial(_people, ids), places, table.carried(carry_columns))

    def chances(self, table: Table) -> Floats:
        """Each row's chance of the decision 1."""
        return self._index.probabilities[self._locate(table)]

    def _locate(self, table: Table) -> Ints:
        groups = self._read_groups(table) if self._columns else np.zeros(table.rows, dtype=np.intp)
        scores = self._read_scores(table)
        if self._rule.score_column is not None and is_off_scale(scores, self._landmarks):
            self._warn_of_scale(scores, table)
        if self._model is not None and self._rule.index is not None:
            known = self._rule.index.score.knots
            if self._rule.score_column is not None:
                warn_if_far(table, self._output, scores, known[0], known[-1])
            scores = self._model([scores, *read_values(self._rule.index, table)])
        return self._index.locate(groups, scores)

    def _warn_of_scale(self, scores: Floats, table: Table) -> None:
        ends = dict.fromkeys(plain(end) for end in (self._landmarks.min(), self._landmarks.max()))
        table.warn(
            Code.DIFFERENT_SCALE,
            f"Column {quote(self._output)} runs from {plain(scores.min())} to "
            f"{plain(scores.max())}, but the rule tells people apart at scores of "
            f"{' to '.join(ends)}. If the scale has changed since the fit, these decisions are "
            "wrong.",
        )

    def _score(self, text: str) -> float:
        """NaN where the text is not a score, or not one of the rule's predictions."""
        if self._rule.score_column is not None:
            return as_number(text)
        return self._scores.get(yes_no_key(text), np.nan)

    def _read_scores(self, table: Table) -> Floats:
        if self._rule.score_column is not None:
            return table.numbers(self._output, "/data")
        return read_yes_no(table, self._output, "/data", self._coding)[0].astype(np.float64)

    def _read_groups(self, table: Table) -> Ints:
        """Each row's position in the rule's groups."""
        groups = table.find_groups(self._groups, "/data")
        if (values := self._rule.unknown_values) and (groups < 0).any():
            listed = [table.matches(column, values, "/data")[0] for column in self._columns]
            if (unknown := np.logical_or.reduce(listed) & (groups < 0)).any():
                groups[unknown] = len(self._groups)
                table.warn(
                    Code.UNKNOWN_GROUP,
                    f"The group is not known in {unknown.sum():,} of {table.rows:,} rows. They "
                    "were decided by the rule's own steps for such people, which no criterion "
                    "covers.",
                )
        if (groups < 0).any():
            self._refuse_group(table, groups)
        for name in self._columns:
            spellings = {fold(group[name]): group[name] for group in self._groups}
            found = dict.fromkeys(table.column(name).values)
            if variants := [text for text in found if spellings.get(fold(text), text) != text]:
                table.warn(
                    Code.CASE_VARIANTS,
                    f"In column {quote(name)}, the rule spells {quote_all(variants)} in another "
                    "case. They count as the same.",
                )
        return groups

    def _refuse_group(self, table: Table, groups: Ints) -> NoReturn:
        """Points at a column whose value is in no group, or at the first if only the mix is new."""
        row = table.pick(np.array([groups.argmin()]))
        unseen = {name: row.complete(name, "/data").text_at(0) for name in self._columns}
        strangest = min(
            unseen, key=lambda c: row.column(c).find([g[c] for g in self._groups])[0] >= 0
        )
        reason = (
            f"puts the row in the group {name_group(unseen)}, which the rule never saw. "
            f"It has {name_groups(self._groups)}. Decide on such rows in another way, or fit a "
            "rule on data that has their group"
        )
        table.refuse(strangest, groups < 0, reason, "/data")

    def _parts(
        self, ids: Callable[[Ints], pl.Series], places: Ints, carried: pl.Series | None
    ) -> Iterator[pl.DataFrame]:
        for start in range(0, len(places), _ROWS_PER_PART):
            rows = np.arange(start, min(start + _ROWS_PER_PART, len(places)))
            people = ids(rows)
            probabilities = self._index.probabilities[places[rows]]
            decisions = probabilities.astype(np.int8)
            drawn = np.flatnonzero((probabilities > 0) & (probabilities < 1))
            chances = zip(
                people.gather(drawn).to_list(), probabilities[drawn].tolist(), strict=True
            )
            decisions[drawn] = [self._lottery.decide(*chance) for chance in chances]
            steps = self._index.steps[places[rows]]
            part = pl.DataFrame(
                {"id": people, "probability": probabilities, "decision": decisions, "step": steps}
            )
            yield part if carried is None else part.insert_column(1, carried.gather(rows))


def load_decider(context: Context, rule_id: str) -> Decider:
    with context.database.transaction() as connection:
        document = documents.body(connection, context.owner, DOCUMENTS.name, rule_id)
    return Decider.from_json(document)


def _people(ids: Column, rows: Ints) -> pl.Series:
    return pl.Series(ids.pick(rows if ids.codes is None else ids.codes[rows].astype(np.intp)))


def _warn_about_shared_draws(ids: Column, drawn: Ints, table: Table) -> None:
    """Rows of one id win or lose together, so a wrong id column would undo the rule's rates."""
    if len(drawn) < 2:
        return
    parts = np.split(drawn, range(_ROWS_PER_PART, len(drawn), _ROWS_PER_PART))
    keys = (_people(ids, rows).str.replace(f"^{WHOLE_WITH_DECIMALS}$", "${1}") for rows in parts)
    hashes = np.concatenate([part.hash().to_numpy() for part in keys])
    ordered = np.sort(hashes)
    if len(repeats := ordered[1:][ordered[1:] == ordered[:-1]]):
        example = quote(ids.text_at(int(drawn[(hashes == repeats[0]).argmax()])))
        table.warn(
            Code.REPEATED_IDS,
            f"Rows that repeat an id, such as {example}, share its draw: {len(repeats):,} of the "
            f"{len(drawn):,} left to chance. If they are different people, choose another "
            "`id_column`.",
        )


def _few_rows(data: Data) -> list[dict[str, Cell]] | None:
    if data.where:
        return None
    if data.rows is not None:
        return data.rows if 0 < len(data.rows) <= FEW_ROWS else None
    columns = data.columns or {}
    lengths = {len(cells) for cells in columns.values()}
    if len(lengths) != 1 or not 0 < lengths.pop() <= FEW_ROWS:
        return None
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
