"""Interval arithmetic through the public operators, beside crival, arb_mat and plain float64."""

import operator
from collections.abc import Callable, Iterator
from functools import partial
from statistics import geometric_mean
from typing import Any

import flint
import ival
import numpy as np

from benchmarks.measure import Row, in_turn, peak_mib
from intsens import Interval, ieee1788, sigmoid

ANY, POSITIVE, UNIT, ABOVE_ONE = (-10.0, 10.0), (0.01, 100.0), (-0.99, 0.98), (1.01, 100.0)
HEADLINE = ("add", "mul", "div", "sqrt", "exp", "log", "tanh", "sin", "cos", "atan", "cosh")

# name: ours, crival's, and the range of each operand's lower end
Case = tuple[Callable[..., Any], Callable[..., Any], list[tuple[float, float]]]
CASES: dict[str, Case] = {
    "add": (operator.add, operator.add, [ANY, ANY]),
    "sub": (operator.sub, operator.sub, [ANY, ANY]),
    "mul": (operator.mul, operator.mul, [ANY, ANY]),
    "div": (operator.truediv, operator.truediv, [ANY, ANY]),
    "neg": (operator.neg, operator.neg, [ANY]),
    "abs": (abs, abs, [ANY]),
    "min": (np.minimum, ival.min, [ANY, ANY]),
    "max": (np.maximum, ival.max, [ANY, ANY]),
    "recip": (np.reciprocal, ival.recip, [ANY]),
    "sqr": (np.square, ival.sqr, [ANY]),
    "sqrt": (np.sqrt, ival.sqrt, [POSITIVE]),
    "rsqrt": (ieee1788.r_sqrt, ival.rsqrt, [POSITIVE]),
    "fma": (ieee1788.fma, ival.fma, [ANY, ANY, ANY]),
    "exp10": (ieee1788.exp10, ival.exp10, [ANY]),
    **{f"pown {k}": (partial(pow, exp=k), partial(pow, exp=k), [ANY]) for k in (3, 7, -2, 25)},
    "rootn 5": (lambda x: ieee1788.rootn(x, 5), lambda x: ival.rootn(x, 5), [ANY]),
    "pow": (operator.pow, operator.pow, [POSITIVE, ANY]),
    "atan2": (np.arctan2, ival.atan2, [ANY, ANY]),
    "hypot": (np.hypot, ival.hypot, [ANY, ANY]),
    "round": (ieee1788.round_ties_to_away, ival.round, [ANY]),
    "roundeven": (np.rint, ival.roundeven, [ANY]),
} | {
    name: (getattr(np, name), getattr(ival, name), [domain])
    for names, domain in [
        ("exp exp2 expm1 cbrt sin cos tan atan sinh cosh tanh asinh sign floor ceil trunc", ANY),
        ("log log2 log10 log1p", POSITIVE),
        ("asin acos atanh", UNIT),
        ("acosh", ABOVE_ONE),
    ]
    for name in names.split()
}


def _ends(domains: list[tuple[float, float]], shape: tuple[int, ...]) -> list[tuple[Any, Any]]:
    """Seeded intervals up to 0.01 wide."""
    rng = np.random.default_rng(0)
    lows = [rng.uniform(*domain, shape or None) for domain in domains]
    return [(lo, lo + 0.01 * rng.random(shape or None)) for lo in lows]


def _beside_crival(work: str, case: Case, ends: list[tuple[Any, Any]], spend: float) -> Row:
    call = partial(case[0], *(Interval(*pair) for pair in ends))
    call()  # loads the kernel, which `seconds` would take for the length of a call
    ours, theirs = in_turn(call, partial(case[1], *(ival.Interval(*pair) for pair in ends)), spend=spend)
    return Row(work, ours, "crival", theirs)


def _functions(shape: tuple[int, ...], target: str, spend: float) -> Iterator[Row]:
    label = f"{shape[0]:,} intervals" if shape else "one interval"
    timed = {}
    for name, case in CASES.items():
        timed[name] = _beside_crival(f"{name}, {label}", case, _ends(case[2], shape), spend)
        yield timed[name]
    ours = geometric_mean(timed[name].seconds for name in HEADLINE)
    theirs = geometric_mean(timed[name].peer_seconds or 0 for name in HEADLINE)
    yield Row(f"geometric mean of {' '.join(HEADLINE)}, {label}", ours, "crival", theirs, target)


