"""Floats propose smaller networks, from samples of the box. Nothing here is a bound: only a proof decides."""

from functools import cache, reduce
from operator import add
from typing import NamedTuple

import numpy as np

from intsens.arithmetic import Box
from intsens.network import Network, Sum
from intsens.network.units import HiddenLayer, dense_floats, with_units
from intsens.propagation import derived
from intsens.propagation.relaxation import relax
from intsens.search.witness import finite_part, sampled

_MOST_ADJOINTS = 2**22
_UNITS_FOR_EACH_STEP = 64  # a wider layer loses several units in each step of its ranking
_UNSEEN = 2.0**-12  # the share of its proved width by which a unit that seems constant is taken to vary


class Plan(NamedTuple):
    """For each hidden layer: which units stay, and its reader's `dense_floats` at full size."""

    kept: list[np.ndarray]
    readers: list[np.ndarray]

    def packed(self) -> np.ndarray:
        return np.concatenate([np.empty(0), *self.kept, *map(np.ravel, self.readers)])

    def unpacked(self, numbers: np.ndarray) -> Plan:
        """A plan of this one's shape, from any array."""
        sizes = [part.size for part in (*self.kept, *self.readers)]
        parts = np.split(np.resize(numbers, sum(sizes)), np.cumsum(sizes))
        readers = zip(parts[len(self.kept) :], self.readers, strict=False)
        return Plan(
            [part != 0 for part in parts[: len(self.kept)]], [new.reshape(old.shape) for new, old in readers]
        )

    def network(self, net: Network, layers: list[HiddenLayer]) -> Network:
        return with_units(net, layers, self.kept, self.readers)


def unchanged(net: Network, layers: list[HiddenLayer]) -> Plan:
    readers = [dense_floats(net.nodes[layer.reader].op) for layer in layers]
    return Plan([np.ones(reader.shape[1] - 1, dtype=bool) for reader in readers], readers)


