"""A frontier's points, as the choices of the fit that follows it."""

from typing import Any

from app.features.rules.frontier import KIND
from app.features.rules.shared.report.loss import Loss
from app.reports import words
from app.services.context import Context
from app.services.results import Finished
from app.web.sections import Section, Start


def _points(context: Context, start: Start, answers: dict[str, Any]) -> dict[Any, str] | None:
    if "job" not in start or (job := Finished(context, start["job"])).kind != KIND.name:
        return None
    if job.problem:
        return None
    loss = Loss(KIND.request.model_validate(job.asked).costs)
    return {
        point["tolerance"]: f"{_gap(point['tolerance'])} "
        f"({loss.heading.lower()}: {loss(point['expected_loss'])})"
        for point in sorted(job.result["points"], key=lambda point: point["tolerance"])
        if point["expected_loss"] is not None
    }


def _gap(tolerance: float) -> str:
    points = words.number(100 * tolerance, 6)
    return f"Up to {points} point{'s' * (points != '1')}" if tolerance else "No gap"


SECTION = Section(picks={"point": _points})