def _awkward_inputs(size: int, spend: float) -> Iterator[Row]:
    """Inputs that users really have, which must not leave the fast path."""
    lo, hi = _ends([(1.0, 2.0)], (size,))[0]
    inputs = {"zeros": (0 * lo, 0 * lo), "points": (lo, lo), "tiny": (lo * 1e-300, hi * 1e-300)}
    for kind, pair in inputs.items():
        for name in ("mul", "exp", "tanh", "sin"):
            ends = [pair, (lo, hi)][: len(CASES[name][2])]
            yield _beside_crival(f"{name}, {size:,} {kind}", CASES[name], ends, spend)
    saturated, ordinary = (partial(sigmoid, Interval(lo, hi) * scale) for scale in (500.0, 1.0))
    ours, peer = in_turn(saturated, ordinary, spend=spend)
    yield Row(f"sigmoid, {size:,} saturated", ours, "not saturated", peer)


def _beside_floats(size: int, spend: float) -> Iterator[Row]:
    for name in ("add", "mul", "div", "sqrt", "exp", "tanh"):
        function, _, domains = CASES[name]
        ends = _ends(domains, (size,))
        call = partial(function, *(Interval(*pair) for pair in ends))
        ours, plain = in_turn(call, partial(function, *(lo for lo, _ in ends)), spend=spend)
        yield Row(f"{name}, {size:,} intervals", ours, "one float64 pass", plain, "the peer bounds nothing")


def _large(size: int, spend: float) -> Iterator[Row]:
    for name in HEADLINE:
        ends = _ends(CASES[name][2], (size,))
        row = _beside_crival(f"{name}, {size:,} intervals", CASES[name], ends, spend)
        operands = [Interval(*pair) for pair in ends]
        peak = peak_mib(partial(CASES[name][0], *operands)) * 2**20
        held = 16 * size * len(operands)
        note = f"memory {(held + peak) / (held + 16 * size):.2f}× operands and result; targets 1× and 1.5×"
        yield Row(row.work, row.seconds, row.peer, row.peer_seconds, note)


def _balls(x: Interval) -> flint.arb_mat:
    return flint.arb_mat(x.to_arb().tolist())


def _matrices(thin: int, thick: int, spend: float) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    w, center = rng.normal(size=(2, thin, thin))
    call = partial(operator.matmul, w, Interval.around(center, 0.1))
    ours, plain = in_turn(call, partial(operator.matmul, w, center), spend=spend)
    yield Row(f"float @ interval, n = {thin}", ours, "one float64 product", plain, "target: 3 products")
    first, second = rng.uniform(-1, 1, (2, thick, thick))
    for signs, x, y, target in [
        ("one side keeps its sign", Interval.around(first + 2, 0.5), Interval.around(second, 0.5), 10),
        ("half of each straddles zero", Interval.around(first, 0.5), Interval.around(second, 0.5), 5),
        ("all entries straddle zero", Interval.around(first, 2), Interval.around(second, 2), 5),
    ]:
        peer = partial(operator.mul, _balls(x), _balls(y))
        ours, theirs = in_turn(partial(operator.matmul, x, y), peer, spend=spend)
        yield Row(f"interval @ interval, n = {thick}, {signs}", ours, "arb_mat", theirs, f"target {target}×")


def rows(shrink: int = 1, spend: float = 0.1) -> Iterator[Row]:
    """Every measurement. `shrink` divides the sizes, to try the script quickly."""
    for size in (10**4, 10**5):
        yield from _functions((size // shrink,), "target 3×, and 1× for every function", spend)
    yield from _functions((), "target 2×", spend)
    yield from _awkward_inputs(10**5 // shrink, spend)
    yield from _beside_floats(10**5 // shrink, spend)
    yield from _large(10**7 // shrink**2, spend)
    yield from _matrices(max(500 // shrink, 2), max(200 // shrink, 2), 5 * spend)
