"""The way in which this system starts programs."""

import sys

if sys.platform == "win32":
    from .windows import Children, ProcessLimits
else:
    from .unix import Children, ProcessLimits

__all__ = ["Children", "ProcessLimits"]
