"""What a stored model expects of each new person."""

import numpy as np
import polars as pl

from app.core.types import Floats
from app.features.selection.outcome_model.schemas import ForecastRequest, Prediction, Predictions
from app.features.selection.shared.population import population_of
from app.features.selection.shared.predictions import predict_outcomes
from app.schemas.records import Records, to_json
from app.services.context import Context


def forecast(context: Context, model_id: str, request: ForecastRequest) -> bytes:
    table = context.table(request.data)
    predicted = predict_outcomes(model_id, table, context, "/data")
    each = zip(predicted.names, predicted.values.T, predicted.residuals, strict=True)
    outcomes = [_estimates(values, residuals).alias(name) for name, values, residuals in each]
    rows = Records(
        Prediction,
        id=population_of(table, request.id_column).ids,
        carried=table.carried(request.carry_columns),
        outcomes=pl.DataFrame(outcomes).to_struct(),
    )
    return to_json(Predictions(warnings=context.warnings, predictions=rows))


def _estimates(values: Floats, residuals: Floats) -> pl.Series:
    """A chance has the one residual 0, and no range."""
    frame = pl.DataFrame({"value": values.clip(min=0)})
    if len(residuals) == 1:
        reason = pl.lit("The value is the chance of a yes.")
        return frame.with_columns(low=None, high=None, reason=reason).to_struct()
    ends = np.quantile(residuals, [0.025, 0.975], method="weibull")
    low, high = (values + ends[:, None]).clip(min=0)
    return frame.with_columns(low=low, high=high, reason=None).to_struct()
