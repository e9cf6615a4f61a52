"""Writes the manual's page of warnings from their enumeration."""

from collections.abc import Iterator
from pathlib import Path

from app.core.warnings import Code

_START = """# Warnings

<!-- `make generate` writes this page from app/core/warnings.py. -->

Each warning has a `code` for programs, a `severity`, and a `message` that names the rows or
groups and says what to do. The client raises each caution as an `EvenhandWarning`.
"""
_HEADINGS = {
    "caution": ("Cautions", "A caution bears on the finding, and stands beside it in the report."),
    "note": ("Notes", "A note does not bear on the finding, and stands at the end of the report."),
}


def generate() -> Iterator[tuple[Path, str]]:
    """The page's path and text."""
    page = _START
    for severity, (heading, about) in _HEADINGS.items():
        page += f"\n## {heading}\n\n{about}\n\n| Code | Meaning |\n|---|---|\n"
        page += "".join(f"| `{c}` | {c.meaning} |\n" for c in Code if c.severity == severity)
    yield Path(__file__).parents[1] / "docs" / "warnings.md", page


if __name__ == "__main__":
    for path, text in generate():
        path.write_text(text)
