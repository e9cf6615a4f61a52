"""Rules that are blind to the group, beside fairlearn, and without chance, beside oxonfair."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from benchmarks import data, memory
from benchmarks.cases.classifier import FITS, SCORES
from benchmarks.harness import Api, Bench, Json, read
from benchmarks.peers.environments import Peer
from benchmarks.references import loss_and_gap, rule_probabilities
from benchmarks.report import Check, Finding, Row, duration, faster, megabytes
from studies.rule_trials import TOLERANCE, Rows, shifted_features

MOST_LOSS, MOST_GAP = 0.287, 0.07
MOST_SECONDS, MOST_BYTES = 10, 1e9

BLIND = SCORES | {"uses_group": False, "tolerance": TOLERANCE}

CUTOFF_TOLERANCE = 0.02
CUTOFF_CASES = [(2, "demographic_parity"), (2, "equalized_odds"), (4, "demographic_parity")]


def blind_fit(bench: Bench) -> Iterator[Finding]:
    """A blind rule for 30,000 rows with four features, beside ExponentiatedGradient."""
    rng = np.random.default_rng(5)
    rows = shifted_features(30_000, rng)
    new = shifted_features(bench.scaled(1_000_000, least=200_000), rng)
    request = BLIND | {"criterion": "demographic_parity", "feature_columns": list("abcd")}
    with bench.serve() as api:
        seconds, result = api.job(FITS, request | {"data": api.stored("shifted", _frame(rows))})
        loss, gap = _on(new, _chances(api, result, "shifted", _frame(new)))
    peer = Peer("fairlearn")
    arrays = {"group": rows.group, "label": rows.label.astype(int), "features": rows.features.T}
    theirs, chances = peer.run(
        "blind_fit", bench.repeats, **arrays, new=new.features.T, tolerance=TOLERANCE
    )
    their_loss, their_gap = _on(new, np.array(chances))
    check = Check(
        loss <= MOST_LOSS and gap <= MOST_GAP,
        f"on new rows, loss {loss:.4f} against {their_loss:.4f}, gap {gap:.3f} against "
        f"{their_gap:.3f}",
    )
    work = f"Blind fit for demographic parity, {len(rows.group):,} rows, 4 features"
    yield faster(work, seconds, peer.title, theirs, target=5, check=check)


def large_blind_fit(bench: Bench) -> Iterator[Finding]:
    """A blind equalized-odds rule for 1M rows in 8 groups, with 8 numeric and 2 text features."""
    loans = data.loans(bench.scaled(1_000_000, least=10_000))
    arrays = data.loan_arrays(loans)
    features = _features(arrays)
    frame = loans.with_columns(**features)
    with bench.serve(workers=0) as api:
        stored = api.stored("loans-with-features", frame)
    with bench.serve() as api:
        with memory.watch(api.service) as peak:
            request = BLIND | {"data": stored, "feature_columns": list(features)}
            (seconds, result), used = api.job(FITS, request), peak()
        chances = _chances(api, result, "loans-with-features", frame)
    loss, gap = loss_and_gap(chances, arrays["group"], arrays["label"])
    check = Check(
        abs(loss - result["expected_loss"]) <= 1e-9 and gap <= TOLERANCE + 1e-7,
        f"its decisions have loss {loss:.4f} and gap {gap:.4f}",
    )
    work = f"Blind equalized-odds fit, {frame.height:,} rows, 8 groups, {len(features)} features"
    yield Row(work, duration(seconds), check, target="< 10 s", met=seconds < MOST_SECONDS)
    yield Row(f"{work}: memory", megabytes(used), check, target="< 1 GB", met=used < MOST_BYTES)


def cutoffs(bench: Bench) -> Iterator[Finding]:
    """Rules without chance for 1M scores, beside oxonfair's grid search under the same limits."""
    everyone, peer = data.loans(bench.scaled(1_000_000, least=10_000)), Peer("oxonfair")
    fits = []
    with bench.serve() as api:
        for groups, criterion in CUTOFF_CASES:
            merged = pl.Series(data.GROUPS).gather(everyone["group"].to_physical() % groups)
            loans = everyone.with_columns(group=merged.cast(everyone["group"].dtype))
            limits = {"criterion": criterion, "tolerance": CUTOFF_TOLERANCE}
            request = {"data": api.stored(f"loans-in-{groups}-groups", loans), "randomize": False}
            fits.append(
                (groups, criterion, loans, limits, api.job(FITS, SCORES | limits | request))
            )
    for groups, criterion, loans, limits, (seconds, result) in fits:
        arrays = data.loan_arrays(loans)
        theirs, decisions = peer.run("fit", bench.repeats, **arrays, **limits)
        ours = rule_probabilities(result["rule"], arrays["group"], arrays["score"])
        loss, gap = _under(criterion, ours, arrays)
        their_loss, their_gap = _under(criterion, np.array(decisions), arrays)
        check = Check(
            bool(np.isin(ours, (0, 1)).all())
            and loss <= their_loss
            and gap <= CUTOFF_TOLERANCE + 1e-9,
            f"loss {loss:.6f} against {their_loss:.6f}, gap {gap:.4f} against {their_gap:.4f}",
        )
        name = criterion.replace("_", " ")
        work = f"Fit without chance for {name}, {loans.height:,} scores, {groups} groups"
        yield faster(work, seconds, peer.title, theirs, target=1, check=check)


def _under(criterion: str, decisions: np.ndarray, arrays: Json) -> tuple[float, float]:
    """The share of wrong decisions, and the criterion's gap."""
    loss, gap = loss_and_gap(decisions, arrays["group"], arrays["label"])
    if criterion == "demographic_parity":
        gap = float(np.ptp(np.bincount(arrays["group"], decisions) / np.bincount(arrays["group"])))
    return loss, gap


def _features(arrays: Json) -> dict[str, pl.Series]:
    """Each tells a little about the group, and a little about the label."""
    rng, group = np.random.default_rng(6), arrays["group"]
    hidden = [
        rng.normal(size=len(group)) + rng.normal(0, 0.5, 8)[group] + 0.2 * arrays["label"]
        for _ in range(10)
    ]
    numbers = {f"number_{k}": pl.Series(values) for k, values in enumerate(hidden[:8])}
    kinds = pl.Series([f"kind {k}" for k in range(6)])
    texts = (kinds.gather(np.digitize(values, [-1, -0.5, 0, 0.5, 1])) for values in hidden[8:])
    return numbers | {f"text_{k}": values for k, values in enumerate(texts)}


def _frame(rows: Rows) -> pl.DataFrame:
    columns = {"group": rows.group, "label": rows.label, "score": rows.score}
    return pl.DataFrame(columns | dict(zip("abcd", rows.features, strict=True)))


def _chances(api: Api, result: Json, name: str, frame: pl.DataFrame) -> np.ndarray:
    """The stored rule's probabilities. They do not depend on the id, so the score serves as one."""
    people = {"data": api.stored(name, frame), "id_column": "score"}
    answer = read(
        api.client.post(f"/v1/classifier/rules/{result['rule_id']}/decisions", json=people)
    )
    return np.array([decision["probability"] for decision in answer["decisions"]])


def _on(rows: Rows, chances: np.ndarray) -> tuple[float, float]:
    """The loss, and the gap between the two groups' selection rates."""
    gap = abs(chances[rows.group == 0].mean() - chances[rows.group == 1].mean())
    return float(np.abs(chances - rows.label).mean()), float(gap)
