"""Import paths that release 0.1.0 made public. The code is in `utilities`."""

from app.core.selection.utilities import Utility
from app.core.selection.utilities.majorant import Majorant, affine
from app.core.types import Floats

__all__ = ["Majorant", "affine", "majorant"]


def majorant(utility: Utility, near: Floats | None = None) -> Majorant | None:
    return utility.majorant(near)
