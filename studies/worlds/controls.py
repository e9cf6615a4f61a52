"""Worlds in which the gap among people who are alike is known.

`truth["difference"]` is that of the group "B" from the group "A". Where B is not treated
differently it is 0, however much the groups differ in the controls.
"""

import numpy as np
from scipy.special import expit

from studies.worlds import World

WORLDS: list[World] = []


def world(name, controls, difference=0.0, kind="audit", **fields):
    """Lists a function that gives who is in B, or their chance of it, the outcome and the controls.

    Weights may follow the controls.
    """

    def add(draw):
        def columns(rng):
            second, outcome, values = draw(rng)
            made = dict(zip([*controls, "weight"], values, strict=False)) | {"outcome": outcome}
            if second.dtype == bool:
                made["group"] = np.where(second, "B", "A")
            elif second.dtype == float:
                made |= {"chance_a": 1 - second, "chance_b": second}
            else:
                made["group"] = second
            return {column: np.asarray(cells).tolist() for column, cells in made.items()}

        output = "value_column" if kind == "value_audit" else "prediction_column"
        asked = {output: "outcome", "control_columns": controls} | fields
        if "group_probabilities" not in fields:
            asked |= {"group_columns": ["group"], "reference_group": {"group": "A"}}
        WORLDS.append(World(name, columns, asked, {"kind": kind, "difference": difference}))
        return draw

    return add


BY_PROXY = {"group_probabilities": {"A": "chance_a", "B": "chance_b"}, "reference_group": "A"}
CREDIT = ["score", "income", "debt", "age"]
PAY = np.array([40, 50, 64, 85, 120, 180]) * 1000.0


def applicants(rng, people):
    second = rng.random(people) < 0.3
    score = rng.normal(np.where(second, 660, 720), 55)
    return second, [score, *rng.lognormal(0, 0.5, (3, people))]


@world("A cut-off", CREDIT)
def cut_off(rng):
    second, controls = applicants(rng, 5_000)
    return second, controls[0] >= 640, controls


@world("A cut-off, with a tenth of decisions flipped", CREDIT)
def noisy_cut_off(rng):
    second, approved, controls = cut_off(rng)
    return second, approved ^ (rng.random(len(second)) < 0.1), controls


@world("Two cut-offs, and a penalty of 5 points", CREDIT, -0.05)
def two_cut_offs(rng):
    second, controls = applicants(rng, 5_000)
    chance = np.where((controls[0] >= 640) & (controls[2] < 1.6), 0.92, 0.1) - 0.05 * second
    return second, rng.random(5_000) < chance, controls


@world("A price grid on two amounts", ["score", "ratio"], kind="value_audit", favorable="low")
def price_grid(rng):
    second, (score, *_) = applicants(rng, 3_000)
    ratio = rng.beta(np.where(second, 9, 6), 2)
    risk, leverage = (
        4 - np.digitize(score, [620, 660, 700, 740]),
        np.digitize(ratio, [0.7, 0.8, 0.9]),
    )
    return second, 12.5 * (risk + 1) * (leverage + 1) + rng.normal(0, 10, 3_000), [score, ratio]


def staff(rng, people):
    second = rng.random(people) < 0.5
    level = 1 + rng.binomial(5, np.where(second, 0.3, 0.5))
    tenure = rng.gamma(2, 1.5 + 0.4 * level)
    return second, PAY[level - 1] + 400 * tenure + rng.normal(0, 4_000, people), [level, tenure]


@world("Pay by level", ["level", "tenure"], kind="value_audit")
def pay_by_level(rng):
    return staff(rng, 2_000)


@world("Pay by level, and a penalty of 2,000", ["level", "tenure"], -2_000, "value_audit")
def pay_with_a_penalty(rng):
    second, pay, controls = staff(rng, 2_000)
    return second, pay - 2_000 * second, controls


def requisitions(rng):
    number = np.repeat(np.arange(4100, 4160), 100)
    second = rng.random(6_000) < np.where(number % 2, 0.8, 0.2)
    return second, rng.random(6_000) < np.where(number % 2, 0.1, 0.4), [number]


world("60 requisitions, given as numbers", ["requisition"])(requisitions)


@world("300 requisitions as numbers, and a test score", ["requisition", "test"])
def requisitions_and_a_score(rng):
    number, kind = rng.integers(0, 300, 2_000), rng.normal(size=300)
    second = rng.random(2_000) < expit(kind[number])
    test = rng.normal(-0.5 * second)
    return second, rng.random(2_000) < expit(test - kind[number]), [4100 + number, test]


@world("Curves", ["age", "hours"], kind="value_audit")
def curves(rng):
    second = rng.random(1_000) < 0.4
    age, hours = rng.normal(42 - 6 * second, 11 - 4 * second), rng.normal(38 - 4 * second, 6)
    pay = 60 - 0.04 * (age - 50) ** 2 + 5 * np.exp((hours - 38) / 8) + rng.normal(0, 3, 1_000)
    return second, pay, [age, hours]


