"""What do independent Gaussian errors do to the outputs? Bounds on what formula (8) estimates."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from intsens.analyses.questions import checked_box, joined, proved_range
from intsens.analyses.results import table
from intsens.arithmetic import Box, Interval, Matrix
from intsens.arithmetic.arb.gaussian import tail_mass
from intsens.arithmetic.linear import AffineMap
from intsens.errors import InputError
from intsens.network import Network
from intsens.propagation import derived
from intsens.propagation.elementwise import Product
from intsens.propagation.noise import Expansion, activations, expand
from intsens.propagation.pieces import pieces
from intsens.propagation.program import Builder, Program
from intsens.propagation.relaxation import MAX_VARIABLES
from intsens.search import Magnitude, Problem, Search, SearchOptions, TwoSided

# Past the last multiple lies a mass below 10⁻²⁷⁰, which silences even a huge global slope.
_MULTIPLES = np.array([0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 8, 12, 20, 36])
_SEARCHED = np.array([2.0, 3.0, 4.0, 6.0])
_MOST_PIECES = 256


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
    Σ σᵢ² E (∂ᵢf)² (Poincaré). With few inputs, two searches bound the derivatives on the widened box.
    """
    box, search = checked_box(net, box), Search.of(**options)
    sigma = _checked_sigma(net, sigma, precision)
    if not (noisy := int(np.count_nonzero(sigma.hi))):
        return VarianceBound(*[Interval(np.zeros(net.n_outputs), precision=precision)] * 3)
    program = derived.outputs(net, precision)
    ladder = _Ladder(noisy, noisy + sum(program.sizes[value] for value in activations(program)), precision)
    local = expand(
        program, pieces(box, _piece_count(net, program, search), precision), sigma, ladder.multiples
    )
    anywhere = Interval.entire(net.n_inputs, precision=precision)
    jacobian, ceiling = local.jacobian, Interval.entire(precision=precision)
    if np.count_nonzero((sigma.hi > 0) | np.not_equal(box.lower, box.upper)) <= MAX_VARIABLES:
        searched, ceiling = _search_derivatives(net, box, sigma, ladder.multiples, search)
        jacobian &= searched
    slopes = _nested(_and_last(jacobian, net.jacobian(anywhere))) * sigma

    squares = slopes.square().sum(axis=-1)
    poincare = ladder.mean(_nested(_and_last(squares[:-1] & ceiling, squares[-1])))
    cacoullos = ladder.mean(slopes).square().sum(axis=-1)
    reach = net(anywhere)
    variance = Interval(cacoullos, np.minimum(poincare, ((reach - reach) * 0.5).square().upper))
    change = reach - local.outputs
    bias = _first_order_bias(ladder, slopes) & _second_order_bias(ladder, slopes, local) & change
    mean_square = (variance + bias.square()) & (change.square() | 0.0)
    return VarianceBound(*(each.min(axis=0) | each.max(axis=0) for each in (variance, bias, mean_square)))


def _checked_sigma(net: Network, sigma: Any, precision: int) -> Interval:
    given = Interval(sigma, precision=precision)
    if given.shape not in ((), (net.n_inputs,)):
        raise InputError(f"give one sigma, or one for each of the {net.n_inputs} inputs")
    if np.any(given.is_empty | ~given.is_bounded | (given.lo < 0)):
        raise InputError("sigma must be finite, and can't be negative")
    return np.broadcast_to(given, (net.n_inputs,))


