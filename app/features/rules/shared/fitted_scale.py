"""The sizes of the scores that a rule was fitted on, which show a later change of unit.

They are kept beside the rule, as its format has no place for them. An imported rule has none.
"""

import numpy as np
import orjson

from app.core.errors import InvalidInput
from app.core.rules.scale import FEWEST_SCORES, Sizes, is_rescaled, sizes_of
from app.core.stats.counts import ScoreCounts
from app.core.text import plain, quote
from app.core.types import Floats
from app.features.rules.shared.rules import DOCUMENTS
from app.services.context import Context
from app.storage import documents
from app.tabular.table import Table


def record(tallies: list[ScoreCounts] | None) -> bytes | None:
    """What to attach to a rule. None for one that reads no score."""
    if tallies is None:
        return None
    parts = [*tallies, *filter(None, (each.unlabelled for each in tallies))]
    scores = np.concatenate([each.scores for each in parts])
    weights = np.concatenate([each.positive + each.negative for each in parts])
    return orjson.dumps(sizes_of(scores, weights)._asdict())


def refuse_other_unit(
    context: Context, rule_id: str, table: Table, column: str, weights: Floats
) -> None:
    """In another unit most people fall on one side of every cut-off, which meets any limit."""
    with context.database.transaction() as connection:
        recorded = documents.attachment(connection, context.owner, DOCUMENTS.name, rule_id)
    if not recorded or weights.sum() < FEWEST_SCORES:
        return
    fitted, given = Sizes(**orjson.loads(recorded)), sizes_of(table.numbers(column), weights)
    if is_rescaled(fitted, given):
        raise InvalidInput(
            f"Nine in ten scores in {quote(column)} are within {plain(given.typical, 3)} of zero, "
            f"where those of the rule's fit were within {plain(fitted.typical, 3)}, so their unit "
            "may have changed. No verdict can rest on them. Give scores on the scale of the fit, "
            "or fit a rule on these.",
            pointer="/rule_id",
        )
