"""Simulated streams: how seldom a monitor alarms falsely, and how soon it alarms rightly.

.venv/bin/python -m studies.monitor_trials > studies/monitor_trials.md
"""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from app.core.monitoring.alarms import Breach, Limit, Watch
from app.core.stats.rates import FALSE_POSITIVE_RATE, SELECTION_RATE, TRUE_POSITIVE_RATE
from app.features.monitors.events import record_events
from app.features.monitors.monitors import create_monitor, read_monitor
from app.features.monitors.schemas import Alarm
from app.services.context import Context
from app.settings import Settings
from app.storage.database import Database
from app.storage.migrate import upgrade
from studies.worlds import World
from studies.worlds.monitors import MONITOR, WORLDS

Array = NDArray[Any]
Events = tuple[Array, Array]
Stream = Callable[[np.random.Generator, int], Events]

GAP = Limit("demographic_parity", SELECTION_RATE, gap=0.02)
NO_GAP = Limit("demographic_parity", SELECTION_RATE)
RATIO = Limit("min_impact_ratio", SELECTION_RATE, ratio=0.8)
ODDS = [Limit("equalized_odds", r, gap=0.05) for r in (TRUE_POSITIVE_RATE, FALSE_POSITIVE_RATE)]


def steady(shares: Sequence[float], chances: Sequence[float]) -> Stream:
    def draw(rng: np.random.Generator, size: int) -> Events:
        groups = rng.choice(len(shares), size, p=shares)
        return groups, (rng.random(size) < np.take(chances, groups)).astype(np.intp)

    return draw


