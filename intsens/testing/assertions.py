"""Assertions that raise `Refuted` or `Undecided`. They need neither pytest nor Hypothesis."""

from collections.abc import Callable
from typing import Any, Unpack

import numpy as np

from intsens.analyses.float_enclosure import float_enclosure
from intsens.analyses.results import Maximum, position
from intsens.arithmetic import Box, Interval, to_exact
from intsens.arithmetic.float_types import float_type
from intsens.arithmetic.text import format_down
from intsens.errors import InputError
from intsens.network import Network
from intsens.search import SearchOptions
from intsens.testing.failures import Refuted, Undecided, call, name_of, source
from intsens.testing.quantities import Derivative, Difference, Error, Index
from intsens.testing.sampling import Sampler, as_array

__tracebackhide__ = True  # pytest shows the test's own line instead


def assert_enclosed(values: Any, enclosure: Interval, *, at: Any = None) -> None:
    """Each value, taken exactly, lies in its interval. NaN and ±∞ never do. `at` names the input."""
    if not isinstance(enclosure, Interval):
        raise InputError(f"the second argument must be an Interval, not a {type(enclosure).__name__}")
    values = np.array(values, dtype=object)
    if not values.size or values.shape[max(values.ndim - enclosure.ndim, 0) :] != enclosure.shape:
        raise InputError(
            f"values of shape {values.shape} don't match an enclosure of shape {enclosure.shape}"
        )
    enclosure = enclosure.map_ends(np.broadcast_to, values.shape)
    if (escape := _worst_escape(values, enclosure)) is not None:
        index, facts = escape
        if at is not None:  # a batch of inputs has one for each row of values
            facts = {"input": source(np.asarray(at)[index[: max(np.ndim(at) - 1, 0)]])} | facts
        subject = f"output {position(index)}" if index else "the value"
        line = call("assert_enclosed", source(values[index]), source(enclosure[index]))
        raise Refuted.of(f"{subject} lies outside its enclosure", facts, line)


def assert_conforms(
    runtime: Callable[[np.ndarray], Any],
    net: Network,
    where: Any,
    dtype: Any = "float32",
    *,
    allowance: Any = None,
    count: int = 256,
    seed: int = 0,
) -> None:
    """The runtime computes only what a run of the network in `dtype` can; see `float_enclosure`.

    It is called with one input vector at a time: at the given points, or at `count` points of a box that
    favour corners, kinks and extremes. A failure is a proof, and a pass speaks only of the points tried.
    """
    kind = float_type(dtype)
    if isinstance(where, Box | Interval):
        if count < 1:
            raise InputError(f"count must be at least 1, not {count!r}")
        # A side with no number of the type, such as a fixed 0.1, reaches the runtime as the nearest one.
        box = Box.of(where)
        middle = kind.nearest(box.outer().mid).tolist()
        lower, upper = map(min, box.lower, middle, strict=True), map(max, box.upper, middle, strict=True)
        box = Box(list(lower), list(upper), box.names)
        x = Sampler(box, net, dtype).sample(count, seed)
    else:
        given = net.checked_input(where).reshape(-1, net.n_inputs)
        if not given.size or not np.all(np.abs(given) <= kind.largest):
            raise InputError(f"give at least one point, with coordinates that are finite in {kind.name}")
        x = as_array(kind, kind.nearest(given))
    enclosure = float_enclosure(net, x.astype(np.float64), dtype, allowance=allowance)
    values = np.array([_run(runtime, point, net.n_outputs) for point in x])
    bounded = enclosure.is_bounded
    escape = _worst_escape(values, enclosure)
    if escape is None and bounded.all():
        return
    index, facts = escape or (tuple(np.argwhere(~bounded)[0]), {})
    point = source(x[index[0]])
    facts = {"input": point, "value": source(values[index]), "enclosure": source(enclosure[index])} | facts
    names = name_of(runtime, "runtime"), name_of(net, "net")
    line = call("assert_conforms", *names, point, repr(kind.name), allowance=allowance)
    if bounded[index]:
        raise Refuted.of(f"output {index[1]} is not one that a {kind.name} run can compute", facts, line)
    raise Undecided.of(
        f"undecided: a {kind.name} run may overflow on the way to output {index[1]}", facts, line
    )


def assert_error_below(
    net: Network,
    where: Any,
    tolerance: Any,
    limit: Any,
    *,
    precision: int = 53,
    **options: Unpack[SearchOptions],
) -> Maximum:
    """Prove |f(x + e) − f(x)| ≤ limit over a box or at a point, for every e within the tolerance."""
    return Error(net, where, tolerance).require(limit, _options(precision, options))


def assert_derivative_below(
    net: Network, where: Any, limit: Any, *, precision: int = 53, **options: Unpack[SearchOptions]
) -> Maximum:
    """Prove |∂yₒ/∂xᵢ| ≤ limit over a box or at a point. Give one limit, one for each input, or the matrix."""
    return Derivative(net, where).require(limit, _options(precision, options))


def assert_close(
    net: Network,
    other: Network,
    where: Any,
    limit: Any,
    *,
    precision: int = 53,
    **options: Unpack[SearchOptions],
) -> Maximum:
    """Prove |f(x) − g(x)| ≤ limit over a box or at a point."""
    return Difference(net, other, where).require(limit, _options(precision, options))


def _options(precision: int, options: SearchOptions) -> dict[str, Any]:
    return {**options} if precision == 53 else {**options, "precision": precision}


def _run(runtime: Callable[[np.ndarray], Any], x: np.ndarray, n_outputs: int) -> np.ndarray:
    y = np.array(runtime(x.copy()), dtype=np.float64).ravel()
    if y.size != n_outputs:
        raise InputError(f"the network has {n_outputs} outputs, but the runtime returned {y.size} values")
    return y


def _worst_escape(values: np.ndarray, enclosure: Interval) -> tuple[Index, dict[str, str]] | None:
    """The value farthest outside its interval, if any is outside, and the facts about it."""
    is_nan = np.asarray(values != values)
    outside = np.argwhere(is_nan | ~enclosure.contains(np.where(is_nan, 0.0, values)))
    if not len(outside):
        return None
    excesses = {index: _excess(values[index], enclosure[index]) for index in map(tuple, outside.tolist())}
    index = max(excesses, key=excesses.__getitem__)
    excess = "not finite" if excesses[index] == np.inf else format_down(excesses[index], 6)
    return index, {"value": source(values[index]), "enclosure": source(enclosure[index]), "excess": excess}


def _excess(value: Any, interval: Interval) -> Any:
    if value != value or isinstance(exact := to_exact(value), float) or interval.is_empty:
        return np.inf
    lo, hi = interval.exact_bounds()
    return lo - exact if exact < lo else exact - hi
