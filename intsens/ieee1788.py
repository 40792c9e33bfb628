"""IEEE 1788-2015, set-based flavour: the standard's operations in snake_case, on arrays.

Each takes bare `Interval`s or `DecoratedInterval`s, and gives the same kind. Numbers count as points.
"""

# ruff: noqa: F401
from intsens.arithmetic.interval import Interval
from intsens.arithmetic.standard.boolean import (
    disjoint,
    equal,
    interior,
    is_common_interval,
    is_empty,
    is_entire,
    is_member,
    is_nai,
    is_singleton,
    less,
    precedes,
    strict_less,
    strict_precedes,
    subset,
)
from intsens.arithmetic.standard.cancellative import cancel_minus, cancel_plus
from intsens.arithmetic.standard.constructors import (
    decoration_part,
    empty,
    entire,
    interval_part,
    new_dec,
    nums_to_interval,
    set_dec,
)
from intsens.arithmetic.standard.decorated import DecoratedInterval
from intsens.arithmetic.standard.decorations import Decoration
from intsens.arithmetic.standard.encoding import bytes_to_interval, interval_to_bytes
from intsens.arithmetic.standard.forward import (
    abs,
    acos,
    acosh,
    acot,
    acoth,
    add,
    asin,
    asinh,
    atan,
    atan2,
    atanh,
    cbrt,
    ceil,
    cos,
    cosh,
    cot,
    coth,
    csc,
    csch,
    div,
    exp,
    exp2,
    exp10,
    expm1,
    floor,
    fma,
    hypot,
    log,
    log2,
    log10,
    logp1,
    max,
    min,
    mul,
    neg,
    pos,
    pow,
    pown,
    r_sqrt,
    recip,
    rootn,
    round_ties_to_away,
    round_ties_to_even,
    sec,
    sech,
    sigmoid,
    sign,
    sin,
    sinh,
    sqr,
    sqrt,
    sub,
    tan,
    tanh,
    trunc,
)
from intsens.arithmetic.standard.numeric import inf, mag, mid, mid_rad, mig, rad, sup, wid
from intsens.arithmetic.standard.overlapping import Overlap, overlap
from intsens.arithmetic.standard.reductions import dot, sum, sum_abs, sum_square
from intsens.arithmetic.standard.reverse import (
    abs_rev,
    atan2_rev1,
    atan2_rev2,
    cos_rev,
    cosh_rev,
    mul_rev,
    mul_rev_to_pair,
    pow_rev1,
    pow_rev2,
    pown_rev,
    sin_rev,
    sqr_rev,
    tan_rev,
)
from intsens.arithmetic.standard.sets import convex_hull, intersection
from intsens.arithmetic.standard.signals import IntvlPartOfNaI, InvalidOperand, Signal, UndefinedOperation
from intsens.arithmetic.standard.texts import (
    exact_to_interval,
    interval_to_exact,
    interval_to_text,
    text_to_interval,
)

__all__ = [name for name in dir() if name[0].isalpha()]
