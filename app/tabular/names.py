"""Finding the column that a request means."""

import difflib
import re
from collections.abc import Collection

from app.core.errors import InvalidInput
from app.core.text import as_text, fold, quote, quote_all


def candidates(name: str, names: Collection[str]) -> list[str]:
    """The columns that `name` could mean: exactly, else ignoring case and padding."""
    if name in names:
        return [name]
    key = _key(name)
    if matches := [other for other in names if _key(other) == key]:
        return matches
    # An upload numbers the columns that share a name.
    return [other for other in names if stem(other) == key]


def stem(name: str) -> str:
    """What a name has in common with every column that it could mean."""
    return re.sub(r" \(column [0-9]+\)$", "", _key(name))


def resolve(
    name: str, names: Collection[str], pointer: str | None = None, left_out: Collection[str] = ()
) -> str:
    """The one column called `name`. The file also had those `left_out`, which were not kept."""
    key, matches = _key(name), candidates(name, names)
    if len(matches) == 1 and _key(matches[0]) == key:
        return matches[0]
    if matches:
        detail = f"{quote(name)} could mean {quote_all(matches)}. Write one of them exactly."
        raise InvalidInput(detail, pointer=pointer)
    if candidates(name, left_out):
        detail = f"Column {quote(name)} was left out when the file was uploaded. Upload it again."
        raise InvalidInput(detail, pointer=pointer)
    names = [*names, *left_out]
    keys = {_key(other)[:100]: other for other in names}
    nearest = difflib.get_close_matches(key[:100], keys, n=1, cutoff=0.5)
    hint = f" Did you mean {quote(keys[nearest[0]])}?" if nearest else ""
    listing = f"The columns are {quote_all(names, 20)}." if names else "The data has no columns."
    raise InvalidInput(f"There is no column {quote(name)}.{hint} {listing}", pointer=pointer)


def _key(name: str) -> str:
    return " ".join(fold(as_text(name)).split())
