"""Requests for every job kind, and a reader of the reports that they give."""

from html.parser import HTMLParser

import numpy as np

from app.jobs.downloads import job_report

MARKUP = '<img src=x onerror="alert(1)">'
NAMES = [
    MARKUP,
    "$5 to $10",
    "_under",
    "$\\frac{$",
    "</svg>&amp;",
    "北京大学",
    "القاهرة",
    "bell\x07\x1b[0m\nline",
    "\u202edesrever",
    "Long " * 400 + "a",
    "Long " * 400 + "b",
]


class Page(HTMLParser):
    """A report's text by section, the text in its charts, and its tags and attributes.

    The section "finding" takes in the notes, and `first_screen` is what stands before them.
    """

    def __init__(self, html):
        super().__init__()
        self.html, self.sections, self.labels, self.rows = html, {}, [], []
        self.tags, self.attributes, self.titles = set(), [], []
        self.lead = self.first_screen = self._section = self._inside = ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes
        named = dict(attributes)
        self._inside = named.get("class") if tag == "p" else tag
        if tag == "section":
            self._section = named["id"]
        if tag == "tr":
            self.rows.append([])

    def handle_endtag(self, tag):
        self._inside = ""

    def handle_data(self, text):
        section = "finding" if self._section == "notes" else self._section
        self.sections[section] = self.sections.get(section, "") + text
        if self._section == "finding":
            self.first_screen += text
        if self._inside == "lead":
            self.lead += text
        if self._inside == "text":
            self.labels.append(text)
        if self._inside == "td":
            self.rows[-1].append(text.strip())
        if self._inside == "h3" and self._section in ("finding", "charts"):
            self.titles.append(text)


def report(run, kind, request):
    """The page, with the job's result as `result`."""
    result = run(kind, request)
    page = Page(job_report(run.context(), run.job_id).decode())
    page.result = result
    return page


def scored(names, rows_each=40, column="group"):
    rng = np.random.default_rng(0)
    score = rng.random(len(names) * rows_each).round(2)
    columns = {
        column: names * rows_each,
        "score": score.tolist(),
        "label": (rng.random(len(score)) < score).tolist(),
    }
    return {"data": {"columns": columns}, "group_columns": [column], "score_column": "score"}


def hostile_audit(kind):
    request = scored(NAMES, column=MARKUP)
    columns, output = request["data"]["columns"], {"score_column": "score", "threshold": 0.5}
    if kind == "subgroup_search":
        columns["score"] = [float(name != MARKUP) for name in columns[MARKUP]]
        return {"data": request["data"], "feature_columns": [MARKUP]} | output
    if kind == "proxy_audit":
        chances = {
            f"p{k}": [int(x == name) for x in columns[MARKUP]] for k, name in enumerate(NAMES)
        }
        named = {"group_probabilities": dict(zip(NAMES, chances, strict=True))}
        return {"data": {"columns": columns | chances}} | named | output
    del request["score_column"]
    if kind == "value_audit":
        return request | {"value_column": "score"}
    return request | {"label_column": "label", "models": [{"name": n} | output for n in NAMES]}


def hostile(kind):
    """A request whose ids, groups, columns and names are all of the kinds in NAMES."""
    if kind in ("fit", "frontier"):
        return scored(NAMES, column=MARKUP) | {"label_column": "label"}
    if kind in ("audit", "impact_ratios"):
        return scored(NAMES, column=MARKUP) | {"threshold": 0.5}
    if kind in ("value_audit", "model_comparison", "subgroup_search", "proxy_audit"):
        return hostile_audit(kind)
    if kind == "ratings":
        scores = {
            name: [(i * k) % 5 + i for i in range(len(NAMES))] for k, name in enumerate(NAMES)
        }
        data = {"columns": {"id": NAMES} | scores}
        return {"data": data, "id_column": "id", "score_columns": NAMES, "places": 2}
    if kind == "assignment":
        columns = {"id": NAMES, MARKUP: NAMES, "$5 to $10": list(range(len(NAMES)))}
        return {
            "data": {"columns": columns | {"first": NAMES[-1:] * (len(NAMES) - 1) + NAMES[:1]}},
            "programs": {"columns": {"program": NAMES, "places": [1] * len(NAMES)}},
            "id_column": "id",
            "choice_columns": ["first"],
            "score_column": "$5 to $10",
            "reserves": [{"column": MARKUP, "value": MARKUP, "places": 1}],
            "group_columns": [MARKUP],
            "carry_columns": [MARKUP],
        }
    if kind == "outcome_model":
        columns = scored(NAMES)["data"]["columns"]
        columns[MARKUP], columns["$5 to $10"] = columns.pop("score"), list(range(40 * len(NAMES)))
        features = {"feature_columns": ["group"], "outcome_columns": [MARKUP, "$5 to $10"]}
        return {"data": {"columns": columns}, "group_columns": ["group"]} | features
    columns = {"id": NAMES, MARKUP: NAMES, "$5 to $10": list(range(1, len(NAMES) + 1))}
    policy = {"kind": "linear", "probabilities": np.linspace(1, 0, len(NAMES)).tolist()}
    constraints = {"include": NAMES[-1:], "size": {"max": 3}}
    pool = {"data": {"columns": columns}, "id_column": "id", "group_columns": [MARKUP]}
    if kind == "lottery":
        return pool | {"constraints": constraints | {"limits": [{"each": MARKUP, "max": 1}]}}
    return (
        pool
        | {
            "utility": {"kind": "log_linear", "outcome_columns": ["$5 to $10"]},
        }
        | {
            "evaluation": {"policy": policy, "shapley": True},
            "optimization": {"constraints": constraints},
            "teams": {"teams": 3, "together": [NAMES[:2]], "apart": [NAMES[-2:]]},
            "draw": {"policy": policy, "constraints": constraints, "seed": 1},
            "explanation": {"policy": policy, "constraints": constraints, "candidate": MARKUP},
            "letters": {"policy": {"kind": "set", "members": NAMES[-2:]}},
            "waiting_list": {
                "policy": {"kind": "set", "members": NAMES[-2:]},
                "declined": NAMES[-1:],
            },
            "comparison": {"policies": [{"name": name, "policy": policy} for name in NAMES]},
        }[kind]
    )
