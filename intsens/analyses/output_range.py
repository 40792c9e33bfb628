"""What values do the outputs take over a box?"""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from intsens.analyses.questions import checked_box, ends_of, range_result
from intsens.analyses.results import Range
from intsens.arithmetic import Box, Interval
from intsens.network import Network, Parameter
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
    values, extremes = [], {p.name: _extremes(p) for p in net.parameters if isinstance(p.values, Interval)}
    for number, x in enumerate(witness):
        row = np.eye(net.n_outputs)[[number // 2]] * (1.0 if number % 2 else -1.0)
        with np.errstate(all="ignore"):
            gradients = parameter_gradients(net, net.sweep(x.mid[None]), row[None])
        ends = {name: np.where(g > 0, *extremes[name]) for name, g in gradients.items() if name in extremes}
        values.append((net.with_parameters(ends)(x) * row[0]).sum())
    return np.stack(values)  # type: ignore[return-value]


@np.errstate(over="ignore")
def _extremes(tensor: Parameter) -> list[Any]:
    """Enclosures of each weight's greatest and least value."""
    # An interval narrower than the gap between doubles stands for one number, so it stays whole.
    wide, ends = np.nextafter(tensor.values.lo, np.inf) < tensor.values.hi, tensor.ends()
    return [np.where(wide, end, tensor.values) for end in (ends.hi, ends.lo)]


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
