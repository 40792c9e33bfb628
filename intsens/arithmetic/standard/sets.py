"""Set operations (10.5.7)."""

from intsens.arithmetic.interval import Interval
from intsens.arithmetic.standard.decorations import trivial
from intsens.arithmetic.standard.lifting import decorated_by


@decorated_by(trivial)
def intersection(x: Interval, y: Interval) -> Interval:
    """The members that both have."""
    return x & y


@decorated_by(trivial)
def convex_hull(x: Interval, y: Interval) -> Interval:
    """The least interval that holds both."""
    return x | y
