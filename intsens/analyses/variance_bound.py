"""What do independent Gaussian errors do to the outputs? Bounds on what formula (8) estimates."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from intsens.analyses.questions import checked_box, joined, proved_range
from intsens.analyses.results import table
from intsens.arithmetic import Box, Interval, Matrix
from intsens.arithmetic.arb.gaussian import peak_density, tail_mass
from intsens.arithmetic.linear import AffineMap
from intsens.errors import InputError
from intsens.network import Network, Sum
from intsens.propagation import derived
from intsens.propagation.arrays import batches, broadcast_to, concatenate, either_sign, stack
from intsens.propagation.elementwise import Product
from intsens.propagation.noise import Expansion, Remainder, activations, expand
from intsens.propagation.pieces import pieces
from intsens.propagation.program import Builder, Program
from intsens.propagation.relaxation import MAX_VARIABLES, USUAL_DOUBT, relax
from intsens.search import Goal, Magnitude, Problem, Search, SearchOptions, TwoSided
from intsens.search.executors import Workers

# Past the last multiple lies a mass below 10⁻²⁷⁰, which silences even a huge global slope.
_MULTIPLES = np.array([0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 8, 12, 20, 36])
_SEARCHED = np.array([2.0, 3.0, 4.0, 6.0])
_MOST_PIECES, _PIECES_IN_TASK = 256, 64


@dataclass(frozen=True, eq=False, repr=False)
class VarianceBound:
    """Enclosures, for every x in the box, of the moments of Δy = f(x + e) − f(x). Each is (outputs,).

    `mean_square` is E Δy², the paper's V[y]: the `variance` plus the square of the `bias` E Δy.
    """

    variance: Interval
    bias: Interval
    mean_square: Interval

    def __repr__(self) -> str:
        columns = self.variance, self.bias, self.mean_square
        rows = ((str(o), *(f"{each[o]:.6g}" for each in columns)) for o in range(len(self.bias)))
        title = "Under Gaussian errors, in real arithmetic, anywhere in the box"
        return table(title, ("", "variance", "bias", "mean square"), rows, len(self.bias))


def variance_bound(
    net: Network, box: Box | Interval, sigma: Any, *, precision: int = 53, **options: Unpack[SearchOptions]
) -> VarianceBound:
    """The variance, bias and mean square of f(x + e) − f(x), for independent errors eᵢ ~ N(0, σᵢ²).

    `sigma` is one number, or one for each input. The variance lies between Σ σᵢ²(E ∂ᵢf)² (Cacoullos) and
    Σ σᵢ² E (∂ᵢf)² (Poincaré). With few inputs, three searches bound f and its derivatives near the box.
    """
    box, search = checked_box(net, box), Search.of(**options)
    sigma = _checked_sigma(net, sigma, precision)
    if not (noisy := int(np.count_nonzero(sigma.hi))):
        return VarianceBound(*[Interval(np.zeros(net.n_outputs), precision=precision)] * 3)
    program = derived.outputs(net, precision)
    ladder = _Ladder(noisy, noisy + sum(program.sizes[value] for value in activations(program)), precision)
    work = (program.products + 100 * sum(program.sizes)) * (net.n_inputs + len(_MULTIPLES) * net.n_outputs)
    most = min(2**27 // work, _MOST_PIECES)  # it bounds the memory, whatever a record asks for
    count = search.choose(lambda: np.array([min(most, search.max_boxes or most)]))
    grid = pieces(box, np.minimum(count, most), precision)
    tasks = [(grid[part], sigma, ladder.multiples) for part in batches(len(grid), _PIECES_IN_TASK)]
    local = Expansion.joined(Workers(search.executor, program).map(expand, tasks))
    anywhere = Interval.entire(net.n_inputs, precision=precision)
    values = jacobian = formula = Interval.entire(1, precision=precision)
    if np.count_nonzero((sigma.hi > 0) | (np.array(box.lower) != box.upper)) <= MAX_VARIABLES:
        values, jacobian, formula = _search_nearby(net, box, sigma, ladder.multiples, search)
    slopes = _nested(_and_last(local.jacobian & jacobian, net.jacobian(anywhere))) * sigma
    squares, reach, outputs = slopes.square().sum(axis=-1), net(anywhere), local.outputs & values[0]
    change = local.change & (values - outputs)
    # Anywhere at all, Δy² ≤ squares·‖ξ‖², and |Δy| is at most the width of the outputs' reach.
    steepest, widest = squares[-1], (reach - reach).square()
    mean_square = ladder.mean_within(change.square(), steepest * ladder.tail_of_square) & widest
    poincare = ladder.mean(_nested(_and_last(squares[:-1] & formula, steepest)))
    cacoullos = ladder.mean(slopes).square().sum(axis=-1)
    variance = Interval(cacoullos, poincare.minimum(mean_square).minimum(widest / 4))
    bias = ladder.mean_within(change, steepest.sqrt() * ladder.tail_of_norm) & (reach - outputs)
    bias &= _first_order_bias(ladder, slopes) & _second_order_bias(ladder, slopes[-1], local.remainder)
    mean_square &= variance + bias.square()
    return VarianceBound(*(each.min(axis=0) | each.max(axis=0) for each in (variance, bias, mean_square)))


def _checked_sigma(net: Network, sigma: Any, precision: int) -> Interval:
    given = Interval(sigma, precision=precision)
    if given.shape not in ((), (net.n_inputs,)):
        raise InputError(f"give one sigma, or one for each of the {net.n_inputs} inputs")
    if np.any(given.is_empty | ~given.is_bounded | (given.lo < 0)):
        raise InputError("sigma must be finite, and can't be negative")
    return given.map_ends(np.broadcast_to, net.n_inputs)


class _Ladder:
    """The events of `noise`, and last the whole space. `tails[k]` bounds the chance to miss event k − 1."""

    def __init__(self, dimension: int, directions: int, precision: int) -> None:
        masses = np.array([tail_mass(float(multiple), dimension, directions) for multiple in _MULTIPLES])
        self.multiples = _MULTIPLES[masses < 1]
        self.tails = Interval(np.minimum.accumulate(np.r_[1.0, masses[masses < 1], 0.0]), precision=precision)
        # The integrals of ‖ξ‖ and 1 + ‖ξ‖² past the last event, by Cauchy–Schwarz. In m dimensions
        # E ‖ξ‖² = m, and E (1 + ‖ξ‖²)² = m² + 4m + 1.
        self.tail_of_norm = (self.tails[-2] * dimension).sqrt()
        self.tail_of_square = self.tails[-2].sqrt() * (dimension + 2)

    def mean(self, enclosures: Interval) -> Interval:
        """The mean of a quantity that lies in each of these nested enclosures on its event.

        Overstating a tail only moves weight to a wider enclosure.
        """
        return _by_steps(enclosures, self.tails)

    def mean_within(self, enclosures: Interval, beyond: Interval) -> Interval:
        """The same with no enclosure for the whole space, given a bound on the integral past the events."""
        inside = _nested(enclosures)
        return self.mean(_and_last(inside, inside[-1] | 0.0)) + either_sign(beyond)


def _by_steps(terms: Interval, weights: Interval) -> Interval:
    """Σ terms[k]·(weights[k] − weights[k + 1])."""
    return (terms.T * (weights[:-1] - weights[1:])).sum(axis=-1).T


def _and_last(enclosures: Interval, last: Any) -> Interval:
    return concatenate([enclosures, broadcast_to(last, (1, *enclosures.shape[1:]))])


def _nested(enclosures: Interval) -> Interval:
    """What holds on an event also holds on the smaller ones before it."""
    rungs = list(enclosures)
    for index in reversed(range(len(rungs) - 1)):
        rungs[index] &= rungs[index + 1]
    return stack(rungs)


def _first_order_bias(ladder: _Ladder, slopes: Interval) -> Interval:
    """By the mean value theorem Δy = s·ξ, for s among the slopes of any event that holds ξ. And E g·ξ = 0.

    So |bias| ≤ Σ E |sᵢ − gᵢ|·|ξᵢ|. Each rise in the bound on |sᵢ − gᵢ| is paid where an event is missed.
    Over a set of chance p the integral of |ξᵢ| is at most √(2/π) and, by Jensen, at most p·√(2·ln(2/p)).
    """
    distances, p = abs(slopes - slopes[0].midpoint).upper.sum(axis=-1), ladder.tails[:-1]
    weights = (p * (Interval(np.log(2 / p)) * 2).sqrt()).minimum(peak_density(p.precision) * 2)
    return either_sign(_by_steps(distances, _and_last(weights, 0.0)))  # the rises, summed by parts


def _second_order_bias(ladder: _Ladder, global_slopes: Interval, remainder: Remainder) -> Interval:
    """The linear part has mean 0. Past the events, Δy leaves it by at most ‖ξ‖ times the slopes' spread."""
    beyond = (global_slopes - global_slopes).square().sum(axis=-1).sqrt() * ladder.tail_of_norm
    leading_beyond = remainder.leading_size * ladder.tail_of_square
    rest = ladder.mean_within(remainder.beyond_leading, beyond + leading_beyond)
    return ladder.mean_within(remainder.whole, beyond) & (remainder.leading_mean + rest)


