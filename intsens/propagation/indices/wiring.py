"""A network whose weights are variables: every product in it, and which variable each one uses."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from intsens.arithmetic import Interval, Matrix
from intsens.arithmetic.twin import Twin, TwinMatrix
from intsens.errors import UnsupportedError
from intsens.network import Activation, Affine, Divide, Linear, Network, Parameter, Sum
from intsens.propagation.arrays import concatenate, runs, where


def adder(labels: np.ndarray, count: int) -> Matrix:
    """The matrix that adds up the elements of a vector by their labels."""
    size = len(labels)
    return Matrix.sparse(Interval(np.ones(size)), labels, np.arange(size), (count, size))


def with_constant(x: Interval, constant: float = 1.0) -> Interval:
    """Vectors with one more element, which is what a bias multiplies."""
    return concatenate([x, np.full((*x.shape[:-1], 1), constant)], axis=-1)


def signed_parts(w: Twin) -> list[Interval]:
    """a⁺, a⁻, b⁺ and b⁻ for w = [a, b], where v⁺ = max(v, 0) and v⁻ = max(−v, 0)."""
    return [part.maximum(0.0) for part in (w.lo, -w.lo, w.hi, -w.hi)]


@dataclass(frozen=True, eq=False)
class Layer:
    """Entry e adds variable `slots[e]` times input `columns[e]` to output `rows[e]`.

    The last column stands for the constant 1. A dense layer has every entry, row by row.
    """

    shape: tuple[int, int]
    rows: np.ndarray
    columns: np.ndarray
    slots: np.ndarray
    dense: bool
    weights: Twin  # each entry's variable
    varies: np.ndarray  # and whether that is more than one number

    def matrix(self, entries: Interval) -> Matrix:
        if self.dense:
            return Matrix(entries.reshape(self.shape))
        return Matrix.sparse(entries, self.rows, self.columns, self.shape)

    @cached_property
    def whole(self) -> Matrix:
        return self.matrix(self.weights.outer)

    @cached_property
    def twin(self) -> TwinMatrix:
        if not self.varies.any():
            return TwinMatrix.of(self.whole)
        if self.dense:
            return TwinMatrix(self.weights.map(lambda end: end.reshape(self.shape)))
        return TwinMatrix(self.weights, self.whole)

    @cached_property
    def signed_parts(self) -> list[Matrix]:
        return [self.matrix(part) for part in signed_parts(self.weights)]

    @cached_property
    def is_bias(self) -> np.ndarray:
        return self.columns == self.shape[1] - 1

    @cached_property
    def shares(self) -> bool:
        """Whether a variable has more than one entry."""
        return bool(np.bincount(self.slots[self.varies]).max(initial=0) > 1)

    # These take a batch of rows, each with entries of its own.

    def entries(self, variables: Interval, constants: Any) -> Interval:
        found = variables.map_ends(np.take, self.slots, axis=1, mode="clip")
        return found if self.varies.all() else where(self.varies, found, constants)

    def _terms(self, entries: Interval, x: Interval, transposed: bool) -> Interval:
        if not self.dense:
            return entries * x[:, self.rows if transposed else self.columns]
        return entries.reshape(-1, *self.shape) * (x[:, :, None] if transposed else x[:, None])

    def times(self, entries: Interval | None, x: Interval, *, transposed: bool = False) -> Interval:
        """The matrix, or its transpose, times x. None stands for the whole range of every entry."""
        if entries is None:
            return (self.whole.T if transposed else self.whole).apply(x)
        terms = self._terms(entries, x, transposed)
        return terms.sum(2 - transposed) if self.dense else self._adders[transposed].apply(terms)

    def largest_term(self, entries: Interval, x: Interval, *, transposed: bool = False) -> Interval:
        """± the largest magnitude of a term in each sum of `times`."""
        sizes = self._terms(entries, x, transposed).mag
        if self.dense:
            largest = sizes.max(2 - transposed)
        else:
            largest = np.zeros((len(sizes), self.shape[transposed]))
            for row, own in zip(largest, sizes, strict=True):
                np.maximum.at(row, self.columns if transposed else self.rows, own)
        return Interval(-largest, largest, precision=x.precision)

    def outer_product(self, y: Interval, x: Interval) -> Interval:
        """For each entry, its row's y times its column's x."""
        if self.dense:
            return (y[:, :, None] * x[:, None]).reshape(len(y), -1)
        return y[:, self.rows] * x[:, self.columns]

    @cached_property
    def _adders(self) -> tuple[Matrix, Matrix]:
        return adder(self.rows, self.shape[0]), adder(self.columns, self.shape[1])

    @cached_property
    def _by_slot(self) -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(self.slots, kind="stable")
        return order, self.slots[order]

    def entries_of(self, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Positions in `slots`, and beside each an entry that uses that variable."""
        order, ordered = self._by_slot
        owner, places = runs(np.searchsorted(ordered, slots), np.searchsorted(ordered, slots, side="right"))
        return owner, order[places]


