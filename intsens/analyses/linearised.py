"""What do small input errors do to first order? Formulas (6) to (8) of Tao et al.

These are estimates, not bounds on the true error. Each result encloses the formula's value: at a point x
of shape (..., n_inputs), or at every point of an Interval or a Box. At a kink it holds both slopes.
"""

from typing import Any

import numpy as np

from intsens.arithmetic import Box, Interval
from intsens.arithmetic.endpoints import MAX_PRECISION
from intsens.errors import InputError
from intsens.formats.tables.tolerance import tolerances
from intsens.network import Network
from intsens.propagation.arrays import enclosed

_CHEAP_PRODUCTS = 2**19  # a Jacobian that takes no more may be found again on Arb


def linear_change(net: Network, x: Any, error: Any, *, precision: int = 53) -> Interval:
    """Δy = Σ ∂y/∂xᵢ·Δxᵢ, formula (6), for signed errors Δx. Of shape (..., outputs)."""
    x, jacobian = _linearised(net, x, precision)
    return _weighted(jacobian, _for_each_input(error, x, "errors"))


def linear_error(
    net: Network, x: Any, tolerance: Any, *, box: Box | None = None, precision: int = 53
) -> Interval:
    """Δ = Σ |∂y/∂xᵢ|·Δᵢ, formula (7), of shape (..., outputs).

    Δᵢ is the largest error that the tolerance allows at the true value xᵢ. A tolerance in %FS takes its
    full scale from `box`, or from x if that is a Box.
    """
    allowed = tolerances(tolerance, x if box is None and isinstance(x, Box) else box, net.n_inputs)
    x, jacobian = _linearised(net, x, precision)
    # The error away from zero is the larger: |e| = absolute + relative·(|x| + |e|).
    fixed = _for_each_input([each.absolute / (1 - each.relative) for each in allowed], x, "tolerances")
    growth = Interval([each.relative / (1 - each.relative) for each in allowed], precision=precision)
    return _weighted(abs(jacobian), fixed + growth * abs(x))


def linear_variance(net: Network, x: Any, sigma: Any, *, precision: int = 53) -> Interval:
    """V[y] = Σ (∂y/∂xᵢ)²·σᵢ², formula (8), of shape (..., outputs)."""
    x, jacobian = _linearised(net, x, precision)
    deviations = _for_each_input(sigma, x, "sigmas")
    if np.any(deviations.lo < 0):
        raise InputError("sigma can't be negative")
    return _weighted(jacobian.square(), deviations.square())


@np.errstate(invalid="ignore")  # past 1,075 bits, a power of two below is 0, and it may meet ∞
def _linearised(net: Network, given: Any, precision: int) -> tuple[Interval, Interval]:
    """Enclosures of x and of the Jacobian there.

    Every layer magnifies the rounding errors before it. Where that costs half the bits at a point, and it
    is cheap, the Jacobian is found again with more bits, for as long as they help.
    """
    x = net.checked_input(enclosed(given, precision))
    jacobian, half = net.jacobian(x), 2.0 ** -(precision // 2)
    cheap = net.n_parameters * (net.n_outputs + 1) * (x.size // net.n_inputs) <= _CHEAP_PRODUCTS
    if not (cheap and np.all(x.width <= 2.0 ** (2 - precision) * x.mag)):
        return x, jacobian
    widths, entries = np.inf, (-2, -1)
    for factor in (2, 4, 8):
        before, widths = widths, jacobian.width.max(entries)
        if not np.any((widths > half * jacobian.mag.max(entries)) & (widths < 0.999 * before)):
            break
        finer = net.jacobian(enclosed(given, min(factor * precision, MAX_PRECISION)))
        jacobian &= Interval(finer, precision=precision)
    return x, jacobian


def _for_each_input(given: Any, x: Interval, what: str) -> Interval:
    """One number for all inputs or one for each, perhaps with leading axes that broadcast with those of x."""
    values = Interval(given, precision=x.precision)
    pairs = zip(values.shape[-2::-1], x.shape[-2::-1], strict=False)
    broadcasts = all(1 in pair or pair[0] == pair[1] for pair in pairs)
    if values.shape[-1:] not in ((), x.shape[-1:]) or not broadcasts:
        raise InputError(f"the points have the shape {x.shape}, but the {what} {values.shape}")
    if np.any(values.is_empty):
        raise InputError(f"one of the {what} is the empty interval")
    return values if values.ndim else values.reshape(1)


def _weighted(terms: Interval, weights: Interval) -> Interval:
    return (terms * weights[..., None, :]).sum(axis=-1)
