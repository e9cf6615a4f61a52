"""Fits and audits beside error-parity, aequitas and fairlearn."""

from collections.abc import Iterator

import numpy as np

from benchmarks import data, references
from benchmarks.harness import Bench, Json
from benchmarks.peers.environments import Peer
from benchmarks.report import Check, Finding, close, faster

FITS, AUDITS = "/v1/classifier/fits", "/v1/classifier/audits"
SCORES = {"label_column": "label", "group_columns": ["group"], "score_column": "score"}
PREDICTIONS = {
    "label_column": "label",
    "group_columns": ["group"],
    "prediction_column": "prediction",
}

# The peers search a grid or a thinned curve, and so may lose a little. More means another problem.
PEER_EXCESS_LOSS = 2e-3


def fit(bench: Bench) -> Iterator[Finding]:
    """An equalized-odds fit to 1M scores, beside error-parity and fairlearn."""
    loans = data.loans(bench.scaled(1_000_000, least=10_000))
    arrays = data.loan_arrays(loans)
    with bench.serve() as api:
        seconds, result = api.job(FITS, {"data": api.stored("loans", loans), **SCORES})
    work, rule = (
        f"Equalized-odds fit, {loans.height:,} scores, 8 groups",
        check_rule(result, arrays),
    )
    for peer, target in ((Peer("error-parity"), 5), (Peer("fairlearn"), 50)):
        theirs, found = peer.run("fit", bench.repeats, **arrays)
        check = check_loss(result, *found)
        yield faster(work, seconds, peer.title, theirs, target=target, check=check & rule)


def audit(bench: Bench) -> Iterator[Finding]:
    """An audit with intervals of 1M rows, beside aequitas and fairlearn, which give none."""
    loans = data.loans(bench.scaled(1_000_000, least=10_000))
    with bench.serve() as api:
        seconds, result = api.job(AUDITS, {"data": api.stored("loans", loans), **PREDICTIONS})
    work = f"Audit with intervals, {loans.height:,} rows, 8 groups"
    for peer, target in ((Peer("aequitas"), 2), (Peer("fairlearn"), 200)):
        theirs, rates = peer.run("audit", bench.repeats, **data.loan_arrays(loans))
        check = check_rates(result, rates)
        yield faster(work, seconds, peer.title, theirs, target=target, check=check)


def check_loss(result: Json, their_loss: float, their_gap: float) -> Check:
    loss, gap = result["expected_loss"], result["gap"]
    return Check(
        -1e-9 <= their_loss - loss <= PEER_EXCESS_LOSS,
        f"loss {loss:.7f} against {their_loss:.7f}, gap {gap:.0e} against {their_gap:.0e}",
    )


def check_rates(result: Json, rates: Json) -> Check:
    ours = [[group["rates"][name]["value"] for group in result["groups"]] for name in rates]
    return close(f"{len(rates)} rates per group", ours, list(rates.values()), 1e-12)


def check_rule(result: Json, arrays: Json) -> Check:
    """Apply the fitted rule to the rows, to see that it has the loss and gap that it claims."""
    chances = references.rule_probabilities(result["rule"], arrays["group"], arrays["score"])
    loss, gap = references.loss_and_gap(chances, arrays["group"], arrays["label"])
    holds = abs(loss - result["expected_loss"]) <= 1e-9 and gap <= 1e-9
    return Check(holds, "confirmed from the rule" if holds else f"the rule has {loss=}, {gap=}")


def check_counts(result: Json, arrays: Json) -> Check:
    counted = np.bincount(4 * arrays["group"] + 2 * arrays["label"] + arrays["prediction"])
    cells = ("tn", "fp", "fn", "tp")
    ours = [group["counts"][cell] for group in result["groups"] for cell in cells]
    return close("counts", ours, counted, 0)
