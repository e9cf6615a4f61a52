"""Every message in the source names fields so that a page can put their labels in place."""

import ast
import re

from app.reports.wording import entries, label_of, wording
from tests.service import ROOT

APP = ROOT / "app"
# What is written for programs alone: the API's reference, the commands, and the format of rules.
FOR_PROGRAMS = re.compile(
    r"api/|commands/|cli\.py|core/warnings|.*/routes\.py|.*/schemas/rule(s|_index)\.py"
)
FIELDS = {key.rpartition(".")[2] for key in entries()}


def sentences(node):
    """The texts of several words, other than docstrings and descriptions for the reference."""
    if isinstance(node, ast.JoinedStr):
        parts = (each.value if isinstance(each, ast.Constant) else "0" for each in node.values)
        yield node.lineno, "".join(parts)
        for each in node.values:
            yield from () if isinstance(each, ast.Constant) else sentences(each)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.lineno, node.value
    elif not (
        (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
        or (isinstance(node, ast.keyword) and node.arg in ("description", "deprecated"))
    ):
        for child in ast.iter_child_nodes(node):
            yield from sentences(child)


def faults(text):
    for path, value in re.findall(r"`([a-z][\w./]*)(?:=([^`]*))?`", text):
        words = wording(re.split("[./]", path)[-1])
        if re.search("_0|0[a-z_]", path):  # The name is put together when the message is.
            continue
        if not label_of(path):
            yield f"`{path}` has no label"
        elif value and words and words.choices and value not in [*words.choices, "0"]:
            yield f"`{path}` has no choice {value}"
    if re.search(r"\b[Ss]et `[^`]*=", text):
        yield "a page would read: set X set to Y"
    for name in re.findall(r"\b[a-z]+(?:[_./][a-z0-9]+)+\b", re.sub("`[^`]*`", "", text)):
        if set(re.split(r"\.|/\d*", name)) <= {*FIELDS, ""} and " " in text:
            yield f"{name} needs backticks"


def test_faults_are_seen():
    text = "Give `label_column`, `missing=drop`, `quotas/0`, `nonsense`, `missing=x` or id_column."
    assert len(list(faults(text))) == 3


def test_every_field_in_a_message_is_in_backticks_and_has_a_label():
    found = [
        f"{name}:{line}: {fault}"
        for path in sorted(APP.rglob("*.py"))
        if not FOR_PROGRAMS.match(name := path.relative_to(APP).as_posix())
        for line, text in sentences(ast.parse(path.read_text()))
        for fault in faults(text)
    ]
    assert not found, "\n".join(found)
