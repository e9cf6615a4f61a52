"""Audits with controls, and the subgroup search beside pysubgroup."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from benchmarks import data, memory
from benchmarks.cases.classifier import AUDITS, PREDICTIONS
from benchmarks.harness import Api, Bench, Json
from benchmarks.peers.environments import Peer
from benchmarks.report import Check, Finding, Row, close, duration, faster, megabytes, times

VALUE_AUDITS = "/v1/classifier/value-audits"
CONTROLS = [f"control_{k}" for k in range(10)]
SEARCHES = "/v1/classifier/subgroup-searches"


def controls(bench: Bench) -> Iterator[Finding]:
    """Audits with ten controls, of decisions and of amounts, in a world without a gap."""
    sizes = {5_000: 2, bench.scaled(1_000_000, least=20_000): 30}
    with bench.serve() as api:
        yield _three_categories(bench, api)
        stored = {rows: api.stored("controls", applicants(rows)) for rows in (500, *sizes)}
    for what, route, output in (
        ("Audit", AUDITS, {"prediction_column": "approved"}),
        ("Audit of amounts", VALUE_AUDITS, {"value_column": "fee"}),
    ):
        request = output | {"group_columns": ["group"], "control_columns": CONTROLS}
        request["confidence"] = 0.999
        with bench.serve() as api, memory.watch(api.service) as peak:
            api.once(route, request | {"data": stored[500]})
            for rows, limit in sizes.items():
                seconds, result = api.job(route, request | {"data": stored[rows]})
                gaps = [g["adjusted"]["difference"] for g in result["groups"] if g["adjusted"]]
                holds = all(gap["low"] <= 0 <= gap["high"] for gap in gaps)
                check, met = Check(holds, "every interval holds 0"), seconds <= limit
                work = f"{what}, {rows:,} rows, three groups, ten controls"
                yield Row(work, duration(seconds), check, target=f"≤ {limit} s", met=met)
            most = peak()
        yield Row("Its peak memory", megabytes(most), check, target="≤ 1.5 GB", met=most <= 1.5e9)


def _three_categories(bench: Bench, api: Api) -> Row:
    """Beside the same audit without controls, and checked against the strata's own rates."""
    people = data.loans_with_features(bench.scaled(1_000_000, least=20_000))
    columns = data.CATEGORIES[:3]
    request = {"data": api.stored("features", people), **PREDICTIONS}
    plain, _ = api.job(AUDITS, request)
    seconds, result = api.job(AUDITS, request | {"control_columns": columns})
    last = result["groups"][-1]
    own, theirs = (
        pl.col("prediction").filter(pl.col("group") == group["group"])
        for group in (last["group"], result["reference_group"])
    )
    weight = own.len() * theirs.len().cast(float) / (own.len() + theirs.len())
    strata = people.group_by(columns).agg(weight=weight, gap=own.mean() - theirs.mean())
    strata = strata.drop_nulls()
    expected = np.average(strata["gap"], weights=strata["weight"])
    return Row(
        f"Audit of {people.height:,} rows, controlled for three categories",
        duration(seconds),
        close("adjusted difference", last["adjusted"]["difference"]["value"], expected, 1e-9),
        against=f"No controls: {duration(plain)}",
        ratio=times(seconds / plain),
        target="≤ 3×",
        met=seconds <= 3 * plain,
    )


def applicants(rows: int) -> pl.DataFrame:
    """The groups differ in the controls. Cut-offs decide approval, and a grid the fee."""
    rng = np.random.default_rng(7)
    group = rng.choice(3, rows, p=[0.6, 0.25, 0.15])
    amounts = (rng.normal(size=(7, rows)) - np.outer(np.linspace(0.5, 0, 7), group)).round(4)
    kinds = [rng.binomial(levels, 0.4 + 0.05 * group) for levels in (3, 11, 49)]
    approved = ((amounts[0] > -1) & (amounts[1] > -1.5)) ^ (rng.random(rows) < 0.1)
    grid = np.digitize(amounts[0], [-1, 0, 1]) * np.digitize(amounts[2], [-1, 0.5])
    columns = [*amounts, *("K" + pl.Series(kind).cast(pl.String) for kind in kinds)]
    return pl.DataFrame(dict(zip(CONTROLS, columns, strict=True))).with_columns(
        group=pl.Series([*"ABC"]).gather(group),
        approved=approved.astype(np.int8),
        fee=(100 - 10 * grid + kinds[1] + rng.normal(0, 10, rows)).round(2),
    )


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
