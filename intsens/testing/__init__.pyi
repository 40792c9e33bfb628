from .assertions import (
    assert_close as assert_close,
    assert_conforms as assert_conforms,
    assert_derivative_below as assert_derivative_below,
    assert_enclosed as assert_enclosed,
    assert_error_below as assert_error_below,
)
from .baselines import Baseline as Baseline
from .failures import Failure as Failure, Refuted as Refuted, Undecided as Undecided
from .strategies import boxes as boxes, intervals as intervals, networks as networks, points as points
