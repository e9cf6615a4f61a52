"""Every warning that the service gives. `make generate` writes docs/warnings.md from this."""

from collections.abc import Callable
from enum import StrEnum
from typing import Literal, Self

Severity = Literal["note", "caution"]


class Code(StrEnum):
    """A warning's name for programs. A caution bears on the finding, and a note does not."""

    severity: Severity
    meaning: str

    def __new__(cls, name: str, severity: Severity = "caution", meaning: str = "") -> Self:
        code = str.__new__(cls, name)
        code._value_, code.severity, code.meaning = name, severity, meaning
        return code

    ABSENT_VALUE = (
        "absent_value",
        "caution",
        "No row has a value that the request names. It may be mistyped.",
    )
    AMBIGUOUS_NUMBER = (
        "ambiguous_number",
        "caution",
        "A column mixes units, or has a number such as 1.234 that needs the upload's `decimal`.",
    )
    AMBIGUOUS_SEPARATOR = (
        "ambiguous_separator",
        "caution",
        "Another separator fits the file too. Jobs refuse it until the upload's `separator` says.",
    )
    BLANK_ROWS = "blank_rows", "note", "Blank rows of the file were left out."
    CASE_VARIANTS = (
        "case_variants",
        "note",
        'Values that differ only by case or by a final ".0" count as one.',
    )
    CONSTANT_PREDICTION = (
        "constant_prediction",
        "caution",
        ("In the group named, everyone has the same prediction, so a rule cannot tell them apart."),
    )
    CONSTANT_RULE = "constant_rule", "caution", "The stored rule gives everyone the same chance."
    CONSTANT_SCORE = (
        "constant_score",
        "caution",
        "In the group named, everyone has the same score, so it ranks nobody.",
    )
    CONSTRAINTS_BROKEN = (
        "constraints_broken",
        "caution",
        "The policy that is explained already breaks its constraints.",
    )
    COSTLY_WITHOUT_CHANCE = (
        "costly_without_chance",
        "caution",
        "A rule that leaves nothing to chance gives up much of what a rule with chance gains.",
    )
    DECLINED_WITHOUT_OFFER = (
        "declined_without_offer",
        "caution",
        "Someone who declined had no offer. They get none, and free no place.",
    )
    DIFFERENT_SCALE = (
        "different_scale",
        "caution",
        (
            "The scores are far from those at which the rule tells people apart, so their unit may "
            "have changed."
        ),
    )
    DIFFERENT_SELECTION_RATE = (
        "different_selection_rate",
        "caution",
        (
            "A model selects another share of people than the first, which alone moves its impact "
            "ratio."
        ),
    )
    DRAW_MISSES_CONSTRAINT = (
        "draw_misses_constraint",
        "caution",
        "The set that was drawn misses the constraint named.",
    )
    DRAW_NOT_PUBLIC = (
        "draw_not_public",
        "caution",
        "The policy lists no sets, so there is no commitment to check the draw against.",
    )
    DROPPED_ROWS = "dropped_rows", "caution", "Rows with a missing value were left out."
    DUPLICATE_COLUMN = (
        "duplicate_column",
        "note",
        "Several columns share a heading, and were given names that tell them apart.",
    )
    EMPTY_COLUMN = "empty_column", "note", "A column of the file has no values."
    ERROR_CELL = "error_cell", "caution", "A column holds a spreadsheet's error, such as #N/A."
    ESTIMATE_OUT_OF_RANGE = (
        "estimate_out_of_range",
        "caution",
        (
            "An estimate from group probabilities lies outside 0 to 1, so they may not be "
            "calibrated."
        ),
    )
    EXCLUDED_CATEGORIES = (
        "excluded_categories",
        "caution",
        "Categories under 2% of the people have no impact ratio, as was asked.",
    )
    EXTRAPOLATION = (
        "extrapolation",
        "caution",
        "A number lies outside the range that the fit saw by more than that range's width.",
    )
    FEATURES_NOT_USED = (
        "features_not_used",
        "note",
        "The features did not lower the loss, so the rule decides without them.",
    )
    FEW_COMPARABLE = (
        "few_comparable",
        "caution",
        "Most or all of a group are like nobody in the reference group.",
    )
    GROUP_BIAS = "group_bias", "caution", "An outcome model overrates or underrates a group."
    HEADER_LIKE_DATA = (
        "header_like_data",
        "caution",
        "The file's header looks like data. Jobs refuse it until the upload's `header_row` says.",
    )
    IDLE_THRESHOLD = (
        "idle_threshold",
        "caution",
        (
            "The threshold selects everyone or nobody, so it may be on another scale than the "
            "scores."
        ),
    )
    IMPOSSIBLE_CANDIDATES = (
        "impossible_candidates",
        "caution",
        "The people named are in no set that meets the constraints.",
    )
    INCLUDED_DECLINED = (
        "included_declined",
        "caution",
        "Someone whom the constraints include has declined, and is left out.",
    )
    INFEASIBLE_TOLERANCE = (
        "infeasible_tolerance",
        "caution",
        "No rule meets one of the frontier's tolerances.",
    )
    INFINITE_INTERACTION = (
        "infinite_interaction",
        "note",
        "With an offset of 0, two candidates are substitutes of infinite strength.",
    )
    INFINITE_UTILITY = (
        "infinite_utility",
        "caution",
        "With an offset of 0, a utility is −∞, and is given as null.",
    )
    LIMITS_CONFLICT = (
        "limits_conflict",
        "caution",
        (
            "The tolerance and the impact ratio hold together only in a rule that is little better "
            "than a lottery."
        ),
    )
    MISSES_CONSTRAINT = (
        "misses_constraint",
        "caution",
        "A policy in a comparison is not held to the constraints, and misses one.",
    )
    MISSING_FEATURE = (
        "missing_feature",
        "caution",
        "Rows that lack a feature were given its average in training.",
    )
    MISSING_VALUE = (
        "missing_value",
        "caution",
        "Candidates with an empty cell do not count toward a limit on that column.",
    )
    MOSTLY_BY_LOT = "mostly_by_lot", "caution", "The rule leaves most of its decisions to chance."
    NESTED_COLUMN = "nested_column", "note", "A column of lists or objects was left out."
    NO_BETTER_THAN_CONSTANT = (
        "no_better_than_constant",
        "caution",
        "The rule saves little or nothing against selecting everybody, nobody or people by lot.",
    )
    NO_BETTER_THAN_MEAN = (
        "no_better_than_mean",
        "caution",
        "An outcome model predicts little or no better than the outcome's mean.",
    )
    NO_LABELS = (
        "no_labels",
        "caution",
        "The label column is empty, or a call to a monitor changed nothing and brought no label.",
    )
    NOBODY_SELECTED = (
        "nobody_selected",
        "note",
        "The best set is empty. The message says which constraints allow nobody, if any do.",
    )
    NOT_CONVERGED = (
        "not_converged",
        "caution",
        "The search used up its effort. The constraints and the bound still hold.",
    )
    NOT_VALIDATED = (
        "not_validated",
        "caution",
        "The validation rows lack what a group's rates need, so its gap was not checked.",
    )
    ONE_GROUP = "one_group", "caution", "There is only one group, so there is nothing to compare."
    OPPOSITE_CODINGS = (
        "opposite_codings",
        "caution",
        "One value means no as a label and yes as a prediction.",
    )
    OPTIMUM_NOT_PROVEN = (
        "optimum_not_proven",
        "caution",
        "The search ended before it ruled out a rule with a slightly lower loss.",
    )
    OTHER_GAP_WIDENED = (
        "other_gap_widened",
        "caution",
        "Meeting the criterion widens the gap of another.",
    )
    OTHER_POPULATION = (
        "other_population",
        "caution",
        "A policy that was optimized for other candidates may miss its constraints on these.",
    )
    PARITY_NEEDS_LOTTERY = (
        "parity_needs_lottery",
        "caution",
        "Parity among whole people leaves the set over 1% below what a lottery reaches.",
    )
    PLACEHOLDER_GROUP = (
        "placeholder_group",
        "caution",
        'A group\'s name reads as "not known". The message says whether it was set aside.',
    )
    POSSIBLE_TOTALS = (
        "possible_totals",
        "caution",
        "A row may be totals. Jobs refuse the data until the upload says.",
    )
    PROBABILITIES_RESCALED = (
        "probabilities_rescaled",
        "note",
        "Probabilities that summed to nearly 1 were scaled to sum to 1.",
    )
    PROXY_FEATURES = (
        "proxy_features",
        "caution",
        "A blind rule's features change its decisions, and may stand in for the group.",
    )
    REPEATED_IDS = "repeated_ids", "caution", "Rows with the same id share one draw."
    REVERSAL = (
        "reversal",
        "caution",
        ("The adjusted difference points the other way from the raw one, as in Simpson's paradox."),
    )
    REVERSED_PREDICTION = (
        "reversed_prediction",
        "caution",
        "In the group named, the prediction does worse than chance.",
    )
    REVERSED_SCORE = (
        "reversed_score",
        "caution",
        "In the group named, the score ranks people backwards.",
    )
    ROW_NUMBERS_AS_IDS = (
        "row_numbers_as_ids",
        "caution",
        "Without `id_column`, whoever reorders the rows changes who is drawn.",
    )
    ROWS_INSIDE_CELL = (
        "rows_inside_cell",
        "caution",
        "A quoted cell's lines look like rows. Jobs refuse it unless `multiline_cells` is set.",
    )
    SELECTIVE_LABELS = (
        "selective_labels",
        "caution",
        "Labels are missing much more often for one prediction or group than for another. Rates"
        " that they could move are null.",
    )
    SEPARATE_REVIEWERS = (
        "separate_reviewers",
        "caution",
        "The reviewers fall into sets that share no candidate, so their harshness cannot be "
        "told from their candidates' merit.",
    )
    SIMILAR_VALUES = (
        "similar_values",
        "caution",
        "Two values are nearly the same, such as `north` and `north.`, and count as different.",
    )
    SIZE_ASSUMED = (
        "size_assumed",
        "caution",
        (
            "A waiting list's constraints give no largest size, so it refills the places that "
            "were offered."
        ),
    )
    SMALL_GROUP = "small_group", "caution", "A figure rests on fewer than 30 people."
    SMALL_GROUP_DRIVES_FIT = (
        "small_group_drives_fit",
        "caution",
        "A small group makes the rule notably worse for the others.",
    )
    STRATA_DIFFER = (
        "strata_differ",
        "caution",
        "The difference between groups is not the same in all strata.",
    )
    SWAP_DEVIATION_SAMPLED = (
        "swap_deviation_sampled",
        "caution",
        "There are too many pairs of candidates, so the swap deviation comes from a sample.",
    )
    TEXT_AMONG_NUMBERS = (
        "text_among_numbers",
        "caution",
        "A column of numbers also holds some text.",
    )
    TIE = "tie", "caution", "Equally good choices treat the people named differently."
    TIME_LIMIT = "time_limit", "caution", "The search was cut short, and another run may differ."
    TITLE_SKIPPED = "title_skipped", "note", "Lines above the file's header were left out."
    TOO_FEW_ROWS = (
        "too_few_rows",
        "caution",
        "A guarantee on so few rows costs most of what the rule gains.",
    )
    TOTALS_LEFT_OUT = "totals_left_out", "caution", "A row of totals was left out."
    UNCALCULATED_FORMULAS = (
        "uncalculated_formulas",
        "caution",
        "The workbook has formulas with no saved result. Jobs refuse its columns with empty cells.",
    )
    UNDEFINED_IMPACT_RATIO = (
        "undefined_impact_ratio",
        "caution",
        "Nobody in the reference group is favored, so there are no impact ratios.",
    )
    UNDEFINED_RATE = (
        "undefined_rate",
        "caution",
        "A comparison leaves out a group whose rate is undefined.",
    )
    UNKNOWN_GROUP = (
        "unknown_group",
        "caution",
        "People whose group is not known were decided by steps that no criterion covers.",
    )
    UNLISTED_VALUE = (
        "unlisted_value",
        "caution",
        "Some candidates have a value that the quota table does not list. It may be mistyped.",
    )
    UNNAMED_COLUMN = "unnamed_column", "note", "A column has no heading."
    UNREADABLE_COLUMN = (
        "unreadable_column",
        "note",
        "A column that cannot be read as text was left out.",
    )
    UNSEEN_CATEGORY = (
        "unseen_category",
        "caution",
        "Rows with a category that training did not have were given the average.",
    )
    UNSEEN_VALUE = "unseen_value", "caution", "A prediction that the fit never saw was read as no."
    UNUSED_FIELD = "unused_field", "caution", "A field has no effect on this request."
    UNUSED_UNKNOWN_VALUES = (
        "unused_unknown_values",
        "caution",
        "No group column has a value that was listed as unknown.",
    )
    USES_PROTECTED_GROUP = (
        "uses_protected_group",
        "caution",
        "People who are otherwise alike are treated differently because of their group.",
    )
    VALIDATION_GAP = (
        "validation_gap",
        "caution",
        "On the validation rows the gap is beyond the tolerance, by more than chance explains.",
    )
    VALIDATION_SELECTION_RATE = (
        "validation_selection_rate",
        "caution",
        (
            "On the validation rows the share selected is outside `selection_rate`, by more than "
            "chance explains."
        ),
    )
    WEIGHTS_ARE_FREQUENCIES = (
        "weights_are_frequencies",
        "caution",
        "`weights_are` was not given, so the whole weights of a short table were taken as "
        "numbers of people.",
    )
    WORST_SWAPS_PARTIAL = (
        "worst_swaps_partial",
        "note",
        "The worst swaps are the worst of the pairs that were looked at.",
    )


Warn = Callable[[Code, str], None]
"""Takes a warning's code, and its message for this case."""
