"""Telling formats apart by their content, since names and content types are so often wrong."""

import re
from pathlib import Path

from app.core.errors import InvalidInput
from app.tabular.files.reading import Format, Options
from app.tabular.files.text import blocks

_UNREAD = {
    rb"\x1f\x8b|\x28\xb5\x2f\xfd|BZh[1-9]1AY|\xfd7zXZ|7z\xbc\xaf|x[\x9c\xda]": (
        "is compressed. Unpack it first"
    ),
    rb"\xd0\xcf\x11\xe0": "is an XLS workbook or has a password. Save it as XLSX without one",
    rb"%PDF-": "is a PDF document",
    rb"(?i)\s*<(\?xml|!doctype|html|table)": "is HTML or XML",
}
_APPLIES_TO = {
    "encoding": ("csv", "jsonl"),
    "separator": ("csv",),
    "ragged_rows": ("csv",),
    "sheet": ("xlsx",),
    "header_row": ("csv", "xlsx"),
    "skip_rows": ("csv", "xlsx"),
    "skip_footer": ("csv", "xlsx"),
}


def detect_format(path: Path, encoding: str) -> Format:
    with path.open("rb") as file:
        start = file.read(64)
    if start.startswith(b"PK\x03\x04"):
        return "xlsx"
    if re.match(rb"PAR1[^ -~\t\r\n]", start):
        return "parquet"
    for signature, problem in _UNREAD.items():
        if re.match(signature, start):
            raise InvalidInput(
                f"The file {problem}. The formats are CSV, TSV, XLSX, Parquet and JSON Lines."
            )
    _, text = next(blocks(path, encoding), (1, ""))
    # An object among the first lines counts too, so that a stray line above it is what gets named.
    lines = [line.strip() for line in text.lstrip().split("\n", 3)[:3]]
    whole = any(line.startswith('{"') and line.endswith("}") for line in lines)
    return "jsonl" if whole or re.match(r'\s*(\[\s*)?\{\s*["}]', text) else "csv"


def check_options_apply(options: Options) -> None:
    """An option that would do nothing means that the file is not what its sender thinks."""
    defaults = Options()
    for name, formats in _APPLIES_TO.items():
        if options.format not in formats and getattr(options, name) != getattr(defaults, name):
            raise InvalidInput(
                f"`{name}` applies to {' and '.join(formats)} files, and this one is "
                f"{options.format}. Leave it out."
            )
