"""What controls add to an audit, and the subgroup search beside pysubgroup."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from benchmarks import data, memory
from benchmarks.cases.classifier import AUDITS, PREDICTIONS
from benchmarks.harness import Bench, Json
from benchmarks.peers.environments import Peer
from benchmarks.report import Check, Finding, Row, close, duration, faster, megabytes, times

SEARCHES = "/v1/classifier/subgroup-searches"


def controls(bench: Bench) -> Iterator[Finding]:
    """Audits of 1M rows with three controls, beside the same audit without them."""
    people = data.loans_with_features(bench.scaled(1_000_000, least=20_000))
    with bench.serve() as api:
        request = {"data": api.stored("features", people), **PREDICTIONS}
        plain, _ = api.job(AUDITS, request)
        for kinds, columns in (
            ("three categories", data.CATEGORIES[:3]),
            ("two categories and an amount", [*data.CATEGORIES[:2], data.AMOUNTS[0]]),
        ):
            seconds, result = api.job(AUDITS, request | {"control_columns": columns})
            yield Row(
                f"Audit of {people.height:,} rows, controlled for {kinds}",
                duration(seconds),
                _check_adjusted(result, people, columns),
                against=f"No controls: {duration(plain)}",
                ratio=times(seconds / plain),
                target="≤ 3×",
                met=seconds <= 3 * plain,
            )


def _check_adjusted(result: Json, people: pl.DataFrame, columns: list[str]) -> Check:
    """The last group's adjusted difference, from the strata's own rates."""
    edges = {each["column"]: [] for each in result["bands"]}
    for band in result["bands"]:
        edges[band["column"]].append(band["max"])
    banded = people.with_columns(
        pl.Series(name, np.searchsorted(tops, people[name])) for name, tops in edges.items()
    )
    last = result["groups"][-1]
    own, theirs = (
        pl.col("prediction").filter(pl.col("group") == group["group"])
        for group in (last["group"], result["reference_group"])
    )
    weight = own.len() * theirs.len().cast(float) / (own.len() + theirs.len())
    strata = banded.group_by(columns).agg(weight=weight, gap=own.mean() - theirs.mean())
    strata = strata.drop_nulls()
    expected = np.average(strata["gap"], weights=strata["weight"])
    return close("adjusted difference", last["adjusted"]["difference"]["value"], expected, 1e-9)


def subgroups(bench: Bench) -> Iterator[Finding]:
    """A search of 1M rows and 20 features for a planted subgroup, beside pysubgroup."""
    people = data.loans_with_features(bench.scaled(1_000_000, least=100_000))
    features = [*data.CATEGORIES, *data.AMOUNTS]
    with bench.serve() as api:
        stored = api.stored("features", people)
    with bench.serve() as api, memory.watch(api.service) as peak:
        request = {"data": stored, "prediction_column": "prediction", "feature_columns": features}
        seconds, result = api.job(SEARCHES, request)
        most = peak()
    planted = people.select(data.PLANTED).to_series().to_numpy()
    best = result["subgroups"][0]
    found = people.select(pl.all_horizontal(map(_meets, best["conditions"]))).to_series().to_numpy()
    overlap = _overlap(found, planted)
    check = Check(best["confirmed"] and overlap > 0.9, f"{overlap:.0%} overlap with the planted")
    work = f"Subgroup search, {people.height:,} rows, 20 features"
    yield Row(work, duration(seconds), check, target="≤ 10 s", met=seconds <= 10)
    yield Row("Its peak memory", megabytes(most), check, target="≤ 1 GB", met=most <= 1e9)

    peer = Peer("pysubgroup")
    arrays = people.select(
        pl.col("prediction", *data.CATEGORIES).to_physical().cast(int), *data.AMOUNTS
    )
    theirs, rows = peer.run("search", 1, **{column.name: column.to_numpy() for column in arrays})
    overlap = _overlap(np.isin(np.arange(people.height), rows), planted)
    check &= Check(True, f"its best has {overlap:.0%}, and no test")
    yield faster(work, seconds, peer.title, theirs, target=None, check=check)


def _meets(condition: Json) -> pl.Expr:
    column = pl.col(condition["column"])
    if "values" in condition:
        return column.is_in(condition["values"])
    return column.is_between(condition["min"], condition["max"])


def _overlap(first: np.ndarray, second: np.ndarray) -> float:
    return float((first & second).sum() / (first | second).sum())
