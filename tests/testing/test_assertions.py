import math
from fractions import Fraction

import numpy as np
import pytest

import intsens
from intsens import Box, InputError, Interval, Network
from intsens.testing import (
    Refuted,
    Undecided,
    assert_close,
    assert_conforms,
    assert_derivative_below,
    assert_enclosed,
    assert_error_below,
)
from tests.networks import random_network, truth
from tests.testing import spikes

SQUARE = Box([-1, "-0.3"], [1, "0.7"])
LINEAR = Network.dense([[[1.0, 0.0], [2.0, -3.0]]], [[0.0, 0.0]])
CURVED = random_network(1, ("tanh",))


def failure_of(kind, assertion, *arguments, **options):
    with pytest.raises(kind) as caught:
        assertion(*arguments, **options)
    return caught.value


def paste(failure, **variables):
    assert "\n" not in failure.line and str(failure).endswith(failure.line)
    return eval(failure.line, globals() | variables, {"Tolerance": intsens.Tolerance})


def repeats(failure, **variables):
    return failure_of(type(failure), paste, failure, **variables)


def fact(failure, name):
    (line,) = (line for line in str(failure).splitlines() if line.startswith(f"  {name}:"))
    return line.partition(":")[2].strip()


def float32_runtime(net):
    w1, b1, w2, b2, w3, b3 = (tensor.values.astype(np.float32) for tensor in net.parameters)
    return lambda x: w3 @ np.maximum(w2 @ np.maximum(w1 @ x + b1, 0) + b2, 0) + b3


def test_enclosed_values_pass():
    assert_enclosed(np.float32([[0, 1], [0.5, 2]]), Interval([0, 1], [0.5, 2]))
    assert_enclosed(Fraction(1, 3), Interval("1/3", precision=200))


def test_an_escape_names_the_output_the_input_and_the_excess():
    values, enclosure = [[0.5, 1.5], [0.75, 2.25]], Interval([0, 1], [0.7, 2])
    failure = failure_of(Refuted, assert_enclosed, values, enclosure, at=[[1.0], [0.1 + 0.2]])
    assert str(failure).splitlines() == [
        "output 1, 1 lies outside its enclosure",
        "  input:     [0.30000000000000004]",
        "  value:     2.25",
        "  enclosure: Interval(1.0, 2.0)",
        "  excess:    0.25",
        "To repeat this failure, paste:",
        "    assert_enclosed(2.25, Interval(1.0, 2.0))",
    ]


@pytest.mark.parametrize(
    ("value", "enclosure"),
    [
        (math.nan, Interval.entire()),
        (np.float32([0, math.nan]), Interval.entire(2)),
        (-math.inf, Interval.entire()),
        (0.0, Interval.empty()),
        (math.nextafter(0.1, 1), Interval(0, 0.1)),
        (np.float32(0.1), Interval("0.1")),
        (Fraction(1, 3) + Fraction(1, 2**90), Interval("1/3", precision=100)),
        (2**53 + 1, Interval(2**53)),
        (-1e308, Interval(1e308, math.inf)),
    ],
)
def test_the_least_escape_fails_and_so_does_its_line(value, enclosure):
    failure = failure_of(Refuted, assert_enclosed, value, enclosure)
    assert fact(repeats(failure), "excess") == fact(failure, "excess")


def test_a_correct_runtime_conforms_and_one_wrong_weight_is_caught():
    net = random_network(1, ("relu",))
    good = float32_runtime(net)
    assert_conforms(good, net, SQUARE)
    bad = float32_runtime(net.with_parameters({"b2": net.parameters[-1].values + np.array([0, 1e-3])}))
    failure = failure_of(Refuted, assert_conforms, bad, net, SQUARE, allowance={"tanh": 1e-6})
    assert str(failure).startswith("output 1 is not one that a float32 run can compute")
    assert 9e-4 < float(fact(failure, "excess")) < 1e-3 and SQUARE.contains(eval(fact(failure, "input")))
    assert fact(repeats(failure, runtime=bad, net=net), "value") == fact(failure, "value")
    paste(failure, runtime=good, net=net)


def test_a_runtime_that_lacks_a_spike_is_caught():
    net = spikes.in_several_inputs(0)
    failure = failure_of(Refuted, assert_conforms, lambda x: 0.0, net, Box([-1] * 3, [1] * 3), "float64")
    assert float(fact(failure, "excess")) > 0.99


def test_a_fixed_input_reaches_the_runtime_as_the_nearest_number_of_the_type():
    seen = []
    assert_conforms(lambda x: seen.append(x) or LINEAR(x), LINEAR, Box(["0.1", 0], ["0.1", 1]), count=9)
    assert [x[0] for x in seen] == [np.float32(0.1)] * 9 and {0, 1} < {x[1] for x in seen}


def test_nan_from_a_runtime_fails():
    def runtime(x):
        return [x[0], 2 * x[0] - 3 * x[1] if x[0] < 1 else math.nan]

    failure = failure_of(Refuted, assert_conforms, runtime, LINEAR, SQUARE)
    assert fact(repeats(failure, runtime=runtime), "value") == "float('nan')"


def test_possible_overflow_is_undecided():
    failure = failure_of(Undecided, assert_conforms, LINEAR, LINEAR, [[1, 1], [6e4, 0]], "float16")
    assert (
        fact(
            repeats(
                failure,
            ),
            "input",
        )
        == "[60000.0, 0.0]"
    )


