"""Merit and optimization beside shapiq, plain numpy, HiGHS and cvxpy."""

import math
from collections.abc import Iterator
from importlib.metadata import version

import numpy as np

from app.core.selection.merit import measure, shapley_values
from app.core.selection.policies import Independent
from app.core.selection.utilities import DenseTable, LogLinear
from benchmarks import data, references
from benchmarks.harness import Bench, Json
from benchmarks.peers.environments import Peer
from benchmarks.references import Floats
from benchmarks.report import Check, Finding, Row, close, duration, faster
from benchmarks.timing import median_call

EVALUATIONS, OPTIMIZATIONS = "/v1/selection/evaluations", "/v1/selection/optimizations"
SHAPLEY = {"policy": {"kind": "egalitarian"}, "stability": False}
# How near to the maximum both sides must certify that they are.
CERTIFIED = 1e-6


def column(result: Json, name: str) -> Floats:
    return np.array([candidate[name] for candidate in result["candidates"]], dtype=np.float64)


def optimization(stored: Json, rows: int, family: str) -> Json:
    """The request for the best policy on `data.candidates`, under a parity that binds."""
    return {
        "data": stored,
        "id_column": "id",
        "group_columns": ["group"],
        "utility": data.log_linear(rows),
        "family": family,
        "constraints": {"parity": 0.01},
        "stability": False,
    }


def shapley_table(bench: Bench) -> Iterator[Finding]:
    """Shapley values of a table of 2^18 sets, beside shapiq's ExactComputer."""
    size = min(round(math.log2(bench.scaled(2**18))), 20)
    table = np.random.default_rng(5).random(2**size)
    request = {
        "candidates": [str(i) for i in range(size)],
        "utility": {"kind": "table", "values": table.tolist()},
    }
    with bench.serve() as api:
        seconds, result = api.job(EVALUATIONS, request | SHAPLEY)
    alone = median_call(lambda: shapley_values(DenseTable(table)), bench.repeats)
    peer = Peer("shapiq")
    theirs, values = peer.run("exact", bench.repeats, table=table)
    for how, (ours, answer), target in (
        ("sent as JSON", (seconds, column(result, "shapley")), 20),
        ("computation alone", alone, 300),
    ):
        work = f"Shapley values of a 2^{size} table, {how}"
        check = close("values", answer, values, 1e-9)
        yield faster(work, ours, peer.title, theirs, target=target, check=check)


def shapley_log_linear(bench: Bench) -> Iterator[Finding]:
    """Shapley values of 1,000 candidates, beside shapiq's permutation sampling."""
    frame = data.candidates(bench.scaled(1_000, least=100))
    outcomes, utility = frame[data.OUTCOMES].to_numpy(), data.log_linear(frame.height)
    with bench.serve() as api:
        request = {"data": api.stored("candidates", frame), "utility": utility}
        seconds, result = api.job(EVALUATIONS, request | SHAPLEY)
    ours, cost, budget = column(result, "shapley"), utility["cost"], 100 * frame.height
    peer = Peer("shapiq")
    theirs, values = peer.run("sampled", bench.repeats, outcomes=outcomes, cost=cost, budget=budget)
    error = np.sqrt(np.mean((ours - values) ** 2)) / ours.std()
    sampled = Check(
        math.isclose(ours.sum(), sum(values), rel_tol=1e-8),
        f"sums {ours.sum():.6f} and {sum(values):.6f}; "
        f"the peer's error is {error:.1f} times the values' standard deviation",
    )
    exact = close("ours and plain quadrature", ours, references.shapley(outcomes, cost), 1e-8)
    work = f"Shapley values, log-linear, {frame.height:,} candidates"
    title = f"{peer.title}, {budget:,} evaluations"
    yield faster(work, seconds, title, theirs, target=20, check=exact & sampled)


