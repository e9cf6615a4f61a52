"""Programs written against a release keep working."""

import copy
import gzip
import json
import re

import pytest

from app.main import create_app
from tests.promises.compatibility import breaking_changes
from tests.promises.freeze import RELEASES
from tests.service import ROOT

# Breaks from which users gain. Each has its upgrade step in the changelog.
MEANT = (
    ".unknown_values: the default changed",
    ".control_bands: removed",
    "outcome-models.categorical_columns: the default changed",
    ".bands: removed",
    ".bands: no longer required",
    ".models[].loss: the type changed",
)


def snapshot(release):
    return json.loads(gzip.decompress((release / "openapi.json.gz").read_bytes()))


@pytest.mark.slow
@pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda release: release.name)
def test_nothing_released_is_broken(release):
    current = json.loads(json.dumps(create_app().openapi()))
    found = breaking_changes(snapshot(release), current)
    assert [each for each in found if not each.endswith(MEANT)] == []


def test_the_changelog_names_each_field_that_was_meant_to_break():
    changelog = (ROOT / "CHANGELOG.md").read_text()
    assert [each for each in MEANT if re.search(r"(\w+):", each)[1] + "`" not in changelog] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("schema", "change", "breaks"),
    [
        ("Data-Input", lambda s: s["properties"].pop("where"), "data.where: removed"),
        ("Data-Input", lambda s: s.update(required=["rows"]), "data.rows: newly required"),
        ("Data-Input", lambda s: s["properties"]["dataset_id"]["anyOf"].pop(), "type changed"),
        ("AuditRequest-Input", lambda s: s["properties"]["seed"].update(maximum=5), "tighter"),
        ("AuditRequest-Input", lambda s: s["properties"]["seed"].update(default=1), "default"),
        ("AuditRequest-Input", lambda s: s["properties"]["missing"]["enum"].pop(), "accepted"),
        ("Provenance", lambda s: s["properties"].pop("seed"), "provenance.seed: removed"),
        ("Provenance", lambda s: s["properties"]["seed"].update(type="string"), "type changed"),
        ("Provenance", lambda s: s["properties"].update(more={"type": "string"}), None),
        ("Data-Input", lambda s: s["properties"].update(more={"type": "string"}), None),
    ],
)
def test_the_comparison_tells_breaks_from_additions(schema, change, breaks):
    old = snapshot(RELEASES / "0.1.0")
    new = copy.deepcopy(old)
    change(new["components"]["schemas"][schema])
    found = set(breaking_changes(old, new))
    assert any(breaks in line for line in found) if breaks else not found
