"""How steep can the network be anywhere? Formula (13) of Tao et al., for any graph."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from intsens.arithmetic import Interval
from intsens.arithmetic.twin import Twin, TwinMatrix
from intsens.network import Affine, Network


class DerivativeSums(NamedTuple):
    """D⁺ and D⁻, each a thin Interval (outputs, inputs), with −D⁻/4 ≤ ∂y/∂x ≤ D⁺/4 everywhere."""

    positive: Interval
    negative: Interval


def derivative_bound(net: Network, *, precision: int = 53) -> Interval:
    """The value of (13), enclosed from both sides, of shape (outputs, inputs). `.hi` bounds |∂y/∂x|."""
    return global_jacobian(net, precision=precision).mag


def derivative_sums(net: Network, *, precision: int = 53) -> DerivativeSums:
    """(13a) and (13b). Beyond the paper's network, four times the reach of `global_jacobian` each way."""
    jacobian = global_jacobian(net, precision=precision)
    return DerivativeSums((jacobian.hi * 4).maximum(0), (jacobian.lo * -4).maximum(0))


def global_jacobian(net: Network, *, precision: int = 53) -> Twin:
    """The chain rule from the outputs back, in exact interval arithmetic, with every slope over its range.

    On one hidden layer of sigmoids this is Σₖ Wₖ·[0, ¼]·wₖᵢ = [−D⁻/4, D⁺/4].
    """
    return net.chain_rule(
        Twin.point(np.eye(net.n_outputs), precision),
        lambda op, _: Twin.of(Interval(*op.slopes, precision=precision)),
        lambda op, rows: _exact_matrix(op, precision).T.apply(rows),
    )[0]


def _exact_matrix(op: Affine, precision: int) -> TwinMatrix:
    uncertain = {role: each for role, each in op.parameters.items() if isinstance(each.values, Interval)}
    if not uncertain:
        return TwinMatrix.of(op.enclose(precision)[0])

    def at(end: str) -> Any:
        ends: Any = {role: replace(old, values=getattr(old.ends(), end)) for role, old in uncertain.items()}
        return replace(op, **ends).enclose(precision)[0]

    # An entry is monotone in one element of one tensor, so its ends come from that tensor's ends.
    first, second = at("lo"), at("hi")
    return TwinMatrix(Twin(first.values.minimum(second.values), first.values.maximum(second.values)), first)