def _piece_count(net: Network, program: Program, search: Search) -> int:
    work = (program.products + 100 * sum(program.sizes)) * (net.n_inputs + len(_MULTIPLES) * net.n_outputs)
    chosen = search.choose(lambda: np.array([min(2**27 // work, search.max_boxes or _MOST_PIECES)]))
    return int(np.clip(np.nan_to_num(np.resize(chosen, 1)[0]), 1, _MOST_PIECES))


class _Ladder:
    """The events of `noise`, and last the whole space. `tails[k]` bounds the chance of missing event k − 1."""

    def __init__(self, dimension: int, directions: int, precision: int) -> None:
        masses = np.array([tail_mass(float(multiple), dimension, directions) for multiple in _MULTIPLES])
        self.dimension, self.multiples = dimension, _MULTIPLES[masses < 1]
        self.tails = Interval(np.minimum.accumulate(np.r_[1.0, masses[masses < 1], 0.0]), precision=precision)

    def mean(self, enclosures: Interval) -> Interval:
        """The mean of a quantity that lies in each of these nested enclosures on its event.

        Overstating a tail only moves weight to a wider enclosure.
        """
        return (np.moveaxis(enclosures, 0, -1) * -np.diff(self.tails)).sum(axis=-1)


def _and_last(enclosures: Interval, last: Any) -> Interval:
    last = Interval(last, precision=enclosures.precision)
    return np.concatenate([enclosures, np.broadcast_to(last, (1, *enclosures.shape[1:]))])


def _nested(enclosures: Interval) -> Interval:
    """What holds on an event also holds on the smaller ones before it."""
    rungs = list(enclosures)
    for index in reversed(range(len(rungs) - 1)):
        rungs[index] &= rungs[index + 1]
    return np.stack(rungs)


def _first_order_bias(ladder: _Ladder, slopes: Interval) -> Interval:
    """By the mean value theorem Δy = s·ξ, for s among the slopes of any event that holds ξ. And E g·ξ = 0.

    So |bias| ≤ Σ E |sᵢ − gᵢ|·|ξᵢ|. Each rise in the bound on |sᵢ − gᵢ| is paid where an event is missed,
    and over a set of chance p the integral of |ξᵢ| is at most √(2/π), and at most √p.
    """
    distances = abs(slopes - slopes[0].midpoint).upper.sum(axis=-1)
    pi = np.arctan(Interval(1, precision=slopes.precision)) * 4
    weights = np.minimum(ladder.tails, 2 / pi).sqrt()
    size = (np.moveaxis(distances, 0, -1) * -np.diff(weights)).sum(axis=-1)  # the rises, summed by parts
    return size | -size


def _second_order_bias(ladder: _Ladder, slopes: Interval, local: Expansion) -> Interval:
    """The mean of what lies beyond the linear term, and the same with the quadratic term's exact mean set apart.

    Past the last event, of chance p, Cauchy–Schwarz bounds the rest: E ‖ξ‖² = m and E ‖ξ‖⁴ = m(m + 2).
    """
    m, tail = ladder.dimension, ladder.tails[-2]
    linear = ((slopes[-1] - slopes[-1]).square().sum(axis=-1) * tail * m).sqrt()
    quadratic = linear + local.quadratic_size * (tail * (m * (m + 2))).sqrt()

    def mean(rest: Interval, beyond: Interval) -> Interval:
        inside = _nested(rest)
        return ladder.mean(_and_last(inside, inside[-1] | 0.0)) + (beyond | -beyond)

    return mean(local.beyond_linear, linear) & (
        local.quadratic_mean + mean(local.beyond_quadratic, quadratic)
    )


def _search_derivatives(
    net: Network, box: Box, sigma: Interval, multiples: np.ndarray, search: Search
) -> tuple[Interval, Interval]:
    """For each event, enclosures of the Jacobian and of formula (8) over a widened box that holds it."""
    precision, outputs = sigma.precision, net.n_outputs
    # The roots are doubles found on Arb, so that they are the same at every precision.
    ends, spread = Interval(box.outer(), precision=64), Interval(0.0, sigma.hi, precision=64)
    slight = (spread * (8 * _SEARCHED[-1])).hi <= (ends.upper - ends.lower).lo
    searched = _SEARCHED[-1:] if slight.all() else _SEARCHED
    roots = [ends + (spread | -spread) * multiple for multiple in searched]
    roots = np.concatenate([joined(Interval(root.lo, root.hi)[None], np.eye(outputs)) for root in roots])
    roots = Interval(roots, precision=precision)
    gradient = derived.gradient(net, precision)
    rung = np.searchsorted(searched, multiples)

    def bounds(program: Program, goal: Any, label: str) -> Interval:
        outcome = search.maximize(Problem.two_sided(program, roots.lower, roots.upper), goal, label)
        proved = proved_range(outcome).reshape(len(searched), 1, outputs, -1)
        return _and_last(proved, Interval.entire())[rung]

    jacobian = bounds(gradient, TwoSided(), "derivatives under noise")
    return jacobian, bounds(_formula_8(gradient, sigma), Magnitude(), "variance")[..., 0]


def _formula_8(gradient: Program, sigma: Interval) -> Program:
    """(x, w) ↦ Σ (σᵢ·(w·J)ᵢ)². The largest terms may lie at different x, so this beats bounding each."""
    builder = Builder(gradient.sizes[0], gradient.precision)
    terms = builder.scaled(builder.inline(gradient, 0)[-1], sigma)
    ones = Matrix(Interval(np.ones((1, len(sigma))), precision=gradient.precision))
    return builder.finish(builder.add(AffineMap(ones), builder.add(Product(), terms, terms)))