def emc(bench: Bench) -> Iterator[Finding]:
    """EMC of 100,000 candidates, beside the same integral in plain numpy."""
    frame = data.candidates(bench.scaled(100_000))
    outcomes, p = frame[data.OUTCOMES].to_numpy(), frame["probability"].to_numpy()
    cost, weights = data.log_linear(frame.height)["cost"], np.ones(len(data.OUTCOMES))
    ours = median_call(
        lambda: measure(LogLinear(outcomes, weights, cost=cost), Independent(p)).emc, bench.repeats
    )
    theirs = median_call(lambda: (1 - p) * references.slopes(outcomes, p, cost), bench.repeats)
    work = f"EMC, log-linear, {frame.height:,} candidates, 3 outcomes, computation alone"
    check = close("EMC", ours.answer, theirs.answer, 1e-8)
    yield faster(work, ours.seconds, "plain numpy", theirs.seconds, target=5, check=check)


def optimum(bench: Bench) -> Iterator[Finding]:
    """The certified optimum with parity on ufrgs.csv, beside cutting planes and cvxpy."""
    frame = data.real("ufrgs.csv")
    frame = frame.head(bench.scaled(frame.height))
    columns, cost = ["math", "physics", "chemistry"], 0.0005
    request = {
        "id_column": "id",
        "group_columns": ["sex"],
        "utility": {"kind": "log_linear", "outcome_columns": columns, "cost": cost},
        "family": "linear",
        "constraints": {"parity": 0},
        "stability": False,
    }
    with bench.serve() as api:
        seconds, result = api.job(OPTIMIZATIONS, {"data": api.stored("ufrgs", frame), **request})
    outcomes, women = frame[columns].to_numpy(), (frame["sex"] == "F").to_numpy()
    parity = np.where(women, 1 / women.sum(), -1 / (~women).sum())
    gap, disparity = result["optimality_gap"], abs(parity @ column(result, "probability"))
    certified = Check(
        gap <= CERTIFIED and disparity <= 1e-9,
        f"our policy is within {gap:.0e} of it, with a parity gap of {disparity:.0e}",
    )
    work = f"Certified optimum with parity, ufrgs.csv, {frame.height:,} candidates"

    theirs, bound = median_call(
        lambda: references.cutting_planes(outcomes, cost, parity, CERTIFIED), bench.repeats
    )
    title = f"cutting planes on HiGHS (scipy {version('scipy')})"
    check = _same_bound(result, bound) & certified
    yield faster(work, seconds, title, theirs, target=20, check=check)

    peer = Peer("cvxpy")
    title = f"{peer.title} with Clarabel"
    theirs, (status, bound) = peer.run(
        "bound", bench.repeats, outcomes=outcomes, cost=cost, parity=parity
    )
    if bound is None:
        check = Check(True, f"the peer gives no answer: {status}")
        yield Row(work, duration(seconds), check, f"{title}: fails after {duration(theirs)}")
    else:
        yield faster(work, seconds, title, theirs, target=None, check=_same_bound(result, bound))


def _same_bound(result: Json, theirs: float) -> Check:
    ours = result["upper_bound"]
    return Check(abs(ours - theirs) <= 2 * CERTIFIED, f"bound {ours:.7f} against {theirs:.7f}")


def swaps(bench: Bench) -> Iterator[Finding]:
    """Exact swap deviation of optimized policies on 100,000 candidates."""
    frame = data.candidates(bench.scaled(100_000))
    with bench.serve() as api:
        for family in ("set", "linear"):
            request = optimization(api.stored("candidates", frame), frame.height, family)
            policy = {"kind": "optimized", "job_id": api.once(OPTIMIZATIONS, request).answer["id"]}
            request = {name: request[name] for name in ("data", "id_column", "utility")}
            without = api.job(EVALUATIONS, request | {"policy": policy, "stability": False})
            seconds, result = api.job(EVALUATIONS, request | {"policy": policy})
            ours, error = (result["stability"][f"swap_deviation{end}"] for end in ("", "_error"))
            plain = references.swap_deviation(
                frame[data.OUTCOMES].to_numpy(), column(result, "probability")
            )
            tolerance = 1e-6 + (5 * error / plain if error else 0)
            yield Row(
                f"Evaluation with swap deviation, optimized {family}, {frame.height:,} candidates",
                f"{duration(seconds)}, {result['method']}",
                close(f"{ours:.6g} and plain numpy's sum over pairs", ours, plain, tolerance),
                against=f"without stability: {duration(without.seconds)}",
                target="exact",
                met=error is None,
            )
