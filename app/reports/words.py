"""Numbers and users' text, as a reader should see them."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import date
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

from app.core.text import LONGEST_NAME, first_few, shorten
from app.schemas.common import MOST_HEADLINE_WORDS, Carried, Group

ABSENT = "–"
ROUNDING = 1e-9
"""A share that is nearer than this to 0 or 1 differs from it by rounding alone."""
_NOISE = 1e-12
"""What arithmetic on figures of ordinary size leaves of a zero is smaller than this."""

# Control characters, those that reverse the text after them, and those that XML cannot hold.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_LONGEST_LINE = 100
_WORD = re.compile(r"[^\W\d_]{4}")


def visible(text: str) -> str:
    """The text with unprintable characters written as escapes, such as \\t."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def name(text: str, most: int = LONGEST_NAME) -> str:
    """A user's text, safe to put in a sentence. Only one of over `most` characters is cut."""
    text = visible(shorten(text, most))
    # Unless it is isolated, right-to-left text reorders the numbers and names beside it.
    leftward = not text.isascii() and any(unicodedata.bidirectional(c) in ("R", "AL") for c in text)
    # And a word in backticks would be taken for a field.
    if leftward or "`" in text:
        return f"\u2068{text}\u2069"
    return text


def person(id_: str, carried: Carried | None) -> str:
    """An id, and beside it what was carried, such as a name."""
    cells = [name(cell) for cell in (carried or {}).values() if cell]
    return f"{name(id_)} ({', '.join(cells)})" if cells else name(id_)


def headline(*forms: str) -> str:
    """The first form that is short enough and cuts no name. The last must name nobody."""
    fitting = (f for f in forms if len(f.split()) <= MOST_HEADLINE_WORDS and "…" not in f)
    return next(fitting, forms[-1])


def capital(text: str) -> str:
    """With a capital at the start, and the rest as it is."""
    return text[:1].upper() + text[1:]


def quoted(text: str) -> str:
    return f"“{name(text)}”"


def group_text(group: Group) -> str:
    """The group's values as the user wrote them, still to pass through `name`."""
    return " × ".join(group.values())


def group_name(group: Group) -> str:
    return " × ".join(name(value) for value in group.values())


def group_phrase(group: Group) -> str:
    """A group in a sentence. A code needs its column, as in gender “F”, and a word does not."""
    return group_phrases(group)[0]


def group_phrases(*groups: Group) -> list[str]:
    """Groups in one sentence. If one needs its column, all have it."""
    values = [value for group in groups for value in group.values()]
    if all(_WORD.search(v) and v.lower() not in ("true", "false") for v in values):
        return [" × ".join(map(quoted, group.values())) for group in groups]
    return [" × ".join(f"{name(c)} {quoted(v)}" for c, v in group.items()) for group in groups]


def columns(names: Iterable[str]) -> str:
    return " × ".join(name(column) for column in names)


def group_header(group: Group) -> str:
    return f"Group: {columns(group)}"


def labels(texts: Sequence[str], width: int = _LONGEST_LINE) -> list[str]:
    """Names for a chart, broken into lines of `width`, since a cut can drop a word like "Not"."""
    return [_label(text, width) for text in texts]


def _label(text: str, width: int) -> str:
    whole = " × ".join(visible(shorten(value)) for value in text.split(" × "))
    return "\n".join(map(name, in_lines(whole, width)))


def in_lines(text: str, width: int) -> list[str]:
    """Lines of up to `width` letters, of which an East Asian one counts as two."""
    return textwrap.wrap(text, max(width // (2 if _is_wide(text) else 1), 1))


def _is_wide(text: str) -> bool:
    return any(unicodedata.east_asian_width(character) in "WF" for character in text[:100])


def listing(items: Iterable[str], most: int = 6) -> str:
    """A, B and C; past `most`, the first few and how many more there are."""
    parts = list(items)
    if len(parts) > most:
        return first_few(parts, most - 1, of=len(parts))
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def number(value: float | None, digits: int = 4) -> str:
    """Significant digits, but whole numbers below 10¹² in full. Rounding error reads as 0."""
    if value is None:
        return ABSENT
    if abs(value) < _NOISE:
        return "0"
    text = f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e12 else f"{value:,.{digits}g}"
    return re.sub("^-", "−", text)


def exact(value: float) -> str:
    """Every digit, for a threshold that somebody may apply."""
    return re.sub("^-", "−", repr(float(value)).removesuffix(".0"))


def at_most(bound: float, digits: int = 3) -> str:
    """An upper bound, rounded up so that it stays one."""
    return number(float(Context(digits, ROUND_CEILING).create_decimal(repr(bound))), digits)


def at_least(bound: float, digits: int = 3) -> str:
    """A lower bound, rounded down so that it stays one."""
    return number(float(Context(digits, ROUND_FLOOR).create_decimal(repr(bound))), digits)


def count(value: float | None) -> str:
    """People, who may be weighted or expected, and so fractional."""
    if value is None or abs(value) < 1:
        return number(value, 2)
    return f"{value:,.1f}".removesuffix(".0")


def counted(value: float, noun: str, plural: str | None = None) -> str:
    return f"{count(value)} {noun if count(value) == '1' else plural or noun + 's'}"


def points(share: float | None) -> str:
    """A share in hundredths. It reads 0.0 or 100.0 only where it is all or nothing."""
    if share is None:
        return ABSENT
    if ROUNDING < share < 0.0005:
        return "<0.1"
    if 0.9995 <= share < 1 - ROUNDING:
        return ">99.9"
    return f"{100 * share:.1f}".replace("-0.0", "0.0").replace("-", "−")


def points_within(share: float | None, limit: float) -> str:
    """As `points`, with more digits where rounding would pass a limit that the share meets."""
    if share is None or not 1e-6 <= share <= limit + ROUNDING:
        return points(share)
    shown = max(round(100 * share, 1), 0.1) / 100
    return number(100 * share) if shown > limit + ROUNDING else points(share)


def percent(share: float | None) -> str:
    return ABSENT if share is None else f"{points(share)}%"


def level(share: float) -> str:
    """A share that the user chose, such as a confidence level, with the digits that it has."""
    return f"{100 * share:.10g}%"


def ratio(value: float | None, *, below: bool | None) -> str:
    """An impact ratio. One that is below four fifths is never rounded up to them."""
    return ABSENT if value is None else f"{min(value, 0.799) if below else value:,.3f}"


def yes_no(value: bool | None) -> str:
    return ABSENT if value is None else "yes" if value else "no"


def day(moment: date) -> str:
    return f"{moment.day} {moment:%B %Y}"
