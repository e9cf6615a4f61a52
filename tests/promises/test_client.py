"""Programs that call a released client's functions and methods keep working."""

import importlib
import json

import pytest

from tests.promises.freeze import RELEASES, client_names, describe

REMOVED = ", control_bands="
"""A parameter that was meant to go. The changelog has the upgrade step."""


def still_accepts(old, new):
    """Whether every call that fits the parameters `old` means the same under `new`."""
    if old is None or new is None:
        return old == new
    (old_places, old_optional), (new_places, new_optional) = parse(old), parse(new)
    return (
        new_places[: len(old_places)] == old_places
        and all(name in new_optional for name in old_optional)
        and all(
            optional or old_optional.get(name) is False for name, optional in new_optional.items()
        )
    )


def parse(parameters):
    """The names that can be given by position, and for every name whether it is optional."""
    places, optional, by_position = [], {}, True
    for part in filter(None, parameters.split(", ")):
        name = part.removesuffix("=")
        if name != "*":
            optional[name] = part.endswith("=") or name.startswith("*")
            places += [name] if by_position and not name.startswith("**") else []
        by_position = by_position and not name.startswith("*")
    return places, optional


def breaks(released):
    for path, names in released.items():
        module, current = importlib.import_module(path), {}
        for name in names.keys() & vars(module).keys():
            current |= describe(name, getattr(module, name))
        for name, old in names.items():
            if name not in current:
                yield f"{path}.{name} is gone"
            elif not still_accepts(old, current[name]):
                yield f"{path}.{name} took ({old}) and takes ({current[name]})"


@pytest.mark.parametrize(
    "names", sorted(RELEASES.glob("*/client.json")), ids=lambda p: p.parent.name
)
def test_nothing_released_is_broken(names):
    released = json.loads(names.read_text().replace(REMOVED, ""))
    assert "Client.audit" in released["evenhand"]
    assert list(breaks(released)) == []


def test_a_missing_name_or_a_changed_method_is_reported():
    released = client_names()
    released["evenhand"] |= {"Former": "", "Client.close": "self, force"}
    assert list(breaks(released)) == [
        "evenhand.Client.close took (self, force) and takes (self)",
        "evenhand.Former is gone",
    ]


@pytest.mark.parametrize(
    ("new", "accepted"),
    [
        ("a, b=, *, c", True),
        ("a=, b=, d=, *, e=, c=", True),
        ("a, b=, c=, **more", True),
        ("b=, a=, *, c", False),
        ("x, b=, *, c", False),
        ("a, b, *, c", False),
        ("a, *, b=, c", False),
        ("a, b=", False),
        ("a, b=, *, c, d", False),
        (None, False),
    ],
)
def test_the_comparison_tells_breaks_from_additions(new, accepted):
    assert still_accepts("a, b=, *, c", new) == accepted
