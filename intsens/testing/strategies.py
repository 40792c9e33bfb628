"""Hypothesis strategies for intervals, boxes, networks, and points in a box."""

import math
from collections.abc import Sequence
from fractions import Fraction
from operator import methodcaller
from typing import Any

import numpy as np
from hypothesis import strategies as st

from intsens.arithmetic import Box, Interval
from intsens.arithmetic.float_types import float_type
from intsens.errors import InputError
from intsens.network import Activation, Hinge, Linear, Network, Node, Parameter, Sum
from intsens.network.activations import activation_named
from intsens.testing.sampling import Sampler, doubles

Size = int | st.SearchStrategy[int]

_ACTIVATIONS = ("relu", "sigmoid", "tanh", "leaky_relu", Hinge(left=-1.0), Hinge(1.0, 0.0, 0.5))
_FEW, _SOME = st.integers(1, 3), st.integers(1, 5)
_GENERATORS = st.integers(0, 2**32 - 1).map(np.random.default_rng)
_MOST_GROUPS = 16
# How many significant digits a coordinate keeps. Nearly every draw keeps them all, and shrinking drops them.
_ALL_DIGITS, _DIGITS = 17, st.sampled_from(range(1024))
_REACHES = st.sampled_from(
    [Fraction(size) for size in ("0", "1", "0.1", "3", "0.3", "0.01", "1e-6", "1e-12")]
)


def intervals(
    min_value: Any = None,
    max_value: Any = None,
    *,
    shape: int | tuple[int, ...] = (),
    allow_empty: bool | None = None,
    allow_unbounded: bool = True,
    precision: int = 53,
) -> st.SearchStrategy[Interval]:
    """Intervals within the limits: points, one step wide, or any. They shrink to the point nearest 0.

    By default the empty interval comes only when there is no limit.
    """
    within = Box(-math.inf if min_value is None else min_value, math.inf if max_value is None else max_value)
    sampler = Sampler(within, None, "float64")
    low, high = sampler.low.item(), sampler.high.item()
    number = st.floats(low, high)
    sorts = [
        number.map(lambda x: (x, x)),
        st.tuples(number, number).map(lambda ends: (min(ends), max(ends))),
        number.map(lambda x: (x, math.nextafter(x, high))),
    ]
    if allow_unbounded and not within.outer().is_bounded.all():
        below = -math.inf if within.lower[0] == -math.inf else low
        above = math.inf if within.upper[0] == math.inf else high
        sorts.append(number.flatmap(lambda x: st.sampled_from([(x, above), (below, x), (below, above)])))
    if allow_empty or (allow_empty is None and min_value is None and max_value is None):
        sorts.append(number.map(lambda _: (math.inf, -math.inf)))  # without a draw, it would be the simplest
    size = np.empty(shape).size
    return st.lists(st.one_of(sorts), min_size=size, max_size=size).map(
        lambda ends: Interval(*np.reshape(ends, (size, 2)).T, precision=precision).reshape(shape)
    )


@st.composite
def boxes(draw: st.DrawFn, within: Size | Box | Interval = _FEW, *, dtype: Any = "float64") -> Box:
    """Boxes in a given one, or with a given number of sides in [−10, 10]. Each holds a point of `dtype`.

    Sides range from a single number to several units, and their ends are often not doubles.
    """
    if not isinstance(within, Box | Interval):
        size = _size(draw, within, "the number of sides")
        within = Box([-10] * size, [10] * size)
    outer = Box.of(within)
    inside, sides = draw(points(outer, dtype=dtype)).tolist(), []
    for x, lower, upper in zip(inside, outer.lower, outer.upper, strict=True):
        unit = (upper - lower) / 20 if upper - lower < math.inf else 1
        below, above = Fraction(x) - unit * draw(_REACHES), Fraction(x) + unit * draw(_REACHES)
        sides.append((max(below, lower), min(above, upper)))
    return Box([side[0] for side in sides], [side[1] for side in sides], outer.names)