def late_groups(rng: np.random.Generator, size: int) -> Events:
    """Two groups at first, and one more after each tenth of the stream. Every other is at 52%."""
    groups = rng.integers(2 + 10 * np.arange(size) // size)
    return groups, (rng.random(size) < 0.5 + 0.02 * (groups % 2)).astype(np.intp)


def change_for_all(apart: int) -> Stream:
    """Halfway, everyone's chance falls from 70% to 30%. One group leaves `apart` events before
    that, and another comes as many after it."""

    def draw(rng: np.random.Generator, size: int) -> Events:
        since = np.arange(size) - size // 2
        other = np.select([since < -apart, since < apart], [1, 0], 2)
        hits = rng.random(size) < np.where(since < 0, 0.7, 0.3)
        return other * rng.integers(2, size=size), hits.astype(np.intp)

    return draw


def labelled(rng: np.random.Generator, size: int) -> Events:
    """Both error rates differ by 5 points between three groups whose base rates differ too."""
    groups = rng.choice(3, size, p=[0.5, 0.3, 0.2])
    labels = rng.random(size) < np.take([0.6, 0.4, 0.3], groups)
    chances = np.where(labels, 0.8, 0.2) + 0.05 * (groups == 1)
    return groups, (rng.random(size) < chances) + 2 + 2 * labels


WITHIN_LIMITS: dict[str, tuple[Stream, list[Limit]]] = {
    "Groups of 60% and 40%, both at 50%, limit 2 points": (steady([0.6, 0.4], [0.5, 0.5]), [GAP]),
    "At the limit: 52% and 50%": (steady([0.6, 0.4], [0.52, 0.5]), [GAP]),
    "At the limit: a ratio of 0.8, at 10% and 8%": (steady([0.9, 0.1], [0.1, 0.08]), [RATIO]),
    "At the limit: 20 equal groups, limit 0": (steady([0.05] * 20, [0.3] * 20), [NO_GAP]),
    "At the limit: nine groups first appear late": (late_groups, [GAP]),
    "At the limit: equalized odds, on labels": (labelled, ODDS),
    "A change for everyone, far from where groups come and go": (change_for_all(2_000), [GAP]),
}


def one_by_one(
    watch: Watch, events: Events, limits: list[Limit], risk: float = 0.05
) -> list[Breach]:
    """Each event has a time of its own, which gives the most tests and stretches."""
    return watch.add(*events, np.arange(len(events[0]), dtype=np.float64), limits, risk)


def alarms(stream: Stream, limits: list[Limit], streams: int, size: int) -> int:
    rng, share = np.random.default_rng(1), 0.05 / len({limit.rate for limit in limits})
    return sum(bool(one_by_one(Watch(), stream(rng, size), limits, share)) for _ in range(streams))


def delays(gap: float, fair: int, streams: int, per_past: int = 1) -> Iterator[float]:
    """The events from the start of a gap to its alarm. `per_past` streams share a fair past."""
    rng, unfair = np.random.default_rng(2), steady([0.6, 0.4], [0.5, 0.5 - gap])
    for _ in range(streams // per_past):
        past = Watch()
        if fair:
            one_by_one(past, steady([0.6, 0.4], [0.5, 0.5])(rng, fair), [])
        for watch in map(deepcopy, [past] * per_past):
            while not (breaches := one_by_one(watch, unfair(rng, 2_000), [GAP])):
                pass
            yield breaches[0].end - fair


def corrected_alarms(streams: int, size: int, calls: int) -> int:
    """Labels are at their limit, and after each call a tenth of all so far are drawn afresh."""
    rng, found = np.random.default_rng(3), 0
    for _ in range(streams):
        watch, (groups, cells), breaches = Watch(revisions={}), labelled(rng, size), []
        base = np.take([0.6, 0.4, 0.3], groups)
        yes, no = (np.abs(1 - cells % 2 - c - 0.05 * (groups == 1)) for c in (0.8, 0.2))
        positive = base * yes / (base * yes + (1 - base) * no)
        for part in np.array_split(np.arange(size), calls):
            if len(again := np.flatnonzero(rng.random(part[0]) < 0.1)):
                new = cells[again] % 2 + 2 + 2 * (rng.random(len(again)) < positive[again])
                watch.correct(groups[again], cells[again], new, again)
                cells[again] = new
            breaches += one_by_one(watch, (groups[part], cells[part]), ODDS, 0.025)
        found += bool(breaches)
    return found


def first_alarm(context: Callable[[], Context], world: World, seed: int) -> Alarm | None:
    """What a new monitor says of one sample, which is sent in one call."""
    id_ = create_monitor(context(), orjson.dumps(MONITOR)).id
    if record_events(context(), id_, orjson.dumps(world.request(seed))).status != "alarm":
        return None
    return read_monitor(context(), id_, "year").alarms[0]


def print_worlds(samples: int) -> None:
    print("\n## Files as people send them\n")
    print(f"Each line has {samples} samples of a world in `worlds/monitors.py`, with limits of")
    print("0.8 on the impact ratio and 5 points on equal opportunity. The last three columns are")
    print("about `began`: how often its 95% range held the true day, and medians in days.\n")
    print("| World | A limit is broken | Alarms | Ranges that cover | Error | Range's length |")
    print("|---|---|---|---|---|---|")
    with TemporaryDirectory() as folder:
        database = Database(settings := Settings(database_url=f"sqlite:///{folder}/study.db"))
        upgrade(database)
        for world in WORLDS:
            context = partial(Context, database, settings, "")
            found = [a for seed in range(samples) if (a := first_alarm(context, world, seed))]
            dates = "| | |"
            if start := world.truth.get("began"):
                began = [alarm.began for alarm in found if alarm.began]
                covered = sum(each.low <= start <= each.high for each in began)
                error = np.median([abs((each.value - start).days) for each in began])
                length = np.median([(each.high - each.low).days + 1 for each in began])
                dates = f"{covered} | {error:g} | {length:g} |"
            broken = "yes" if world.truth["alarm"] else "no"
            print(f"| {world.name} | {broken} | {len(found)} | {dates}")
        database.close()


def main() -> None:
    streams, size = 200, 100_000
    print("# Monitors on simulated streams\n")
    print("Written by `studies/monitor_trials.py`, which defines the streams.\n")
    print("## False alarms\n")
    print(f"Each line has {streams} streams of {size:,} events. At a confidence of 0.95, up to 5%")
    print("of them may alarm. None breaks its limits.\n")
    print("| Stream | Streams that alarmed |\n|---|---|")
    for name, (stream, limits) in WITHIN_LIMITS.items():
        print(f"| {name} | {alarms(stream, limits, streams, size)} |")
    corrected = corrected_alarms(streams, size, calls=20)
    print(f"| At the limit: equalized odds, with labels corrected in 19 calls | {corrected} |")
    print("\nA change for everyone at the very moment when one group leaves and another comes is")
    print("different. It makes the groups' rates over a stretch really differ, and")
    print(
        f"{alarms(change_for_all(0), [GAP], streams, size // 5)} of {streams} such streams alarmed."
    )
    print("\n## Events until a real gap alarms\n")
    print("Groups of 60% and 40% are both selected at 50%, until the smaller one's chance falls.")
    print("The limit is 2 points, and each line has 100 streams.\n")
    print("| Gap | Fair events before it | Median | 95th percentile |\n|---|---|---|---|")
    for gap, fair in ((0.1, 100_000), (0.1, 0), (0.1, 1_000_000), (0.2, 100_000), (0.05, 100_000)):
        found = list(delays(gap, fair, 100, per_past=10 if fair > 100_000 else 1))
        median, high = np.quantile(found, [0.5, 0.95], method="higher")
        print(f"| {100 * gap:.0f} points | {fair:,} | {median:,.0f} | {high:,.0f} |")
    print_worlds(100)


if __name__ == "__main__":
    main()