def _search_nearby(
    net: Network, box: Box, sigma: Interval, multiples: np.ndarray, search: Search
) -> tuple[Interval, Interval, Interval]:
    """For each event, enclosures of f, its Jacobian and formula (8) over a widened box that holds it.

    The boxes that carry most of the mass get a search, or only the widest of them if they hardly differ.
    The others get one pass.
    """
    precision = sigma.precision
    # The boxes are doubles found on Arb, so that they are the same at every precision.
    ends, spread = Interval(box.outer(), precision=64), Interval(-sigma.hi, sigma.hi, precision=64)
    slight = (spread * (8 * _SEARCHED[-1])).hi <= (ends.upper - ends.lower).lo
    searched = _SEARCHED[-1:] if slight.all() else _SEARCHED

    def widened(multiples: np.ndarray, rows: np.ndarray) -> Interval:
        boxes = ends + spread * multiples[:, None]
        boxes = Interval(boxes.lo, boxes.hi, precision=precision)
        return concatenate([joined(each[None], rows) for each in boxes])

    def proved(program: Program, rows: np.ndarray, goal: Goal, label: str) -> Interval:
        """(events, 1, outputs, ...), from the least searched box that holds each event."""
        roots = widened(searched, rows)
        outcome = search.maximize(Problem.two_sided(program, roots.lower, roots.upper), goal, label)
        found = proved_range(outcome).reshape(len(searched), 1, net.n_outputs, -1)
        return _and_last(found, Interval.entire())[np.searchsorted(searched, multiples)]

    def with_one_pass(found: Interval, program: Program, rows: np.ndarray) -> Interval:
        own = np.flatnonzero(~np.isin(multiples, searched))
        (passed,) = relax(program, widened(multiples[own], rows), every_value=False, doubt=USUAL_DOUBT)
        return found.replace(own, found[own] & passed.reshape(len(own), *found.shape[1:]))

    outputs, no_rows = derived.outputs(net, precision), np.empty((1, 0))
    gradient, each_output = derived.gradient(net, precision), np.eye(net.n_outputs)
    values = with_one_pass(proved(outputs, no_rows, TwoSided(), "outputs under noise"), outputs, no_rows)
    jacobian = proved(gradient, each_output, TwoSided(), "derivatives under noise")
    formula = proved(_formula_8(gradient, sigma, beside=False), each_output, Magnitude(), "variance")
    both = concatenate([jacobian, formula], axis=-1)
    both = with_one_pass(both, _formula_8(gradient, sigma, beside=True), each_output)
    return values[..., 0], both[..., :-1], both[..., -1]


def _formula_8(gradient: Program, sigma: Interval, *, beside: bool) -> Program:
    """(x, w) ↦ Σ (σᵢ·(w·J)ᵢ)². The largest terms may lie at different x, so this beats bounding each.

    With `beside`, w·J comes first, so that one relaxation of the network serves both.
    """
    builder, size = Builder(gradient.sizes[0], gradient.precision), len(sigma)
    slopes = builder.inline(gradient, 0)[-1]
    terms = builder.scaled(slopes, sigma)
    total = builder.total(builder.add(Product(), terms, terms), copies=1)
    if not beside:
        return builder.finish(total)
    places = Interval(np.eye(size + 1), precision=gradient.precision)
    first = builder.add(AffineMap(Matrix(places[:, :size])), slopes)
    return builder.finish(builder.add(Sum(), first, builder.add(AffineMap(Matrix(places[:, size:])), total)))
