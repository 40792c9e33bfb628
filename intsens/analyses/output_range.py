"""What values do the outputs take over a box?"""

from dataclasses import replace
from typing import Unpack

import numpy as np

from intsens.analyses.questions import checked_box, ends_of, range_result
from intsens.analyses.results import Range
from intsens.arithmetic import Box, Interval
from intsens.network import Network
from intsens.network.gradients import parameter_gradients
from intsens.propagation import derived
from intsens.propagation.relaxation import relax
from intsens.search import Problem, Search, SearchOptions, TwoSided


def output_range(
    net: Network, box: Box | Interval, *, precision: int = 53, **options: Unpack[SearchOptions]
) -> Range:
    """The range of each output over the box, which may be unbounded, and over any uncertain weights."""
    box, search = checked_box(net, box), Search.of(**options)
    problem = Problem.two_sided(derived.outputs(net, precision), *ends_of(box, precision))
    outcome = search.maximize(problem, TwoSided(), "output range")
    if net.is_uncertain:
        extremes = _at_extreme_weights(net, outcome.points[outcome.witness[0]])
        outcome = replace(outcome, attained=outcome.attained.maximum(extremes))
    return range_result(search, outcome, net(box.outer(precision)))


def _at_extreme_weights(net: Network, witness: Interval) -> Interval:
    """Each objective at its witness, with every uncertain weight at the end that its gradient favours."""
    values = []
    for number, x in enumerate(witness):
        row = np.eye(net.n_outputs)[[number // 2]] * (1.0 if number % 2 else -1.0)
        with np.errstate(all="ignore"):
            gradients = parameter_gradients(net, net.sweep(x.mid[None]), row[None])
            # An interval narrower than the gap between doubles stands for one number, so it stays whole.
            ends = {
                name: np.where(
                    np.nextafter(v.lo, np.inf) < v.hi, np.where(gradients[name] > 0, v.upper, v.lower), v
                )
                for name, v in ((tensor.name, tensor.values) for tensor in net.parameters)
                if isinstance(v, Interval) and name in gradients
            }
        values.append((net.with_parameters(ends)(x) * row[0]).sum())
    return np.stack(values)  # type: ignore[return-value]


def linear_bounds(net: Network, boxes: Box | Interval) -> Interval:
    """Enclosures of the outputs over boxes (..., n_inputs), from one pass of linear relaxation."""
    x = Interval(net.checked_input(boxes))
    (outputs,) = relax(derived.outputs(net, x.precision), x, every_value=False)
    return outputs


def layer_bounds(net: Network, boxes: Box | Interval) -> dict[str, Interval]:
    """Like `linear_bounds`, for every node, by name. An unnamed or repeated one gets its number."""
    x = Interval(net.checked_input(boxes))
    if not net.nodes:
        return {}
    names, counts = np.unique([node.name for node in net.nodes], return_counts=True)
    unclear = {"", *names[counts > 1]}
    keys = [f"{node.name}#{k}" if node.name in unclear else node.name for k, node in enumerate(net.nodes)]
    return dict(zip(keys, relax(derived.every_node(net, x.precision), x, every_value=True), strict=True))
