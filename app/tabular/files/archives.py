"""Files packed by gzip or zip. A workbook is a zip too."""

import re
from gzip import GzipFile
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from app.core.errors import InvalidInput
from app.core.text import quote_all
from app.tabular.files.reading import Reading
from app.tabular.files.text import BLOCK

ZIP = b"PK\x03\x04"
_NO_DATA = r"/$|^__MACOSX/|\.DS_Store$"
"""Folders, and what macOS adds to a zip."""


def unpack(path: Path, spare: Path, reading: Reading) -> Path:
    """The file itself, or else `spare`, filled with what a gzip file or a zip of one file holds."""
    with path.open("rb") as file, spare.open("wb") as target:
        if (start := file.peek()).startswith(b"\x1f\x8b"):
            content: IO[bytes] | GzipFile = GzipFile(fileobj=file)
        elif start.startswith(ZIP) and not workbook_part(archive := open_zip(file, reading)):
            parts = [n for n in archive.namelist() if not re.search(_NO_DATA, n)]
            if len(parts) != 1:
                detail = f"The zip holds {len(parts):,} files ({quote_all(parts, 4)}), and is no"
                raise InvalidInput(f"{detail} XLSX workbook. Upload one table at a time.")
            content = archive.open(parts[0])
        else:
            return path
        while block := content.read(BLOCK):
            reading.check_bytes(target.tell() + len(block))
            target.write(block)
    return spare


def open_zip(file: IO[bytes], reading: Reading) -> ZipFile:
    archive = ZipFile(file)
    reading.check_bytes(sum(part.file_size for part in archive.infolist()))
    # Python unpacks a block of the other methods whole, whatever its size.
    if any(part.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for part in archive.infolist()):
        raise InvalidInput("The zip was packed by another method than Deflate. Unpack it first.")
    return archive


def workbook_part(archive: ZipFile) -> str:
    """The name of the part that makes a zip a workbook, or ""."""
    return next((name for name in archive.namelist() if name.endswith("workbook.xml")), "")
