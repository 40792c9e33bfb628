"""Random dense networks, and the first paper's quantities for them in mpmath."""

from fractions import Fraction
from itertools import pairwise

import mpmath
import numpy as np

from intsens import Network
from intsens.arithmetic import to_exact

mp = mpmath.mp.clone()
mp.prec = 600
FUNCTIONS = {"sigmoid": lambda z: 1 / (1 + mp.exp(-z)), "tanh": mp.tanh, "relu": lambda z: max(z, 0)}


def random_layers(seed, sizes):
    rng = np.random.default_rng(seed)
    weights = [rng.normal(size=(after, before)) for before, after in pairwise(sizes)]
    return weights, [rng.normal(size=size) for size in sizes[1:]]


def random_network(seed, sizes, activation="sigmoid"):
    return Network.dense(*random_layers(seed, sizes), activation)


def exact(values):
    return np.vectorize(to_exact, otypes=[object])(np.array(values, dtype=object))


def reals(values):
    return np.vectorize(lambda v: mp.mpf(v.numerator) / v.denominator, otypes=[object])(exact(values))


def forward(weights, biases, activation, x):
    """Formula (1), on mpmath numbers."""
    for w, b in zip(weights[:-1], biases, strict=False):
        x = np.array([FUNCTIONS[activation](z) for z in w @ x + b])
    return weights[-1] @ x + biases[-1]


def difference_quotients(function, x):
    """Central ones, of shape (results, *x.shape). They err by about 2^-400, far below any width tested."""
    step = mp.ldexp(1, -200)
    moves = np.eye(x.size, dtype=int).astype(object).reshape(-1, *x.shape) * step
    quotients = np.array([(function(x + move) - function(x - move)) / (2 * step) for move in moves])
    return exact(quotients.T.reshape(-1, *x.shape))


def jacobian(weights, biases, activation, x):
    weights, biases = [reals(w) for w in weights], [reals(b) for b in biases]
    return difference_quotients(lambda x: forward(weights, biases, activation, x), reals(x))


def check(enclosure, truth, precision, slack=Fraction(1, 2**350)):
    """The truth is inside, up to the oracle's own error, and the enclosure is thin."""
    lo, hi = enclosure.exact_bounds()
    assert (enclosure.precision, enclosure.shape) == (precision, np.shape(truth))
    assert np.all(lo - slack <= truth) and np.all(truth <= hi + slack)
    assert np.all(hi - lo <= (1 + abs(truth)) / Fraction(2 ** (precision - 14)))