@st.composite
def networks(
    draw: st.DrawFn,
    n_inputs: Size = _FEW,
    n_outputs: Size = _FEW,
    *,
    depth: Size = _FEW,
    width: Size = _SOME,
    activations: str | Activation | Sequence[str | Activation] = _ACTIVATIONS,
    max_weight: float = 4.0,
    residual: bool = True,
    dtype: Any = "float64",
) -> Network:
    """Dense networks with `depth` hidden layers, and weights of `dtype`. They shrink to few units and zeros.

    Weights are often eighths, so that kinks coincide and sums cancel. `residual` allows skip connections.
    """
    kind = float_type(dtype)
    if not 0 <= max_weight <= min(kind.largest, 2.0**1020):
        raise InputError(f"max_weight must be a {kind.name} number that isn't negative, not {max_weight!r}")
    choices = [activations] if isinstance(activations, str | Activation) else activations
    functions = st.sampled_from([activation_named(name) for name in choices])

    def tensor(name: str, *shape: int) -> Parameter:
        sampler = Sampler(Box([-max_weight] * math.prod(shape), [max_weight] * math.prod(shape)), None, dtype)
        values = sampler.anywhere(draw(_GENERATORS)) * draw(st.sampled_from([1.0, 0.25]))
        values = values if draw(st.booleans()) else np.round(values * 8) / 8
        return Parameter(name, sampler.fit(_shortened(draw, values)).reshape(shape))

    inputs = size = _size(draw, n_inputs, "n_inputs")
    outputs, last = _size(draw, n_outputs, "n_outputs"), _size(draw, depth, "depth", least=0) + 1
    nodes: list[Node] = []
    for layer in range(1, last + 1):
        units, start = outputs if layer == last else _size(draw, width, "width"), len(nodes)
        linear = Linear(tensor(f"W{layer}", units, size), tensor(f"b{layer}", units))
        nodes.append(Node(linear, (start,), f"layer{layer}"))
        if layer < last and (function := draw(functions)) is not None:
            nodes.append(Node(function, (len(nodes),), f"{function.name}{layer}"))
            if residual and units == size and draw(st.booleans()):
                nodes.append(Node(Sum(), (start, len(nodes)), f"sum{layer}"))
        size = units
    return Network(inputs, tuple(nodes))


def points(
    box: Box | Interval,
    net: Network | None = None,
    *,
    dtype: Any = "float64",
    near: Any = None,
    search: bool = True,
) -> st.SearchStrategy[np.ndarray]:
    """Arrays of `dtype` that lie in the exact box. They shrink to short decimals, and to the point nearest 0.

    They favour corners, faces and the points in `near`, such as a result's witnesses. Given a network, they
    also favour its kinks and, unless `search` is off, its spikes and the extremes that a short search finds.
    """
    sampler = Sampler(box, net, dtype)
    size, given = len(sampler.box), None if near is None else doubles(near)
    if given is not None and given.shape[-1:] != (size,):
        raise InputError(f"the box has {size} coordinates, but `near` has the shape {given.shape}")

    def mixture() -> st.SearchStrategy[np.ndarray]:
        makers = [sampler.anywhere, sampler.on_faces] + [sampler.on_kinks] * (0 if net is None else 2)
        groups = sampler.landmarks() if search else []
        groups += [] if given is None or not given.size else [given.reshape(-1, size)]
        # Each of these is one draw, so the first sort with no digits is the simplest point there is.
        sorts = [_GENERATORS.map(maker) for maker in makers + [methodcaller("choice", g) for g in groups]]
        if size <= _MOST_GROUPS:
            sides = map(st.floats, sampler.low.tolist(), sampler.high.tolist(), strict=True)
            sorts.append(st.tuples(*sides).map(np.array))
        return _fitted(sampler, sorts)

    return st.deferred(mixture)  # so the search runs once, as the test starts, and not at import


@st.composite
def _fitted(draw: st.DrawFn, sampler: Sampler, sorts: list[st.SearchStrategy[np.ndarray]]) -> np.ndarray:
    return sampler.fit(_shortened(draw, draw(st.one_of(sorts))))


def _shortened(draw: st.DrawFn, values: np.ndarray) -> np.ndarray:
    """The values, with draws by which shrinking can round each one, or each run of many, as far as to 0."""
    values = values.copy()
    for group in np.array_split(values, min(len(values), _MOST_GROUPS)) if len(values) else ():
        if (digits := draw(_DIGITS)) < _ALL_DIGITS:
            group[:] = [float(f"{x:.{digits}g}") if digits else 0.0 for x in group]
    return values


def _size(draw: st.DrawFn, size: Size, name: str, least: int = 1) -> int:
    value = draw(size) if isinstance(size, st.SearchStrategy) else size
    if not isinstance(value, int | np.integer) or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)
