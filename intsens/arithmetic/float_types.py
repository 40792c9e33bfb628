"""The binary float types that networks run in, and what rounding to nearest can do in each."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from intsens.arithmetic.interval import Interval
from intsens.errors import InputError


@dataclass(frozen=True)
class FloatType:
    """Numbers with `bits` of significand, whose exponents reach `top`. Scaling by powers of two is exact."""

    name: str
    bits: int
    top: int

    @property
    def unit(self) -> float:
        """u: a rounding errs by at most u times the magnitude, barring underflow."""
        return 2.0**-self.bits

    @property
    def least_normal(self) -> float:
        return 2.0 ** (1 - self.top)

    @property
    def largest(self) -> float:
        return (2 - 2 * self.unit) * 2.0**self.top

    def nearest(self, x: np.ndarray) -> np.ndarray:
        """Doubles rounded to this type, ties to even. What would overflow stays as it is."""
        last_place = np.maximum(np.frexp(x)[1], 2 - self.top) - self.bits
        with np.errstate(over="ignore"):
            rounded = np.ldexp(np.rint(np.ldexp(x, -last_place)), last_place)
        return np.where(np.abs(x) <= self.largest, rounded, x)

    def half_ulp(self, size: Interval) -> Interval:
        """The most that rounding moves a number of at most this size, with flushing left aside."""
        bound = np.maximum(size.hi, self.least_normal)
        binade = np.where(bound < np.inf, np.ldexp(0.5, np.frexp(bound)[1]), np.inf)
        return Interval(0.0, binade, precision=size.precision) * self.unit

    def conversion_error(self, x: Interval) -> Interval:
        """x̂ − x, where x̂ is x itself or x converted to this type, directly or by way of float32."""
        is_double, rounding = np.asarray(x.lo == x.hi), self.half_ulp(abs(x))
        doubles = np.where(is_double, x.lo, 0.0)
        known = (Interval(self.nearest(doubles), precision=x.precision) - doubles) | 0.0
        if self.bits < FLOAT32.bits:
            rounding += FLOAT32.half_ulp(abs(x))
            known |= Interval(self.nearest(FLOAT32.nearest(doubles)), precision=x.precision) - doubles
        return Interval(np.where(is_double, known, rounding | -rounding))

    def flushed(self, x: Interval) -> Interval:
        """The magnitude that x may lose when subnormal numbers count as zero."""
        return abs(x).minimum(np.where(x.mig < self.least_normal, self.least_normal, 0.0))


FLOAT32 = FloatType("float32", 24, 127)
_TYPES = FloatType("float16", 11, 15), FloatType("bfloat16", 8, 127), FLOAT32, FloatType("float64", 53, 1023)


def float_type(dtype: Any) -> FloatType:
    """The type that a name, a NumPy type or a PyTorch dtype stands for."""
    name = np.dtype(dtype).name if isinstance(dtype, type) else str(dtype).lower().removeprefix("torch.")
    for known in _TYPES:
        if known.name == name:
            return known
    raise InputError(f"the float type must be one of {', '.join(t.name for t in _TYPES)}, not {dtype!r}")
