"""A dossier: its document, its bundle, and the files of the data frames that its jobs read."""

import hashlib
from os import PathLike
from pathlib import Path

from evenhand import results
from evenhand.errors import invalid
from evenhand.frames import Data, Frame
from evenhand.records import Reported

DOSSIERS = "/v1/dossiers"


class Dossier(results.Dossier, Reported):
    def _address(self) -> str:
        return f"{DOSSIERS}/{self.id}"

    def save_bundle(self, path: str | PathLike[str]) -> Path:
        """Write the zip file that `evenhand verify` checks, and give its full path."""
        file = Path(path).expanduser().absolute()
        file.write_bytes(self._connected().send("GET", f"{self._address()}/bundle.zip").content)
        return file

    def save_data(self, frame: Data, folder: str | PathLike[str]) -> list[Path]:
        """Write the files that were sent for a data frame, which `evenhand verify` needs.

        Each has only the columns that a job read. Do it now: other versions of the frame's
        libraries may write other bytes.
        """
        source, files = Frame(frame), {}
        sent = {used.sha256: used for job in self.jobs for used in job.data if used.options}
        for sha256, used in sent.items():
            content = source.file(source.with_totals_label(source.find(used.columns)))
            if hashlib.sha256(content).hexdigest() == sha256 and used.options:
                files[f"{sha256[:12]}.{used.options.format}"] = content
        if not files:
            raise invalid("No job in this dossier read this frame as it is now.")
        (target := Path(folder).expanduser().absolute()).mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (target / name).write_bytes(content)
        return [target / name for name in files]
