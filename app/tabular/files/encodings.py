"""How a file that is not UTF-8 would read in each usual encoding, so that a person can choose."""

import re
from functools import partial
from itertools import filterfalse, islice
from pathlib import Path

USUAL = {
    "windows-1252": "Western European",
    "macintosh": "Western European, from a Mac",
    "windows-1250": "Central European",
    "windows-1251": "Cyrillic",
    "windows-1253": "Greek",
    "windows-1254": "Turkish",
    "windows-1255": "Hebrew",
    "windows-1256": "Arabic",
    "windows-1257": "Baltic",
    "cp932": "Japanese",
    "gb18030": "Simplified Chinese",
    "cp950": "Traditional Chinese",
    "cp949": "Korean",
    "utf-16": "Unicode Text, from Excel",
}

_LINES, _CELLS, _CHARACTERS = 50, 4, 30


def previews(path: Path) -> dict[str, str]:
    """Some cells in which the encodings differ, under each one that can read them."""
    with path.open("rb") as file:
        if b"\0" in (start := file.read(2**12)):
            return _shown({"utf-16": start.decode("utf-16", "replace")}, plain_too=True)
        file.seek(0)
        lines = filterfalse(bytes.isascii, iter(partial(file.readline, 2**16), b""))
        sample = b"\n".join(islice(lines, _LINES))
    return _shown({name: sample.decode(name, "replace") for name in USUAL if name != "utf-16"})


def _shown(texts: dict[str, str], *, plain_too: bool = False) -> dict[str, str]:
    shown = {}
    for name, text in texts.items():
        cells = dict.fromkeys(re.findall(r'[^,;|\t"\r\n]+', text))
        telling = [cell.strip()[:_CHARACTERS] for cell in cells if plain_too or not cell.isascii()]
        if telling and "\ufffd" not in text and "\0" not in text:
            shown[name] = ", ".join(telling[:_CELLS])
    return shown