def test_the_line_uses_the_callers_names():
    trained, quantised = LINEAR.with_parameters({}), LINEAR.with_parameters({"b1": [0.0, 0.5]})
    with pytest.raises(Refuted) as caught:
        assert_close(trained, quantised, SQUARE, 0.25)
    assert caught.value.line.startswith("assert_close(trained, quantised, [")


@pytest.mark.parametrize(
    ("box", "tolerance", "worst"),
    [
        (SQUARE, 0.1, 0.5),
        (SQUARE, "5%FS", 0.35),
        (SQUARE, ["20%", "0.1"], 0.8),
        (Box([0, "0.1"], ["1/3", "0.1"]), "30%FS", 0.2),
        (Box([0, 0], ["1/3", 1]), "10%FS", 0.2 / 3 + 0.3),
    ],
)
def test_the_error_is_judged_against_the_limit(box, tolerance, worst):
    assert assert_error_below(LINEAR, box, tolerance, worst * 1.00001).value.hi[1] <= worst * 1.00001
    failure = failure_of(Refuted, assert_error_below, LINEAR, box, tolerance, [1, worst * 0.99])
    assert str(failure).startswith("the error of output 1 exceeds the limit")
    assert box.contains(eval(fact(failure, "input"))) and "Box" not in failure.line
    for each in failure, repeats(failure):
        assert float(fact(each, "excess").split()[-1]) == pytest.approx(worst / 100, rel=1e-3)
    paste(failure, LINEAR=LINEAR.with_parameters({"W1": np.eye(2)}))


def test_a_derivative_is_decided_closer_to_the_limit_than_the_default_tolerance():
    net = Network.dense([[[3.0]], [[2.0]]], [[-1.0], [0.0]], "tanh")  # steepest at 1/3, with slope 6
    assert_derivative_below(net, Box([-1], [1]), 6.000001)
    failure = failure_of(Refuted, assert_derivative_below, net, Box([-1], [1]), 5.999999)
    assert abs(truth(net, eval(fact(failure, "input")))[1][0, 0]) > 5.999999
    assert "Box" not in repeats(failure, net=net).line


def test_a_derivative_has_a_limit_for_each_input_or_entry():
    assert_derivative_below(LINEAR, SQUARE, [2.001, 3.001])
    failure = failure_of(Refuted, assert_derivative_below, LINEAR, SQUARE, [[0.9, 1], [3, 2]])
    assert "output 1 in input 1" in str(failure) and fact(failure, "also") == "1 more of the 4"
    assert str(repeats(failure)) == str(failure)


def test_a_derivative_refuted_by_a_difference_quotient_is_repeated_over_the_box():
    # The slope is 2, but a unit that is 0 everywhere keeps every point on a kink.
    weights = [[[1.0], [1.0]], [[1.0, -1.0], [1.0, 0]], [[-9.0, 2.0]]]
    net = Network.dense(weights, [[5, 5], [0, 0], [0]], "relu")
    failure = failure_of(Refuted, assert_derivative_below, net, Box([-1], [1]), 1.5, max_boxes=9)
    assert (
        repeats(failure, net=net).line == "assert_derivative_below(net, Box([-1.0], [1.0]), 1.5, max_boxes=9)"
    )


def test_networks_that_differ_in_a_spike_are_not_close():
    net, box = spikes.in_first_layer(0), Box([-1], [1])
    flat = net.with_parameters({"W2": np.zeros((1, 3))})
    assert_close(net, flat, box, 1.01)
    failure = failure_of(Refuted, assert_close, net, flat, box, 0.9)
    assert truth(net, eval(fact(failure, "input")))[0][0] > 0.9
    repeats(failure, net=net, other=flat)


def test_undecided_fails_and_says_what_to_do():
    limit = intsens.error_bound(CURVED, SQUARE, 0.1, shares=False).value.hi * 1.001
    assert_error_below(CURVED, SQUARE, 0.1, limit)
    failure = failure_of(Undecided, assert_error_below, CURVED, SQUARE, 0.1, limit, max_boxes=1)
    assert str(failure).startswith("undecided") and "raise max_boxes" in fact(failure, "advice")
    assert str(repeats(failure)) == str(failure)


def test_a_limit_is_exact():
    net = Network.dense([[[0.1]]], [[0.0]])  # the double is a little above a tenth
    failure_of(AssertionError, assert_derivative_below, net, Box([0], [1]), "0.1")


@pytest.mark.parametrize(
    ("assertion", "arguments", "message"),
    [
        (assert_enclosed, (Interval(0, 1), 0.5), "must be an Interval"),
        (assert_enclosed, ([0.5], Interval([0, 0], [1, 1])), "don't match"),
        (assert_enclosed, ([], Interval(0, 1)), "don't match"),
        (assert_conforms, (lambda x: 0.0, LINEAR, SQUARE), "returned 1 values"),
        (assert_conforms, (LINEAR, LINEAR, np.zeros((0, 2))), "at least one point"),
        (assert_conforms, (LINEAR, LINEAR, [math.nan, 0]), "finite"),
        (assert_error_below, (LINEAR, SQUARE, 0.1, math.nan), "NaN"),
        (assert_derivative_below, (LINEAR, SQUARE, [1, 2, 3]), "shape"),
        (assert_close, (LINEAR, LINEAR, SQUARE, -1), "negative"),
    ],
)
def test_a_question_that_makes_no_sense_never_passes(assertion, arguments, message):
    with pytest.raises(InputError, match=message):
        assertion(*arguments)
