"""A stored rule, made ready to decide for one person in microseconds or for millions in parts."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import polars as pl

from app.core.classifier.rule import Lottery
from app.core.text import Cell, as_text, name_group, name_groups, quote, quote_all
from app.core.types import Floats, Ints
from app.schemas.classifier.rules import DecisionsRequest, Rule, group_key
from app.schemas.common import Data
from app.services.classifier.rules import DOCUMENTS, read_rule, read_steps
from app.services.context import Context
from app.storage import documents
from app.tabular.column import Column, as_number
from app.tabular.table import LARGEST, Table, yes_no_meaning

FEW_ROWS = 100
_ROWS_PER_PART = 100_000


class Decider:
    """A rule with its lookups built. For many rows, all groups' steps stand in one flat list."""

    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self._columns = rule.group_columns
        self._output = rule.score_column or rule.prediction_column or ""
        self._lottery = Lottery(bytes.fromhex(rule.salt))
        self._meanings = _prediction_scores(rule)
        steps = read_steps(rule)
        self._probabilities = np.concatenate([own.probabilities for own in steps])
        self._steps = np.concatenate([np.arange(len(own.probabilities)) for own in steps])
        self._floors = np.concatenate([np.append(-np.inf, own.thresholds) for own in steps])
        self._by_key = {group_key(e.group, self._columns): g for g, e in enumerate(rule.groups)}
        self._by_spelling = {
            tuple(entry.group[column] for column in self._columns): (
                own.thresholds.tolist(),
                own.probabilities.tolist(),
            )
            for entry, own in zip(rule.groups, steps, strict=True)
        }

    @classmethod
    def from_json(cls, document: bytes) -> Self:
        return cls(read_rule(document))

    def decide_few(self, request: DecisionsRequest) -> list[dict[str, Any]] | None:
        """The decisions for a few plain inline rows, without the cost of arrays.

        None for anything else, including whatever needs an error or a warning: `decide` has those.
        """
        rows = _few_rows(request.data)
        if rows is None:
            return None
        decisions, people = [], set()
        for row in rows:
            person = as_text(row.get(request.id_column))
            steps = self._by_spelling.get(tuple([as_text(row.get(c)) for c in self._columns]))
            score = self._score(as_text(row.get(self._output)))
            if not person or steps is None or not -LARGEST <= score <= LARGEST:
                return None
            people.add(person)
            step = bisect_right(steps[0], score)
            probability = steps[1][step]
            decision = self._lottery.decide(person, probability)
            decisions.append(
                {"id": person, "probability": probability, "decision": decision, "step": step}
            )
        return decisions if len(people) == len(rows) else None

    def decide(self, request: DecisionsRequest, context: Context) -> Iterator[pl.DataFrame]:
        """The decisions in parts. Every error and warning comes before the first part."""
        table = context.table(request.data)
        ids = table.column(request.id_column, "/id_column")
        if ids.blank().any():
            table.refuse(ids.name, table.missing(ids.name), "is missing", "/id_column")
        groups, scores = self._read_groups(table, context), self._read_scores(table)
        places = self._locate(groups, scores)
        by_chance = (self._probabilities > 0) & (self._probabilities < 1)
        _warn_about_shared_draws(ids, np.flatnonzero(by_chance[places]), context)
        return self._parts(ids, places)

    def _score(self, text: str) -> float:
        """NaN where the text is not a score, or not one of the rule's two predictions."""
        if self._meanings is None:
            return as_number(text)
        return self._meanings.get(yes_no_meaning(text), np.nan)

    def _read_scores(self, table: Table) -> Floats:
        if self._meanings is None:
            return table.numbers(self._output, "/data")
        column = table.column(self._output, "/data")
        scores = column.spread(np.array([self._score(value) for value in column.values]))
        if (unknown := np.isnan(scores)).any():
            named = [self._rule.positive_prediction, self._rule.negative_prediction]
            known = quote_all([value for value in named if value]) or "yes or no"
            table.refuse(
                self._output, unknown, f"is not one of the rule's values: {known}", "/data"
            )
        return scores

    def _read_groups(self, table: Table, context: Context) -> Ints:
        """Each row's position in the rule's groups."""
        codes, found = table.groups(self._columns, "/data")
        positions = np.array([self._by_key.get(group_key(g, self._columns), -1) for g in found])
        groups: Ints = positions[codes]
        known = [entry.group for entry in self._rule.groups]
        if positions.min() < 0:
            unseen = found[codes[groups.argmin()]]
            reason = (
                f"puts the row in the group {name_group(unseen)}, which the rule never saw. "
                f"It has {name_groups(known)}"
            )
            table.refuse(_strangest(unseen, known), groups < 0, reason, "/data")
        if variants := [g for g, at in zip(found, positions, strict=True) if g != known[at]]:
            context.warn(
                "case_variants",
                f"The rule spells {name_groups(variants)} in another case. They count as the same.",
            )
        return groups

    def _locate(self, groups: Ints, scores: Floats) -> Ints:
        """Each row's place in the flat list of steps: the last of its group's that it reaches."""
        owners = np.cumsum(self._steps == 0) - 1
        # Complex numbers sort by their real part first, so one search serves every group.
        floors = np.column_stack((owners, self._floors)).view(np.complex128).ravel()
        places = np.empty(len(groups), dtype=np.intp)
        for start in range(0, len(groups), _ROWS_PER_PART):
            part = slice(start, start + _ROWS_PER_PART)
            places[part] = np.searchsorted(floors, groups[part] + 1j * scores[part], "right") - 1
        return places

    def _parts(self, ids: Column, places: Ints) -> Iterator[pl.DataFrame]:
        for start in range(0, len(places), _ROWS_PER_PART):
            rows = np.arange(start, min(start + _ROWS_PER_PART, len(places)))
            people = _people(ids, rows)
            probabilities = self._probabilities[places[rows]]
            decisions = probabilities.astype(np.int8)
            drawn = np.flatnonzero((probabilities > 0) & (probabilities < 1))
            chances = zip(
                people.gather(drawn).to_list(), probabilities[drawn].tolist(), strict=True
            )
            decisions[drawn] = [self._lottery.decide(*chance) for chance in chances]
            steps = self._steps[places[rows]]
            yield pl.DataFrame(
                {"id": people, "probability": probabilities, "decision": decisions, "step": steps}
            )


