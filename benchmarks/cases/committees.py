"""Lotteries for a citizens' assembly beside sortition-algorithms, and thousands of limits."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from app.core.types import Ints
from benchmarks import memory
from benchmarks.harness import Bench, Json
from benchmarks.peers.environments import Peer
from benchmarks.report import Check, Finding, Row, close, duration, megabytes, times

VALUES = (2, 4, 5, 3, 4, 2, 3)
PEER_SECONDS = 120


def assembly(people: int, places: int) -> tuple[Ints, Ints]:
    """A pool (people, attributes), and quotas as rows of attribute, value, min and max.

    Volunteers are not like the public: each value's share of the pool is its target share times
    a log-normal factor. Each quota is its target rounded down and up.
    """
    rng, columns, quotas = np.random.default_rng(1), [], []
    for attribute, count in enumerate(VALUES):
        targets = rng.dirichlet(np.full(count, 12.0))
        shares = targets * np.exp(rng.normal(0, 0.45, count))
        columns.append(rng.choice(count, people, p=shares / shares.sum()))
        quotas += [(attribute, v, np.floor(t), np.ceil(t)) for v, t in enumerate(targets * places)]
    return np.array(columns).T, np.array(quotas, dtype=np.intp)


def _as_request(pool: Ints, quotas: Ints, places: int) -> tuple[pl.DataFrame, Json]:
    frame = pl.DataFrame({f"a{a}": column for a, column in enumerate(pool.T)})
    bounds = [
        {"column": f"a{a}", "value": v, "min": low, "max": high}
        for a, v, low, high in quotas.tolist()
    ]
    return frame, {"size": {"min": places, "max": places}, "quotas": bounds}


def lottery(bench: Bench) -> Iterator[Finding]:
    """Leximin lotteries on 7 attributes, beside the maximin of sortition-algorithms."""
    peer = Peer("sortition-algorithms")
    for people, places in (150, 20), (bench.scaled(1_700, least=300), bench.scaled(110, least=40)):
        pool, quotas = assembly(people, places)
        frame, constraints = _as_request(pool, quotas, places)
        with bench.serve() as api:
            data = api.stored("pool", frame.with_row_index("id"))
            request = {"data": data, "id_column": "id", "constraints": constraints}
            with memory.watch(api.service) as peak:
                seconds, result = api.job("/v1/selection/lotteries", request)
                most = peak()
        lowest, bound = result["min_probability"], result["min_probability_bound"]
        check = valid_sets(result, pool, quotas, places) & Check(
            lowest <= bound, f"lowest chance {lowest:.6f}, bound {bound:.6f}"
        )
        cap = bench.seconds(PEER_SECONDS)
        theirs, other = peer.run("maximin", 1, pool=pool, quotas=quotas, size=places, cap=cap)
        if other is not None:
            check &= Check(other <= bound + 1e-6, f"the peer's lowest is {other:.6f}")
        outcome = "unfinished after " * (other is None) + duration(theirs)
        has_target = people > 150
        yield Row(
            f"Lottery of {places} from {people:,}, 7 attributes",
            f"{duration(seconds)}, {megabytes(most)}",
            check,
            against=f"{peer.title}, maximin: {outcome}",
            ratio="over " * (other is None) + times(theirs / seconds),
            target="≤ 30 s, ≤ 1 GB, within 0.5% of the bound" * has_target,
            met=(seconds <= 30 and most <= 1e9 and lowest >= 0.995 * bound) if has_target else None,
        )


def households(bench: Bench) -> Iterator[Finding]:
    """A lottery with one seat for each household, where three in four people have housemates."""
    people, places = bench.scaled(10_000, least=600), bench.scaled(110, least=40)
    pool, quotas = assembly(people, places)
    frame, constraints = _as_request(pool, quotas, places)
    homes = np.random.default_rng(2).integers(0, people * 7 // 10, people)
    frame = frame.with_columns(street=homes // 100, number=homes % 100).with_row_index("id")
    constraints["limits"] = [{"each": ["street", "number"], "max": 1}]
    with bench.serve() as api:
        request = {"data": api.stored("pool", frame), "id_column": "id", "constraints": constraints}
        seconds, result = api.job("/v1/selection/lotteries", request)
    seated = (homes[np.array(each["members"], dtype=np.intp)] for each in result["policy"]["sets"])
    apart = Check(all(len(set(own)) == places for own in seated), "no set has two housemates")
    yield Row(
        f"Lottery of {places} from {people:,}, 7 attributes, one seat for each household",
        duration(seconds),
        valid_sets(result, pool, quotas, places) & apart & Check(result["converged"], "leximin"),
        target="≤ 30 s",
        met=seconds <= 30,
    )


def valid_sets(result: Json, pool: Ints, quotas: Ints, places: int) -> Check:
    """Counts every listed set again, and adds up the chances from the sets."""
    chances, valid, sets = np.zeros(len(pool)), 0, result["policy"]["sets"]
    for entry in sets:
        members = np.unique(np.array(entry["members"], dtype=np.intp))
        chances[members] += entry["probability"]
        counts = (pool[members][:, quotas[:, 0]] == quotas[:, 1]).sum(axis=0)
        valid += len(members) == places and bool((counts == counts.clip(*quotas.T[2:])).all())
    listed = [candidate["probability"] for candidate in result["candidates"]]
    apart = f"{result['never_together']:.1%} of pairs are in none"
    check = Check(valid == len(sets), f"{valid:,} of {len(sets):,} sets meet every quota, {apart}")
    return check & close("their chances", listed, chances, 1e-9)


def limits(bench: Bench) -> Iterator[Finding]:
    """The best set with at most one from each of 5,000 clubs, as one limit and as 5,000."""
    clubs, rng = bench.scaled(5_000, least=100), np.random.default_rng(2)
    scores, places = rng.integers(1, 10**6, (clubs, 4)), clubs // 2
    frame = pl.DataFrame({"club": np.repeat(np.arange(clubs), 4), "score": scores.ravel()})
    best = np.sort(scores.max(axis=1))[-places:].sum()
    forms = {
        "one limit with `each`": [{"each": "club", "max": 1}],
        f"{clubs:,} limits": [{"where": {"club": [k]}, "max": 1} for k in range(clubs)],
    }
    with bench.serve() as api:
        for form, listed in forms.items():
            request = {
                "data": api.stored("clubs", frame),
                "utility": {"kind": "additive", "value_column": "score"},
                "constraints": {"size": {"max": places}, "limits": listed},
                "stability": False,
            }
            seconds, result = api.job("/v1/selection/optimizations", request)
            found = [result["expected_utility"], result["upper_bound"]]
            yield Row(
                f"Best {places:,} of {frame.height:,}, one for each club, as {form}",
                duration(seconds),
                close("value and bound, and the best of each club", found, [best, best], 1e-9),
            )
