"""Recognizing offers that rounds have gone on from, given by hand or by a repeated job."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

import orjson

from app.features.selection.shared.policies import policy_job
from app.schemas.common import Data
from app.services.context import Context
from app.storage import rounds


class Offers(NamedTuple):
    """`held` gives each holder's program, which is None outside an assignment."""

    candidates: int
    held: dict[str, str | None]
    declined: frozenset[str]

    @classmethod
    def of(cls, candidates: int, held: Iterable[str], declined: Iterable[str] = ()) -> "Offers":
        return cls(candidates, dict.fromkeys(held), frozenset(declined))

    def sha256(self, data: str | None) -> str | None:
        """A hash of these offers in the data with that hash.

        Ids alone do not tell selections apart: next year's may also give places to numbers 1 to 5.
        """
        if not data or not self.held:
            return None
        facts = [data, self.candidates, sorted(self.held.items())]
        return hashlib.sha256(orjson.dumps(facts)).hexdigest()

    def keeps(self, earlier: "Offers") -> bool:
        """Whether no earlier offer is taken back, and no refusal forgotten."""
        lost = earlier.held.keys() - self.held.keys() - self.declined
        return not lost and earlier.declined <= self.declined


def offers_of(job_id: str, context: Context) -> Offers:
    """Nobody holds one under a job that gave only chances."""
    result = policy_job(job_id, context).result
    rows = result["candidates"]
    held = {row["id"]: row["program"] for row in rows if row.get("program") is not None}
    declined = frozenset(row["id"] for row in rows if row.get("status") == "declined")
    return Offers(len(rows), held or dict.fromkeys(result.get("selected") or ()), declined)


def data_of(job_id: str | None, data: Data | None, context: Context) -> str | None:
    """The hash of that job's file or rows, or else of the running job's, which are `data`."""
    if job_id and orjson.loads((job := policy_job(job_id, context)).request).get("data"):
        return str(job.result["provenance"]["data_sha256"])
    return context.data_sha256 if data else None


def gone_on_from(sha256: str | None, job_id: str | None, context: Context) -> rounds.Latest | None:
    """The latest round of another series that has had the offers with this hash."""
    with context.database.transaction() as connection:
        return rounds.with_origin(connection, context.owner, sha256, job_id)


def link_round(
    job_id: str | None,
    before: Offers,
    after: Offers,
    data: Data | None,
    context: Context,
    *,
    start_over: bool,
) -> None:
    """Link the round that is running, which took `before` from that job or from its request.

    Where other rounds have gone on from the same offers, it must keep what their latest settled.
    """
    origin, changes, follows = data_of(job_id, data, context), before != after, None
    if latest := gone_on_from(before.sha256(origin), job_id, context):
        settled = None if latest.deleted else offers_of(latest.id, context)
        if not start_over and not (settled and after.keeps(settled)):
            raise latest.refuse_start()
        changes = after != settled or (changes and job_id is not None)
        follows = latest.id if settled else None
    hashes = before.sha256(origin), after.sha256(origin)
    context.link = rounds.Link(job_id, True, changes, start_over, *hashes, follows)
