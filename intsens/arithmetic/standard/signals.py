"""The standard's exceptions (12.1.3). Each leaves a defined result, so they are Python warnings.

`warnings.simplefilter("error", Signal)` makes them raise.
"""

import sys
import warnings


class Signal(RuntimeWarning):
    """The base of all of them."""


class UndefinedOperation(Signal):
    """A constructor was given something that is no interval. The result is empty, or NaI if decorated."""


class IntvlPartOfNaI(Signal):
    """The interval part of NaI was asked for. The result is empty."""


class InvalidOperand(Signal):
    """Bytes were decoded that encode no interval. The result is empty, or NaI if decorated."""


def signal(kind: type[Signal], message: str) -> None:
    """Warn at the caller's own line, since Python shows a warning once for each line."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("intsens.arithmetic."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, kind, stacklevel=level)
