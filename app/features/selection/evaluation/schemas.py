"""A policy's expected utility, each candidate's merit under it, and its stability."""

from app.features.selection.shared.schemas.merit import Evaluation
from app.schemas.common import Result


class EvaluationResult(Result, Evaluation):
    """What a policy is worth, and what each candidate is worth under it."""
