"""Exact interval arithmetic in Fractions, and awkward inputs, for the tests of the basic operations."""

import math
import sys
from fractions import Fraction

import numpy as np

from intsens import Interval

INF, MAX, MIN = math.inf, sys.float_info.max, sys.float_info.min
EMPTY = (INF, -INF)
SPECIAL = [0.0, 5e-324, 1.5e-323, MIN, 1e-200, 0.1, 1.0, 3.0, 1e200, MAX, INF]


def doubles(rng, count):
    """Finite doubles: any encoding, ordinary sizes, small integers, the edges, and near underflow."""
    anything = rng.integers(0, 0x7FF << 52, count).view(float)
    pools = [anything, rng.random(count), rng.integers(0, 5, count), rng.choice(SPECIAL[:-1], count)]
    pools += [rng.random(count) * 2.0 ** rng.integers(-545, -500, count), rng.integers(0, 99, count) * 5e-324]
    return np.choose(rng.integers(len(pools), size=count), pools) * rng.choice([-1.0, 1.0], count)


def intervals(rng, count):
    """Intervals of those doubles, some of them points, unbounded or empty."""
    lo, hi = np.sort(doubles(rng, 2 * count).reshape(2, count), axis=0)
    kind = rng.integers(16, size=count)
    hi = np.where(kind < 3, lo, np.where((kind == 3) | (kind == 4), INF, hi))
    lo = np.where((kind == 4) | (kind == 5), -INF, lo)
    return Interval(np.where(kind == 6, INF, lo), np.where(kind == 6, -INF, hi))


def ends(x):
    """The exact (lo, hi) of each element, flat."""
    return list(zip(*map(np.ravel, x.exact_bounds()), strict=True))


def down(value, precision=53):
    """`value` rounded down to this many bits, and to the range of a double at 53."""
    if isinstance(value, float) or not value:
        return value
    top = value.numerator.bit_length() - value.denominator.bit_length()
    top += abs(value) >= Fraction(2) ** top
    unit = Fraction(2) ** (max(top - 53, -1074) if precision == 53 else top - precision)
    value = value // unit * unit
    return value if precision > 53 else -INF if value < -MAX else min(value, Fraction(MAX))


def outward(pair, precision=53):
    return down(pair[0], precision), -down(-pair[1], precision)


def _plus(a, b):
    return a if isinstance(a, float) else b if isinstance(b, float) else a + b


def _times(a, b):
    if a == 0 or b == 0:
        return Fraction(0)
    return (INF if (a > 0) == (b > 0) else -INF) if float in (type(a), type(b)) else a * b


def add(x, y):
    return EMPTY if EMPTY in (x, y) else (_plus(x[0], y[0]), _plus(x[1], y[1]))


def subtract(x, y):
    return add(x, (-y[1], -y[0]))


def multiply(x, y):
    products = [_times(a, b) for a in x for b in y]
    return EMPTY if EMPTY in (x, y) else (min(products), max(products))


def divide(x, y):
    """The hull of x times the reciprocals of y's positive part and of its negative part."""

    def inverse(t):
        return INF if t == 0 else Fraction(0) if t == INF else 1 / t

    parts = [EMPTY]
    if y[1] > 0:
        parts.append(multiply(x, (inverse(y[1]), inverse(max(y[0], 0)))))
    if y[0] < 0:
        parts.append(multiply(x, (-inverse(max(-y[1], 0)), -inverse(-y[0]))))
    return min(lo for lo, _ in parts), max(hi for _, hi in parts)


def total(terms):
    result = (Fraction(0), Fraction(0))
    for term in terms:
        result = add(result, term)
    return result
