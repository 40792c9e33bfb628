import numpy as np
import pytest

from intsens import Interval, sigmoid
from intsens.arithmetic.fusion.formula import centre, fused, point

ENDS = [-np.inf, -1e308, -3.3, -1e-310, 0.0, 0.1, 1.0, 7e200, np.inf]
PAIRS = np.array([(a, b) for a in ENDS[:-1] for b in ENDS[1:] if a <= b])
X, Y = Interval(*PAIRS.T)[:, None], Interval(*PAIRS.T)
ROW = np.linspace(-2, 2, len(PAIRS))

FORMULAS = {
    "add": lambda x, y: x + y + 0.1,
    "subtract": lambda x, y: 0.3 - (x - y),
    "multiply": lambda x, y: x * y,
    "scale": lambda x, y: x * ROW + y * -0.7 + x * 1.0 + y * 0.0,
    "absolute": lambda x, y: abs(x) * -y,
    "order": lambda x, y: np.minimum(x, y) | np.maximum(x, 0.5),
    "intersect": lambda x, y: (x | y) & (x | 0.0),
    "ends": lambda x, y: x.lower + y.upper,
    "where": lambda x, y: np.where(x.precedes(y) & ~x.strictly_precedes(y) | (x.lo > 0.5), x, y),
    "choice": lambda x, y: point(centre(x), x) * np.nan_to_num(abs(y.hi) / (y.lo - 1.0)),
}


@pytest.mark.parametrize("formula", FORMULAS.values(), ids=FORMULAS)
def test_a_fused_formula_equals_the_operators(formula):
    with np.errstate(all="ignore"):
        assert (fused(formula)(X, Y) == formula(X, Y)).all()


@pytest.mark.parametrize("function", [sigmoid, np.tanh])
def test_fused_sigmoid_and_tanh_are_a_few_ulps_wider(function):
    x = Interval.around(np.r_[np.linspace(-40, 40, 999), 1e-200, -690], 1e-3)
    quick, tightest = fused(lambda z: function(z))(x), function(x)
    assert tightest.subset(quick).all()
    assert np.allclose([quick.lo, quick.hi], [tightest.lo, tightest.hi], rtol=2e-14, atol=0)


def test_scalars_floats_and_arb_endpoints_run_the_same_formula():
    formula = fused(lambda x, factor: (x * factor + 0.1, 2.0))
    assert formula(Interval(1, 2), 3) == (Interval(1, 2) * 3 + 0.1, 2.0)
    assert formula(np.array([1.0]), 3)[0] == 3.1
    assert formula(Interval(1, precision=200), 3)[0].is_point


def test_a_formula_cannot_branch():
    with pytest.raises(TypeError, match="branch"):
        fused(lambda x: x if x.lo > 0 else -x)(Y)
