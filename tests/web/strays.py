"""What a page shows that only a programmer could read."""

import re
from html.parser import HTMLParser

_STRAYS = {
    "a name from the code": r"\b[A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)+\b",
    "a backtick": "`",
    "an id": r"\b[0-9a-f]{32}\b",
    "a pointer": r"\b[a-z]+/\d+\b|(?<![\w./])/[a-z]\w+",
    "an exponent": r"\b\d(?:\.\d+)?e[-−+]\d+",
    "a value from the code": r"\b(?:null|nan|NaN|inf)\b|\[\]|[{}]|“”|\bInput should\b",
}
# Code to copy, and what an auditor checks, are said to be that.
_FOR_PROGRAMS = re.compile(r"code|.*provenance")


class _Text(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.parts, self._skipped = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        named = dict(attributes)
        if self._skipped:
            self._skipped += [tag] * (tag == self._skipped[0])
        elif tag in ("style", "script", "pre") or _FOR_PROGRAMS.fullmatch(named.get("id", "")):
            self._skipped = [tag]
        else:
            self.parts += [named[name] for name in ("aria-label", "title") if name in named]

    def handle_endtag(self, tag):
        if tag in self._skipped:
            self._skipped.pop()

    def handle_data(self, text):
        if not self._skipped:
            self.parts.append(text.strip())


def strays(html, own=()):
    """Each stray, with the text around it. `own` has the words that the user wrote."""
    return {
        f"{what}: {text[max(found.start() - 60, 0) : found.end() + 40]}"
        for text in _Text(html).parts
        for what, pattern in _STRAYS.items()
        for found in re.finditer(pattern, text)
        if found[0] not in own
    }
