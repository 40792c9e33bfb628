"""What rounding to a narrow float type can do, against NumPy's own conversions."""

import numpy as np
import pytest

from intsens import Interval
from intsens.arithmetic.float_types import float_type

HALF = float_type("float16")
narrow_types = pytest.mark.parametrize("dtype", [np.float16, np.float32])


def values(dtype):
    """Doubles from below the type's subnormals to its top binade, and the ties between its numbers."""
    rng, info = np.random.default_rng(1), np.finfo(dtype)
    x = rng.choice([-1, 1], 1000) * 2 ** rng.uniform(info.minexp - info.nmant - 3, info.maxexp - 0.1, 1000)
    stored = x.astype(dtype)
    return np.concatenate([x, stored + np.spacing(stored).astype(float) / 2])


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_limits_are_numpys(dtype):
    kind, info = float_type(dtype), np.finfo(dtype)
    assert [2 * kind.unit, kind.least_normal, kind.largest] == [*map(float, (info.eps, info.tiny, info.max))]


@narrow_types
def test_nearest_is_numpys(dtype):
    x = values(dtype)
    assert np.array_equal(float_type(dtype).nearest(x), x.astype(dtype))


@narrow_types
def test_half_an_ulp_bounds_each_rounding_and_ties_reach_it(dtype):
    x = values(dtype)
    shares = abs(x.astype(dtype) - x) / float_type(dtype).half_ulp(Interval(0.0, abs(x))).hi
    assert (shares <= 1).all() and (shares[1000:] == 1).all()
    assert not float_type(dtype).half_ulp(Interval(0.0, np.inf)).is_bounded


@pytest.mark.parametrize("width", [0.0, 2.0**-50])
def test_a_conversion_may_be_skipped_direct_or_by_way_of_float32(width):
    x = values(np.float16)
    x = np.concatenate([x * (1 + 2.0**-30), x * (1 - 2.0**-30)])  # float32 rounds these onto the ties
    error = HALF.conversion_error(Interval(x, x + abs(x) * width))
    for converted in (x, x.astype(np.float16), x.astype(np.float32).astype(np.float16)):
        assert error.contains(converted - x).all()
    assert (error.mag <= 1.001 * HALF.half_ulp(abs(Interval(x))).hi).all()


def test_flushing_may_take_any_subnormal_member():
    x = Interval([-1e-6, 1e-6, -1.0, 2.0**-14], [-1e-6, 1.0, 1.0, 1.0])
    assert HALF.flushed(x).hi.tolist() == [1e-6, 2.0**-14, 2.0**-14, 0.0]
