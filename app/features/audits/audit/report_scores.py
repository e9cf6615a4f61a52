"""The parts of an audit's report that need a score."""

from app.features.audits.audit.schemas import (
    AuditRequest,
    AuditResult,
    GroupAudit,
    SharedThreshold,
    ThresholdSummary,
)
from app.features.rates.report import rates
from app.features.rates.report.rates import CHANCE, FALSE_POSITIVES, TRUE_POSITIVES
from app.features.rates.report.terms import Terms
from app.inputs.schemas import Estimate
from app.reports import words
from app.reports.charts import (
    INK,
    Look,
    Mark,
    Plot,
    Scale,
    Series,
    Shape,
    nth_look,
    plot_chart,
    small_multiples,
)
from app.reports.parts import Chart, Columns, Table, largest, tabulate

_MOST_OVERLAID = 4


def charts(result: AuditResult, request: AuditRequest, terms: Terms) -> list[Chart]:
    has_curves = any(each.calibration for each in result.groups)
    curves = _curve_charts(result, request, terms) if has_curves else []
    return curves + _threshold_chart(result.shared_thresholds or [], request)


def _curve_charts(result: AuditResult, request: AuditRequest, terms: Terms) -> list[Chart]:
    threshold, outcome = request.threshold, Scale("Share", "share")
    score = Scale(words.name(request.score_column or ""))
    groups, remark = largest(result.groups, lambda each: each.size)
    names = [words.group_text(each.group) for each in groups]
    dot = "" if threshold is None else f" The dot is the threshold {words.exact(threshold)}."
    ranking = f"The nearer an ROC curve is to the top left, the better the score ranks.{dot}"
    meaning = (
        f"Calibration is the share whose {terms.outcome_yes} at each score, with "
        f"{words.level(result.confidence)} intervals."
    )
    if len(groups) > _MOST_OVERLAID:
        blue = nth_look(0)
        rocs = [[CHANCE, *_roc(each, "", blue)] for each in groups]
        bins = [[_calibration(each, "", blue)] for each in groups]
        return [
            Chart(
                "How well the score ranks each group",
                f"{ranking} A group with only one outcome has no curve.{remark}",
                small_multiples(names, rocs, FALSE_POSITIVES, TRUE_POSITIVES),
            ),
            Chart(
                "What a score means in each group",
                meaning + remark,
                small_multiples(names, bins, score, outcome),
            ),
        ]
    styled = [
        (e, label, nth_look(g))
        for g, (e, label) in enumerate(zip(groups, words.labels(names), strict=True))
    ]
    curves = [CHANCE, *(mark for group in styled for mark in _roc(*group))]
    images = plot_chart(
        Plot(curves, FALSE_POSITIVES, TRUE_POSITIVES, "ROC curve"),
        Plot([_calibration(*group) for group in styled], score, outcome, "Calibration"),
        height=3.3,
    )
    return [Chart("The score in each group", f"{ranking} {meaning}", images)]


def _roc(each: GroupAudit, name: str, look: Look) -> list[Mark]:
    roc = each.roc or []
    x, y = [p.false_positive_rate for p in roc], [p.true_positive_rate for p in roc]
    at = [[rates.pick(each.rates, f"{side}_positive_rate").value] for side in ("false", "true")]
    return [Mark("line", x, y, name, look), Mark("points", at[0], at[1], look=look)]


def _calibration(each: GroupAudit, name: str, look: Look) -> Mark:
    bins = each.calibration or []
    series = rates.with_intervals([band.base_rate for band in bins])
    x = [band.mean_score for band in bins]
    return Mark("path", x, series.values, name, look, series.low, series.high)


def _threshold_chart(shared: list[SharedThreshold], request: AuditRequest) -> list[Chart]:
    if not shared:
        return []
    x, scale = [each.threshold for each in shared], Scale("Threshold")
    shape: Shape = "path" if len(shared) <= 15 else "line"
    labelled = shared[0].loss is not None
    overall = [each.loss if labelled else each.selection_rate for each in shared]
    title = "Wrong decisions" if labelled else "Selected"
    plots = [
        Plot(
            [Mark(shape, x, overall, look=Look(INK))],
            scale,
            Scale("", "percent"),
            title,
        )
    ]
    marks = []
    for position, name in enumerate(("demographic_parity", "equalized_odds", "predictive_parity")):
        gaps = [each.gaps.get(name) for each in shared]
        if any(gap is not None for gap in gaps):
            marks.append(
                Mark(
                    shape,
                    x,
                    rates.in_points(Series(gaps)).values,
                    rates.heading(name),
                    nth_look(position),
                )
            )
    if marks:
        plots.append(Plot(marks, scale, Scale(""), "Gap, in points"))
    side = "below" if request.score_direction == "lower" else "above"
    caption = f"What selecting everyone at or {side} each score would do. These have no intervals."
    if request.threshold is not None:
        caption += f" The audit used {words.exact(request.threshold)}."
    return [Chart("One threshold for everyone", caption, plot_chart(*plots, height=2.6))]


def tables(result: AuditResult, terms: Terms) -> list[Table]:
    columns: Columns[GroupAudit] = {
        words.group_header(result.groups[0].group): lambda e: words.group_name(e.group),
        "People": lambda each: words.count(each.size),
    }
    if result.threshold_summary is None:
        return [] if result.gaps else [tabulate("The groups", result.groups, columns)]
    columns["AUC"] = lambda each: rates.rate_cell(each.auc_interval or Estimate())
    caption = (
        f"The AUC is the chance that a person whose {terms.outcome_yes} is ranked nearer to yes "
        f"than one whose {terms.outcome_no}, with ties as half. It has a "
        f"{words.level(result.confidence)} interval."
    )
    return [
        tabulate("The score by group", result.groups, columns, caption),
        _threshold_table(result.threshold_summary),
    ]


def _threshold_table(summary: ThresholdSummary) -> Table:
    rows = [("", summary.most_accurate)]
    rows += [(name, shared) for name, shared in summary.fairest.items() if shared is not None]
    return tabulate(
        "The best that one threshold can do",
        rows,
        {
            "Chosen for": lambda row: rates.heading(row[0] or "accuracy"),
            "Threshold": lambda row: words.exact(row[1].threshold),
            "Selected": lambda row: words.percent(row[1].selection_rate),
            "Wrong decisions": lambda row: words.percent(row[1].loss),
            "Its gap, in points": lambda row: words.points(row[1].gaps.get(row[0])),
        },
        f"Among {words.counted(summary.thresholds_tried, 'threshold')}, chosen and measured on the "
        "same data. For a criterion it is the smallest gap that keeps half of the most accurate "
        "threshold's gain over one decision for all, which is wrong for "
        f"{words.percent(summary.constant_loss)}.",
    )