def load_decider(context: Context, rule_id: str) -> Decider:
    with context.database.transaction() as connection:
        document = documents.body(connection, context.owner, DOCUMENTS.name, rule_id)
    return Decider.from_json(document)


def _people(ids: Column, rows: Ints) -> pl.Series:
    return pl.Series(ids.pick(rows if ids.codes is None else ids.codes[rows].astype(np.intp)))


def _warn_about_shared_draws(ids: Column, drawn: Ints, context: Context) -> None:
    """Rows of one id win or lose together, so a wrong id column would undo the rule's rates."""
    if len(drawn) < 2:
        return
    parts = np.split(drawn, range(_ROWS_PER_PART, len(drawn), _ROWS_PER_PART))
    hashes = np.concatenate([_people(ids, rows).hash().to_numpy() for rows in parts])
    ordered = np.sort(hashes)
    if len(repeats := ordered[1:][ordered[1:] == ordered[:-1]]):
        example = quote(ids.text_at(int(drawn[(hashes == repeats[0]).argmax()])))
        context.warn(
            "repeated_ids",
            f"Rows that repeat an id, such as {example}, share its draw: {len(repeats):,} of the "
            f"{len(drawn):,} left to chance. If they are different people, use another id_column.",
        )


def _prediction_scores(rule: Rule) -> dict[bool | str, float] | None:
    """What each allowed prediction scores. None for a rule on scores."""
    if rule.prediction_column is None:
        return None
    yes = yes_no_meaning(rule.positive_prediction or "yes")
    if rule.negative_prediction is not None:
        return {yes_no_meaning(rule.negative_prediction): 0.0, yes: 1.0}
    return {not yes: 0.0, yes: 1.0} if isinstance(yes, bool) else {yes: 1.0}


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


def _strangest(unseen: dict[str, str], known: list[dict[str, str]]) -> str:
    """A column whose value is in no known group; the first, if only the combination is new."""
    return min(unseen, key=lambda c: group_key(unseen, [c]) in {group_key(g, [c]) for g in known})