@world("An interaction", ["first", "second", "third"])
def interaction(rng):
    controls = rng.normal(size=(3, 3_000))
    both = controls[0] * controls[1]
    return rng.random(3_000) < expit(both), rng.random(3_000) < expit(-1.5 * both), controls


@world("Hire dates, and a penalty of 1,500 among 300", ["hired"], -1_500, "value_audit")
def hire_dates(rng):
    second = rng.random(300) < 0.5
    days = (7_000 * rng.beta(np.where(second, 1.2, 2), 2)).astype(int)
    pay = 50_000 + 300 * np.sqrt(days) - 1_500 * second + rng.normal(0, 2_000, 300)
    return second, pay, [(np.datetime64("2025-01-01") - days).astype(str)]


@world("400 job titles among 1,500", ["title", "tenure"], kind="value_audit")
def rare_categories(rng):
    title, worth = (400 * rng.random(1_500) ** 2).astype(int), rng.normal(size=400)
    second, tenure = rng.random(1_500) < expit(-worth[title]), rng.gamma(2, 3, 1_500)
    pay = 60_000 + 15_000 * worth[title] + 500 * tenure + rng.normal(0, 3_000, 1_500)
    return second, pay, [np.char.add("T", title.astype(str)), tenure]


@world("Heavy tails", ["sales", "region"], kind="value_audit")
def heavy_tails(rng):
    second, region = rng.random(800) < 0.3, rng.choice(["east", "north", "west"], 800)
    sales = rng.lognormal(-0.4 * second, 1)
    bonus = 5_000 * sales**0.7 * rng.lognormal(0.2 * (region == "west"), 0.6)
    return second, bonus, [sales, region]


@world("Poor overlap", ["score", "income"])
def poor_overlap(rng):
    second = rng.random(2_000) < 0.3
    score, income = rng.normal(-2.5 * second), rng.normal(-1.0 * second)
    return second, rng.random(2_000) < expit(2 + 2 * score + np.abs(income)), [score, income]


@world("Four groups, one of them small", ["level", "tenure"], -1_000, "value_audit")
def several_groups(rng):
    group = rng.choice(4, 1_200, p=[0.5, 0.04, 0.26, 0.2])
    level = 1 + rng.binomial(5, np.array([0.5, 0.3, 0.4, 0.6])[group])
    tenure = rng.gamma(2, 1.5 + 0.4 * level)
    pay = PAY[level - 1] * (1 + 0.01 * tenure) + np.array([0, -1_000, -3_000, 500])[group]
    return np.array([*"ABCD"])[group], pay + rng.normal(0, 4_000, 1_200), [level, tenure]


@world("A firm of 60", ["level", "tenure"], kind="value_audit")
def small_firm(rng):
    return staff(rng, 60)


@world("Six people against 200, with twice their spread", ["years"], -1, "value_audit")
def tiny_group(rng):
    second = np.arange(206) < 6
    years = rng.normal(-0.5 * second)
    return second, years - second + rng.normal(0, 1 + second), [years]


@world("Sampling weights", ["score"], -0.1, weight_column="weight", weights_are="sampling")
def sampling_weights(rng):
    second, (score, *_) = applicants(rng, 1_000)
    approved = rng.random(1_000) < np.where(score >= 680, 0.8, 0.3) - 0.1 * second
    # Those who were refused are twice as likely to be in the sample.
    kept = ~approved | (rng.random(1_000) < 0.5)
    return second[kept], approved[kept], [score[kept], 1 + approved[kept]]


def by_proxy(rng, people):
    chance = rng.beta(1, 3, people)
    return chance, rng.random(people) < chance


@world(
    "Groups as chances, tiers, and a penalty of 10 points",
    ["tier"],
    -0.1,
    "proxy_audit",
    **BY_PROXY,
)
def tiers(rng, people=20_000):
    chance, second = by_proxy(rng, people)
    subprime = rng.random(people) < np.where(second, 0.8, 0.2)
    approved = rng.random(people) < np.where(subprime, 0.6, 0.9) - 0.1 * second
    return chance, approved, [np.where(subprime, "subprime", "prime")]


@world("Groups as chances, a grid, and a fee of 15", ["score"], 15, "value_audit", **BY_PROXY)
def fees_by_proxy(rng):
    chance, second = by_proxy(rng, 5_000)
    score = rng.normal(np.where(second, 660, 720), 55)
    fee = np.array([150, 75, 25, 0])[np.digitize(score, [620, 660, 700])]
    return chance, fee + 15 * second + rng.normal(0, 10, 5_000), [score]