class Step(NamedTuple):
    op: Layer | Activation | Sum
    sources: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Wiring:
    """Step k computes value k + 1. The variables range over `box`; slots past them hold constants."""

    steps: tuple[Step, ...]
    sizes: tuple[int, ...]
    box: Twin
    varies: np.ndarray  # for each variable

    @classmethod
    def of_parameters(cls, net: Network, box: Twin, varies: np.ndarray) -> Self:
        """The variables are the parameters, in order."""
        table = _Table(box, varies, net.parameters)
        steps = (Step(table.wire(node.op), node.sources) for node in net.nodes)
        return cls(tuple(steps), net.sizes, box, varies)

    @classmethod
    def of_inputs(cls, net: Network, box: Twin, varies: np.ndarray) -> Self:
        """The variables are the inputs, as the biases of a new first layer whose one input is unused."""
        table, places = _Table(box, varies, ()), np.arange(net.n_inputs)
        first = Layer((net.n_inputs, 2), places, np.ones_like(places), places, False, box, varies)
        rest = (Step(table.wire(node.op), tuple(s + 1 for s in node.sources)) for node in net.nodes)
        return cls((Step(first, (0,)), *rest), (1, *net.sizes), box, varies)

    @cached_property
    def layers(self) -> dict[int, Layer]:
        """The layers in which something varies, by the value that each computes."""
        ops = enumerate((step.op for step in self.steps), start=1)
        return {value: op for value, op in ops if isinstance(op, Layer) and op.varies.any()}

    @cached_property
    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """For each variable: the one layer that uses it, and the one entry there.

        The layer is 0 for a variable that can change nothing. Either is −1 where there are several.
        """
        home, entry = np.zeros(len(self.varies), dtype=int), np.full(len(self.varies), -1)
        for value, layer in self.layers.items():
            entries = np.flatnonzero(layer.varies)
            slots = layer.slots[entries]
            home[slots] = np.where(home[slots] == 0, value, -1)
            entry[slots] = np.where(np.bincount(slots)[slots] == 1, entries, -1)
        return home, np.where(home > 0, entry, -1)

    @cached_property
    def reads_once(self) -> bool:
        """Whether no variable has two paths to one output. Then a plain sweep gives true ranges (Moore)."""
        paths = {len(self.steps): np.eye(self.sizes[-1])}
        uses = np.zeros((self.sizes[-1], len(self.varies)))
        for value in range(len(self.steps), min(self.layers, default=len(self.steps) + 1) - 1, -1):
            if (count := paths.pop(value, None)) is None:
                continue
            op, sources = self.steps[value - 1]
            if isinstance(op, Layer):
                for total, own in zip(uses, count, strict=True):
                    total += np.bincount(op.slots[op.varies], own[op.rows[op.varies]], len(total))
                if uses.max() > 1:
                    return False
                nonzero = ~(op.weights.outer == 0)
                count = np.array([np.bincount(op.columns, c[op.rows] * nonzero, op.shape[1]) for c in count])
                count = np.minimum(count[:, :-1], 2)
            for source in sources:
                paths[source] = paths.get(source, 0) + count
        return True


class _Table:
    """Turns operators into layers."""

    def __init__(self, box: Twin, varies: np.ndarray, variables: tuple[Parameter, ...]) -> None:
        starts = np.cumsum([0, *(tensor.values.size for tensor in variables)])
        self.box, self.varies, self.starts = box, varies, dict(zip(variables, starts, strict=False))

    def _tensor(self, tensor: Parameter | None, arrange: Any, count: int) -> tuple[np.ndarray, Twin]:
        """The slots and the values of a tensor's entries. An absent tensor has entries of 0."""
        if tensor not in self.starts:
            precision = self.box.precision
            values = np.zeros(count) if tensor is None else arrange(tensor.enclose(precision)).ravel()
            return np.full(count, len(self.varies)), Twin.point(values, precision)
        places = np.arange(tensor.values.size).reshape(tensor.values.shape)
        slots = arrange(self.starts[tensor] + places).ravel()
        return slots, self.box[slots]

    def _weights(self, op: Affine) -> tuple[np.ndarray, np.ndarray, np.ndarray, Twin]:
        """The rows, columns, slots and values of the matrix's entries."""
        if isinstance(op, Linear) and op.weight is not None:
            pattern = op.pattern
            rows, columns = (
                (pattern.rows, pattern.columns) if pattern else np.indices(op.shape).reshape(2, -1)
            )
            return rows, columns, *self._tensor(op.weight, op.arrange, len(rows))
        if isinstance(op, Divide) and self._varies(op.divisor):
            raise UnsupportedError(f"the divisor {op.divisor.name!r} can't have a radius")
        matrix = op.enclose(self.box.precision)[0]
        assert matrix.pattern is not None
        return *matrix.pattern, np.full(len(matrix.values), len(self.varies)), Twin.point(matrix.values)

    def wire(self, op: Any) -> Any:
        if not isinstance(op, Affine):
            return op
        (outputs, inputs), dense = op.shape, isinstance(op, Linear) and op.pattern is None
        rows, columns, slots, weights = self._weights(op)
        tensor, spread = (op.bias, op.spread) if isinstance(op, Linear) else (None, None)
        bias_slots, bias = self._tensor(tensor, spread, outputs)
        rows, columns = np.r_[rows, np.arange(outputs)], np.r_[columns, np.full(outputs, inputs)]
        order = np.argsort(rows, kind="stable")
        slots = np.r_[slots, bias_slots][order]
        entries = Twin(concatenate([weights.lo, bias.lo])[order], concatenate([weights.hi, bias.hi])[order])
        varies = np.r_[self.varies, False][slots]
        return Layer((outputs, inputs + 1), rows[order], columns[order], slots, dense, entries, varies)

    def _varies(self, tensor: Parameter) -> bool:
        return tensor in self.starts and bool(self.varies[self.starts[tensor] :][: tensor.values.size].any())
