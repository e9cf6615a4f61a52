"""Runs audits with controls on simulated worlds, beside the conventional regression.

    python -m studies.like_with_like [--samples 200] [--worlds 0 3]

Each sample is a whole job with default settings, and its seed is its number.
"""

import argparse
import json
import tempfile

import numpy as np

from app.catalog import job_kinds
from app.services.context import Context
from app.settings import Settings
from app.storage.database import Database
from studies.worlds import World
from studies.worlds.controls import WORLDS

HEADINGS = [
    "World",
    "Truth",
    "Mean",
    "Covers",
    "Finds a gap",
    "Regression",
    "Covers",
    "Finds a gap",
]


def estimates(world: World, seed: int, database: Database, settings: Settings) -> list[list[float]]:
    """The value, low and high end of B's adjusted difference, and then of the regression's."""
    kind = job_kinds()[world.truth["kind"]]
    request = kind.request.model_validate_json(json.dumps(world.request(seed)))
    adjusted = kind.run(request, Context(database, settings, "")).groups[1].adjusted
    regression = adjusted.regression
    theirs = getattr(regression, "marginal_effect", None) or regression.difference
    return [[each.value, each.low, each.high] for each in (adjusted.difference, theirs)]


def summary(found: np.ndarray, truth: float, *, in_points: bool) -> list[str]:
    """A sample without a figure counts as not covering, and as finding no gap."""
    value, low, high = found.T
    if np.isnan(value).all():
        return ["No figure", "–", "–"]
    shares = (low <= truth) & (truth <= high), (low > 0) | (high < 0)
    return [show(np.nanmean(value), in_points), *(f"{each.mean():.1%}" for each in shares)]


def show(value: float, in_points: bool) -> str:
    value *= 100 if in_points else 1
    text = f"{value:,.0f}" if abs(value) >= 100 or value % 1 == 0 else f"{value:.2f}"
    return text.replace("-0.00", "0.00").replace("-", "−")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--worlds", type=int, nargs="+", default=range(len(WORLDS)))
    options = parser.parse_args()
    print(f"| {' | '.join(HEADINGS)} |\n|{'---|' * len(HEADINGS)}")
    with tempfile.TemporaryDirectory() as folder:
        database = Database(settings := Settings(database_url=f"sqlite:///{folder}/study.db"))
        for world in (WORLDS[k] for k in options.worlds):
            samples = [
                estimates(world, seed, database, settings) for seed in range(options.samples)
            ]
            truth, in_points = world.truth["difference"], world.truth["kind"] != "value_audit"
            cells = [world.name, show(truth, in_points)]
            for found in np.array(samples, dtype=float).swapaxes(0, 1):
                cells += summary(found, truth, in_points=in_points)
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
