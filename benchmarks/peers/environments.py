"""One environment per peer, because their requirements conflict with ours and with each other's."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.timing import Timed, timed
from tests.service import ROOT

_UV = ROOT / ".tools" / "bin" / "uv"


class Peer:
    """`package` is pinned in requirements/<name>.txt and called by the module <name>."""

    def __init__(self, package: str) -> None:
        self._name = package.replace("-", "_")
        self._requirements = Path(__file__).with_name("requirements") / f"{self._name}.txt"
        pins = self._requirements.read_text().splitlines()
        self.title = next(pin for pin in pins if pin.startswith(f"{package}==")).replace("==", " ")

    def run(self, task: str, repeats: int, **arrays: Any) -> Timed[Any]:
        """The median time of the task's bare call. Imports and loading `arrays` are not in it."""
        with TemporaryDirectory() as folder:
            source, target = Path(folder, "inputs.npz"), Path(folder, "answer.json")
            np.savez(source, **arrays)
            self.program(self._name, task, str(repeats), source, target)
            return Timed(*json.loads(target.read_text()))

    def program(self, module: str, *arguments: str | Path) -> Timed[str]:
        """The time of a whole process that runs one of this folder's modules, and its output."""
        # A peer may use every core, whatever this shell allows.
        variables = {k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS")}
        command = [self.python, "-m", f"benchmarks.peers.{module}", *arguments]
        return timed(lambda: call(command, cwd=ROOT, env=variables))

    @cached_property
    def python(self) -> Path:
        folder = ROOT / "benchmarks" / ".peers" / self._name
        python = folder / "bin" / "python"
        if not python.exists():
            call([_UV, "venv", "--clear", "--python", sys.executable, folder])
        call([_UV, "pip", "sync", "--compile-bytecode", "--python", python, self._requirements])
        return python


def call(command: Sequence[str | Path], **options: Any) -> str:
    """The output of a program that must succeed."""
    ended = subprocess.run(command, capture_output=True, text=True, **options)
    if ended.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{ended.stderr}")
    return str(ended.stdout)
