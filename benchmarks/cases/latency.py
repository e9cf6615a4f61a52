"""Small calls: beside an empty route, and while every computing process is busy."""

import math
import os
import time
from collections.abc import Iterator
from statistics import median

import numpy as np
import orjson
import psutil

from benchmarks import data, empty, load, references
from benchmarks.cases.classifier import FITS, SCORES
from benchmarks.cases.selection import EVALUATIONS, column
from benchmarks.harness import Api, Bench, Json, cpu_seconds, read
from benchmarks.report import Check, Finding, Row, close, duration, times
from tests.service import until

CONNECTIONS = 16
TINY_JOB = {
    "candidates": ["A", "B", "C", "D"],
    "utility": {
        "kind": "table",
        "sets": [
            {"members": ["A", "B"], "value": 1},
            {"members": ["A", "C"], "value": 0.5},
            {"members": ["C", "D"], "value": 0.5},
        ],
    },
    "policy": {"kind": "egalitarian"},
}
TINY_ANSWER = [1 / 12, 0, 0, -1 / 12]


def cpu_bound_job(api: Api) -> tuple[str, Json]:
    """A path and a request that compute for long, on little data and for a small result."""
    stored = api.stored("loans", data.loans(20_000))
    tolerances = np.linspace(0, 0.1, 201).tolist()
    return "/v1/classifier/frontiers", {"data": stored, **SCORES, "tolerances": tolerances}


class Decisions:
    """One-row requests to a fitted rule, each for another person."""

    def __init__(self, api: Api) -> None:
        loans = data.loans(20_000)
        fit = api.once(FITS, {"data": api.stored("loans", loans), **SCORES}).answer["result"]
        people = loans.head(5_000)
        path = f"/v1/classifier/rules/{fit['rule_id']}/decisions"
        self.requests = [
            load.post(path, {"data": {"rows": [row]}, "id_column": "id"})
            for row in people.select("group", "score").with_row_index("id").to_dicts()
        ]
        arrays = data.loan_arrays(people)
        self._rule = fit["rule"]
        self._chances = references.rule_probabilities(fit["rule"], arrays["group"], arrays["score"])

    def check(self, answered: load.Load) -> Check:
        wrong = 0
        for person, body in answered.bodies.items():
            [answer], chance = orjson.loads(body)["decisions"], self._chances[person]
            decision = references.rule_decision(self._rule, str(person), chance)
            wrong += (answer["probability"], answer["decision"]) != (chance, decision)
        count = len(answered.bodies)
        return Check(not wrong, f"{count - wrong:,} of {count:,} decisions follow the rule")


def decisions(bench: Bench) -> Iterator[Finding]:
    """One-row decisions a second, beside an empty FastAPI route."""
    with bench.serve() as api, empty.serve() as (port, pid):
        calls = Decisions(api)
        sides = [
            (api.service.port, api.service.process.pid, calls.requests),
            (port, pid, [load.get("/")]),
        ]
        # The sides take turns, so that drift in the machine's speed falls on both.
        rounds = [
            [_saturate(*side, bench.seconds(2)) for side in sides] for _ in range(bench.repeats + 1)
        ]
    ours, theirs = np.median([[figures for figures, _ in turn] for turn in rounds[1:]], axis=0)
    yield Row(
        f"Decisions, one row a call, {CONNECTIONS} connections",
        f"{ours[0]:,.0f} a second",
        calls.check(rounds[-1][0][1]),
        against=f"empty route: {theirs[0]:,.0f} a second",
        ratio=times(ours[0] / theirs[0]),
        target="≥ 1/3",
        met=bool(ours[0] >= theirs[0] / 3),
    )
    yield (
        f"Share of a core in use: Evenhand {ours[1]:.0%} with the load generator at {ours[2]:.0%}, "
        f"and the empty route {theirs[1]:.0%} with the generator at {theirs[2]:.0%}. CPU per call: "
        f"{1e6 * ours[1] / ours[0]:.0f} µs against {1e6 * theirs[1] / theirs[0]:.0f} µs."
    )


def _saturate(
    port: int, pid: int, requests: list[bytes], seconds: float
) -> tuple[list[float], load.Load]:
    """Calls a second, and the share of a core that the server and the generator each used."""
    server = psutil.Process(pid)
    before = np.array([cpu_seconds(server), time.process_time()])
    answered = load.drive(port, requests, seconds, connections=CONNECTIONS)
    used = np.array([cpu_seconds(server), time.process_time()]) - before
    return [answered.rate, *(used / answered.seconds)], answered


def tiny_job(bench: Bench) -> Iterator[Finding]:
    """A job on four candidates from request to result, beside an empty FastAPI route."""
    job, seconds = [load.post(EVALUATIONS, TINY_JOB)], bench.seconds(5)
    with bench.serve() as api, empty.serve() as (port, _):
        api.once(EVALUATIONS, TINY_JOB)
        # The interval is no multiple of the queue's poll, so that calls meet it at every phase.
        for pace, interval in (("back to back", None), ("on an idle service", 0.113)):
            answered = load.drive(api.service.port, job, seconds, interval=interval)
            ours = median(answered.latencies)
            theirs = median(load.drive(port, [load.get("/")], seconds, interval=interval).latencies)
            emc = column(orjson.loads(answered.bodies[0])["result"], "emc")
            yield Row(
                f"A tiny job {pace}, median of {len(answered.latencies)}",
                duration(ours),
                close("EMC and its known values", emc, TINY_ANSWER, 1e-12),
                against=f"empty route: {duration(theirs)}",
                ratio=f"{duration(ours - theirs)} more",
                target="≤ 100 ms",
                met=ours <= 0.1,
            )


def busy(bench: Bench) -> Iterator[Finding]:
    """The p95 of health and decision calls, with a busy computing process on every core."""
    cores, seconds = os.cpu_count() or 1, bench.seconds(5)
    with bench.serve(workers=cores) as api:
        calls = Decisions(api)
        kinds = {
            "/health/live": [load.get("/health/live")],
            "/health/ready": [load.get("/health/ready")],
            "Decisions": calls.requests,
        }
        path, request = cpu_bound_job(api)
        rounds = math.ceil(2 * len(kinds) * seconds / api.job(path, request).seconds) + 2
        jobs = [api.submit(path, request) for _ in range(cores * rounds)]
        until(lambda: read(api.client.get(jobs[cores - 1]))["status"] != "queued")
        computing, started = api.service.computing(), time.perf_counter()
        before = cpu_seconds(*computing)
        loads = {
            name: load.drive(api.service.port, requests, seconds, interval=0.01)
            for name, requests in kinds.items()
        }
        used = (cpu_seconds(*computing) - before) / (time.perf_counter() - started)
        backlog = read(api.client.get(jobs[-1]))["status"] == "queued"
        for job in reversed(jobs):
            api.client.post(f"{job}/cancel")
    kept_busy = Check(backlog, "jobs were waiting throughout" if backlog else "the jobs ran out")
    for name, answered in loads.items():
        middle, p95 = np.quantile(answered.latencies, [0.5, 0.95])
        yield Row(
            f"{name}, 100 calls a second, {cores} computing processes busy",
            f"p95 {duration(p95)}, median {duration(middle)}",
            kept_busy & calls.check(answered) if name == "Decisions" else kept_busy,
            target="p95 < 50 ms",
            met=bool(p95 < 0.05),
        )
    yield f"The computing processes used {used:.2f} of {cores} cores meanwhile."
