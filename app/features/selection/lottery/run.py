"""Lotteries: chances as equal as the constraints allow, over sets that each meet all of them."""

from app.features.selection.lottery.schemas import LotteryRequest, LotteryResult
from app.features.selection.shared.lotteries import find_lottery
from app.features.selection.shared.population import read_population
from app.features.selection.shared.quota_table import with_table_quotas
from app.services.context import Context


def run(request: LotteryRequest, context: Context) -> LotteryResult:
    population = read_population(request, context)
    spec = with_table_quotas(request.constraints, context)
    found = find_lottery(
        population,
        spec,
        context,
        seed=request.seed,
        time_limit=request.time_limit,
        merit=request.merit,
    )
    return LotteryResult(**dict(found), warnings=context.warnings, provenance=context.provenance())
