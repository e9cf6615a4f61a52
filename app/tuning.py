"""Settings of the interpreter and the numerical libraries that only affect speed."""

import gc
import os
import re
from pathlib import Path


def apply() -> None:
    """Before numpy loads. Computing processes inherit these, and the environment's values win."""
    # Jobs run side by side, one to a core.
    for library in ("OPENBLAS", "OMP", "MKL"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    # Otherwise glibc hands every large array back to the system, and faulting the pages in again
    # takes a third of a short job's time.
    os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(256 * 2**20))
    os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(32 * 2**20))
    # There numpy's AVX-512 sort, which every score audit and fit needs, takes four times as long
    # as its AVX2 one. numpy refuses to load with both variables set.
    if _is_zen_4() and "NPY_ENABLE_CPU_FEATURES" not in os.environ:
        os.environ.setdefault("NPY_DISABLE_CPU_FEATURES", "X86_V4 AVX512_ICL AVX512_SPR")


def settle() -> None:
    """Once a process has loaded everything: keep the collector from walking through it again."""
    gc.freeze()


def _is_zen_4() -> bool:
    file = Path("/proc/cpuinfo")
    first = file.read_text().partition("\n\n")[0] if file.exists() else ""
    return bool(re.search(r"AuthenticAMD\ncpu family\s*: 25\n.*\bavx512f\b", first, re.S))
