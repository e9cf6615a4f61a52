"""Schemathesis loads this for `test_fuzzing.py`."""

import gc

# It makes many small objects, and would spend much of its time searching them for garbage.
gc.set_threshold(50_000)
