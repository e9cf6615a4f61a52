"""What a case finds, and its Markdown."""

import os
import platform
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from sqlite3 import sqlite_version

import numpy as np
import psutil
from numpy.typing import ArrayLike

_HEADINGS = ["Work", "Ours", "Against", "Ratio", "Target", "Verdict", "Answers"]
_PACKAGES = ["evenhand", "numpy", "scipy", "polars", "fastapi", "uvicorn", "dbos"]


class Skipped(Exception):
    """The case cannot run here, for the reason given."""


@dataclass(frozen=True)
class Check:
    """Whether the answers behind a figure agree, and how they compare."""

    agrees: bool
    words: str

    def __and__(self, other: "Check") -> "Check":
        return Check(self.agrees and other.agrees, f"{self.words}; {other.words}")


@dataclass(frozen=True)
class Row:
    """`met` is None for a figure that has no target."""

    work: str
    ours: str
    check: Check
    against: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None

    @property
    def verdict(self) -> str:
        if not self.check.agrees:
            return "WRONG"
        return {True: "met", False: "missed", None: ""}[self.met]


Finding = Row | str
"""A row of a case's table, or a note to go under it."""


def faster(
    work: str, ours: float, peer: str, theirs: float, *, target: float | None, check: Check
) -> Row:
    """A row whose target is to be `target` times as fast as the peer."""
    return Row(
        work,
        duration(ours),
        check,
        against=f"{peer}: {duration(theirs)}",
        ratio=times(theirs / ours),
        target=f"≥ {target:g}×" if target else "",
        met=theirs / ours >= target if target else None,
    )


def close(what: str, ours: ArrayLike, theirs: ArrayLike, tolerance: float) -> Check:
    """Compares the largest difference with `tolerance` times the largest value."""
    first, second = np.asarray(ours, dtype=np.float64), np.asarray(theirs, dtype=np.float64)
    if first.shape != second.shape:
        return Check(False, f"{what}: shapes {first.shape} and {second.shape}")
    difference = float(np.abs(first - second).max() / (np.abs(second).max() or 1))
    words = f"{what}: relative difference {difference:.0e}" if difference else f"{what}: equal"
    return Check(difference <= tolerance, words)


def duration(seconds: float) -> str:
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def times(ratio: float) -> str:
    return f"{ratio:.3g}×" if ratio < 100 else f"{ratio:,.0f}×"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB" if size >= 1e7 else f"{size / 1e6:.2g} MB"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def render(findings: list[Finding]) -> str:
    rows = [
        [row.work, row.ours, row.against, row.ratio, row.target, row.verdict, row.check.words]
        for row in findings
        if isinstance(row, Row)
    ]
    notes = [note for note in findings if isinstance(note, str)]
    return "\n\n".join([table(_HEADINGS, rows), *notes] if rows else notes)


def machine() -> str:
    packages = ", ".join(f"{name} {version(name)}" for name in _PACKAGES)
    return (
        f"{_processor()}, {os.cpu_count()} logical cores on {psutil.cpu_count(logical=False)} "
        f"physical, {psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()} "
        f"{platform.machine()}, load average {os.getloadavg()[0]:.1f} at the start.\n"
        f"Python {platform.python_version()}, SQLite {sqlite_version}, {packages}."
    )


def _processor() -> str:
    description = Path("/proc/cpuinfo")
    for line in description.read_text().splitlines() if description.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor()
