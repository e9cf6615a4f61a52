"""Runs the cases and prints Markdown."""

import signal
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from benchmarks import report
from benchmarks.cases import (
    assignments,
    audits,
    bounds,
    classifier,
    client,
    cluster,
    committees,
    files,
    latency,
    monitors,
    ratings,
    reports,
    rules,
    scaling,
    selection,
    study,
    teams,
)
from benchmarks.harness import Bench
from benchmarks.report import Finding, Row, Skipped

CASES: dict[str, Callable[[Bench], Iterator[Finding]]] = {
    "file-audit": files.audit,
    "wide-file-audit": files.wide_audit,
    "workbook-audit": files.workbook_audit,
    "file-fit": files.fit,
    "command": files.command,
    "frame-audit": client.audit,
    "client-start": client.start,
    "fit": classifier.fit,
    "blind-fit": rules.blind_fit,
    "cutoffs": rules.cutoffs,
    "teams": teams.hsb2,
    "many-teams": teams.many,
    "audit": classifier.audit,
    "controls": audits.controls,
    "subgroups": audits.subgroups,
    "shapley-table": selection.shapley_table,
    "shapley-log-linear": selection.shapley_log_linear,
    "emc": selection.emc,
    "optimum": selection.optimum,
    "best-set": bounds.best_set,
    "pairwise-bound": bounds.pairwise,
    "coverage-bound": bounds.coverage,
    "decisions": latency.decisions,
    "tiny-job": latency.tiny_job,
    "busy": latency.busy,
    "reports": reports.reports,
    "lottery": committees.lottery,
    "households": committees.households,
    "ratings": ratings.ratings,
    "assignments": assignments.assignments,
    "merit-lottery": ratings.lottery,
    "limits": committees.limits,
    "swaps": selection.swaps,
    "comparison": study.comparison,
    "workers": cluster.workers,
    "monitor": monitors.events,
    "scale-audit": scaling.audit,
    "scale-fit": scaling.fit,
    "scale-blind-fit": rules.large_blind_fit,
    "scale-evaluation": scaling.evaluation,
    "scale-optimization": scaling.optimum,
    "scale-upload": scaling.upload,
}

cli = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@cli.command(epilog="\n\n".join(f"{name}: {case.__doc__}" for name, case in CASES.items()))
def main(
    cases: Annotated[
        list[str] | None, typer.Argument(help="The cases to run. By default, all.")
    ] = None,
    scale: Annotated[
        float, typer.Option(min=0, max=1, help="Shrinks data and loads, for a quick trial.")
    ] = 1.0,
    repeats: Annotated[
        int, typer.Option(min=1, help="Runs per median. A call of over 3 s gets at most three.")
    ] = 5,
    postgres: Annotated[
        str | None,
        typer.Option(
            envvar="BENCH_POSTGRES_URL", help="A server on which a scratch database may be made."
        ),
    ] = None,
) -> None:
    """Time Evenhand beside its peers, and compare their answers.

    The exit status is 1 if a case breaks or answers disagree. A missed target is only reported.
    """
    if unknown := [name for name in cases or [] if name not in CASES]:
        raise typer.BadParameter(f"no case {', '.join(unknown)}. Choose from {', '.join(CASES)}.")
    # Services have process groups of their own, so being terminated must unwind and stop them.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    started = time.monotonic()
    _show(report.machine())
    if scale < 1:
        _show(f"This trial is at scale {scale:g}. The targets are meant for scale 1.")
    with TemporaryDirectory(prefix="evenhand-bench-") as folder:
        bench = Bench(Path(folder), scale, repeats, postgres)
        outcomes = {name: _run(name, bench) for name in cases or CASES}
    _show_uploads(bench)
    _show(f"## Summary\n\nMedians of up to {repeats} runs, in {time.monotonic() - started:.0f} s.")
    for outcome in ("passed", "missed", "skipped", "failed"):
        if names := [name for name in outcomes if outcomes[name] == outcome]:
            typer.echo(f"- {outcome}: {', '.join(names)}")
    raise typer.Exit("failed" in outcomes.values())


def _run(name: str, bench: Bench) -> str:
    """Print the case's findings, even if it breaks part way, and give its outcome."""
    _show(f"## {name}")
    findings: list[Finding] = []
    outcome, started = None, time.monotonic()
    try:
        for finding in CASES[name](bench):
            findings.append(finding)
    except Skipped as reason:
        outcome, findings = "skipped", [f"Skipped: {reason}."]
    except Exception as error:
        traceback.print_exc()
        outcome, findings = "failed", [*findings, f"Failed: {error!r}"]
    _show(report.render([*findings, f"The case took {time.monotonic() - started:.0f} s."]))
    verdicts = {finding.verdict for finding in findings if isinstance(finding, Row)}
    if "WRONG" in verdicts:
        return "failed"
    return outcome or ("missed" if "missed" in verdicts else "passed")


def _show_uploads(bench: Bench) -> None:
    rows = [
        [one.name, f"{one.rows:,}", report.megabytes(one.size), report.duration(one.seconds)]
        for one in bench.uploads.values()
    ]
    if rows:
        _show("## Uploads\n\nEach was timed once, and is in none of the jobs' figures.")
        _show(report.table(["Data", "Rows", "CSV", "Time"], rows))


def _show(text: str) -> None:
    typer.echo(f"{text}\n")


if __name__ == "__main__":
    cli()
