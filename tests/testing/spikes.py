"""ReLU networks that are 0 except for a spike of height 1, at a position that appears in no weight."""

import numpy as np

from intsens import Network

HALF_WIDTH = 1e-5
_HAT = np.array([1.0, -2.0, 1.0])


def in_first_layer(seed):
    rng = np.random.default_rng(seed)
    gain, at = rng.uniform(1, 3), rng.uniform(-0.9, 0.9)
    biases = -gain * (at + np.array([-HALF_WIDTH, 0, HALF_WIDTH]))
    return Network.dense([np.full((3, 1), gain), [_HAT / (gain * HALF_WIDTH)]], [biases, [0.0]], "relu")


def in_deeper_layer(seed):
    """A thin bent ridge in two inputs, where a function of two hidden layers takes a certain value."""
    rng = np.random.default_rng(seed)
    weights = [rng.normal(size=(6, 2)), rng.normal(size=(6, 6)), rng.normal(size=(1, 6))]
    biases = [rng.uniform(0, 1, 6), rng.uniform(0, 1, 6), np.zeros(1)]
    level = Network.dense(weights, biases, "relu")(rng.uniform(-0.9, 0.9, 2))[0]
    return Network.dense(
        [*weights[:2], weights[2].repeat(3, axis=0), [_HAT / HALF_WIDTH]],
        [*biases[:2], -level + np.array([HALF_WIDTH, 0, -HALF_WIDTH]), [0.0]],
        "relu",
    )


def in_several_inputs(seed):
    """relu(1 − ‖A(x − at)‖₁ / half-width) in three inputs, for a rotation A."""
    rng = np.random.default_rng(seed)
    turn, at = np.linalg.qr(rng.normal(size=(3, 3)))[0], rng.uniform(-0.9, 0.9, 3)
    both = np.r_[turn, -turn]
    return Network.dense(
        [both, np.full((1, 6), -1 / HALF_WIDTH), [[1.0]]], [-both @ at, [1.0], [0.0]], "relu"
    )