def probes(net: Network, layers: list[HiddenLayer], box: Box) -> np.ndarray:
    """Random points, and the corners where each unit's input is greatest and least to first order.

    With many inputs, random points alone stay far from those extremes.
    """
    low, high = finite_part(box.outer().lo, box.outer().hi)
    count = int(np.clip(2**22 // sum(net.sizes), 64, 4096))
    middle, rises = 0.5 * low + 0.5 * high, np.empty((0, len(box)), dtype=bool)
    with np.errstate(all="ignore"):
        before, after = net.sweep(middle), net.sweep(middle + np.diag(high - low) * 2.0**-10)
    for layer in layers:
        rises = np.r_[rises, (after[layer.first + 1] > before[layer.first + 1]).T]
    rises = np.unique(rises, axis=0)[: count // 2]
    return np.r_[sampled(low, high, count), np.where(rises, high, low), np.where(rises, low, high)]


def proved_widths(net: Network, layers: list[HiddenLayer], box: Box) -> list[np.ndarray]:
    """How much one pass lets each unit vary, which is what a proof will take it to do."""
    bounds = relax(derived.every_node(net, 53), box.outer(), every_value=True)
    return [bounds[net.nodes[layer.reader].sources[0] - 1].width for layer in layers]


class Samples:
    """The network at points of the box. `scales` holds the error allowed to each output."""

    @np.errstate(all="ignore")
    def __init__(
        self,
        net: Network,
        layers: list[HiddenLayer],
        x: np.ndarray,
        scales: np.ndarray,
        widths: list[np.ndarray],
    ) -> None:
        self.net, self.layers, self.values, self.original = net, layers, net.sweep(x), unchanged(net, layers)
        # A float32 network stays one, so that `save` keeps its type and stores each new weight exactly.
        single = all(np.array_equal(p.values.astype(np.float32), p.values) for p in net.parameters)
        self.dtype = np.float32 if single else np.float64
        few = [value[: max(8, _MOST_ADJOINTS // (net.n_outputs * sum(net.sizes)))] for value in self.values]
        weights = np.diag((scales.max() + 2.0**-500) / (scales + scales.max() * 2.0**-40 + 2.0**-500))
        adjoints = net.adjoints(few, np.broadcast_to(weights, (len(few[0]), *weights.shape)))
        self.effects, self.covariances = [], []
        for layer, width in zip(layers, widths, strict=True):
            adjoint = adjoints[layer.reader + 1]
            rows = np.zeros((1, net.sizes[layer.reader + 1])) if adjoint is None else np.concatenate(adjoint)
            self.effects.append(np.nan_to_num(rows.T @ rows))
            covariance = _covariance(self._units(layer, self.values))
            # Of the units that seem constant, those that are provably so should go first.
            unseen = np.minimum(width * _UNSEEN, 1e100) * (covariance.diagonal() == 0)
            self.covariances.append(covariance + np.diag(unseen**2))
        self.removable = sum(len(kept) - 1 for kept in self.original.kept)
        self.ranking, self.without = cache(self._ranking), cache(self._without)

    def _units(self, layer: HiddenLayer, values: list[np.ndarray]) -> np.ndarray:
        return values[self.net.nodes[layer.reader].sources[0]]

    def _ranking(self, ridge: float) -> list[tuple[int, int]]:
        """(layer, unit), the least missed first. Each layer's last unit is left out."""
        ranked = []
        for number, each in enumerate(
            zip(self.covariances, self.effects, self.original.readers, strict=True)
        ):
            units, costs = _eliminate(*each, ridge)
            ranked += [
                (cost, number, unit) for cost, unit in zip(np.maximum.accumulate(costs), units, strict=True)
            ]
        return [(number, unit) for _, number, unit in sorted(ranked, key=lambda entry: entry[0])]

    @np.errstate(all="ignore")
    def _without(self, count: int, ridge: float) -> tuple[Plan, np.ndarray]:
        """A plan that removes these units, and each output's largest error on the samples.

        In turn, each reader is refitted to its original results, which also makes up for earlier layers.
        """
        plan = Plan([mask.copy() for mask in self.original.kept], list(self.original.readers))
        for number, unit in self.ranking(ridge)[:count]:
            plan.kept[number][unit] = False
        numbers, values = {layer.reader: n for n, layer in enumerate(self.layers)}, self.values[:1]
        for index, node in enumerate(self.net.nodes):
            x = reduce(add, (values[source] for source in node.sources))
            if (n := numbers.get(index)) is None:
                values.append(x if isinstance(node.op, Sum) else node.op(x))
                continue
            x, old = x * plan.kept[n], plan.readers[n]
            missing = (self._units(self.layers[n], self.values) - x) @ old[:, :-1].T
            step = _fit(x, plan.kept[n], missing, ridge, is_last=n == len(self.layers) - 1)
            plan.readers[n] = np.nan_to_num((old + step).astype(self.dtype)).astype(np.float64)
            step = plan.readers[n] - old
            values.append(self.values[index + 1] + (x @ step[:, :-1].T + step[:, -1] - missing))
        return plan, np.abs(values[-1] - self.values[-1]).max(axis=0)


def _centred(x: np.ndarray) -> np.ndarray:
    """A column that is constant becomes exactly zero."""
    x = x - x[0]
    return x - x.mean(axis=0)


def _covariance(x: np.ndarray) -> np.ndarray:
    centred = _centred(x)
    return np.nan_to_num(centred.T @ centred / len(x), posinf=0.0, neginf=0.0)


def _damped(covariance: np.ndarray, ridge: float) -> tuple[np.ndarray, float]:
    damping = ridge * (covariance.diagonal().mean() + 2.0**-400)
    return covariance + damping * np.eye(len(covariance)), damping


def _fit(x: np.ndarray, kept: np.ndarray, missing: np.ndarray, ridge: float, *, is_last: bool) -> np.ndarray:
    """The change in weights and bias that best supplies `missing` from the kept units, under the ridge."""
    step, missing = np.zeros((missing.shape[1], len(kept))), np.nan_to_num(missing)
    if ridge < np.inf and missing.any():
        moments = np.nan_to_num(_centred(x[:, kept]).T @ _centred(missing) / len(x))
        step[:, kept] = np.linalg.solve(_damped(_covariance(x[:, kept]), ridge)[0], moments).T
    left = missing - x @ step.T
    middle = (left.min(axis=0) + left.max(axis=0)) / 2 if is_last else left[0] + (left - left[0]).mean(axis=0)
    return np.c_[step, middle]


def _eliminate(
    covariance: np.ndarray, effect: np.ndarray, reader: np.ndarray, ridge: float
) -> tuple[list[int], list[float]]:
    """Units in the order of backward elimination, with the mean square error that each adds to the outputs.

    With P the inverse of the damped covariance, column j of P over Pⱼⱼ gives what the others miss of unit j.
    """
    weights = reader[:, :-1]
    costs = covariance.diagonal() * np.sum(weights * (effect @ weights), axis=0)
    costs = np.where(weights.any(axis=0), costs, -1.0)  # a unit that nothing reads goes first
    order = np.argsort(costs, kind="stable")
    free = len(order) if ridge == np.inf else np.count_nonzero(costs <= 0)
    units, spent, live = order[:free].tolist(), costs[order[:free]].tolist(), order[free:]
    if len(live):
        damped, damping = _damped(covariance[np.ix_(live, live)], ridge)
        inverse, weights = np.linalg.inv(damped), weights[:, live]
        weighed = effect @ weights
    while len(live):
        pivots = inverse.diagonal()
        residuals = np.maximum(pivots - damping * np.square(inverse).sum(axis=0), 0.0) / np.square(pivots)
        costs = np.nan_to_num(residuals * np.sum(weights * weighed, axis=0))
        going, left = np.split(np.argsort(costs, kind="stable"), [len(live) // _UNITS_FOR_EACH_STEP + 1])
        units += live[going].tolist()
        spent += costs[going].tolist()
        rows = np.linalg.solve(inverse[np.ix_(going, going)], inverse[np.ix_(going, left)])
        weights, weighed, inverse = (
            m[:, left] - m[:, going] @ rows for m in (weights, weighed, inverse[left])
        )
        live = live[left]
    return units[:-1], spent[:-1]
