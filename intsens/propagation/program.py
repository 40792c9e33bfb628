"""What propagation works on: a network, or a function derived from one, as steps at one precision."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np

from intsens.arithmetic import Interval, Matrix
from intsens.arithmetic.linear import AffineMap
from intsens.arithmetic.linear.maps import float_product
from intsens.network import Sum
from intsens.propagation.elementwise import Elementwise

_SMALL = 2**14  # a sparse matrix with no more positions than this is quicker as a dense one


class Step(NamedTuple):
    op: AffineMap | Elementwise | Sum
    sources: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Program:
    """Value 0 is the input, step k computes value k + 1, and the last value is the result."""

    steps: tuple[Step, ...]
    sizes: tuple[int, ...]
    precision: int

    @cached_property
    def products(self) -> int:
        """The multiplications in one evaluation."""
        return sum(step.op.matrix.values.size for step in self.steps if isinstance(step.op, AffineMap))

    @cached_property
    def exact_by_sweep(self) -> tuple[bool, ...]:
        """For each value, whether a plain sweep gives its true range, so that nothing can tighten it."""
        return (True, *(isinstance(step.op, AffineMap) and step.sources == (0,) for step in self.steps))

    def sweep(self, x: Any) -> list[Any]:
        """Every value at x: estimates for floats, enclosures for intervals."""
        values = [x]
        for op, sources in self.steps:
            operands = [values[source] for source in sources]
            values.append(reduce(add, operands) if isinstance(op, Sum) else op(*operands))
        return values

    def gradient(self, values: list[Any], rows: Any) -> Any:
        """The derivative of rows·result in the input, given a sweep with one point or box for each row."""
        adjoints = {len(self.steps): rows}
        for value in range(len(self.steps), 0, -1):
            (op, sources), adjoint = self.steps[value - 1], adjoints.pop(value)
            if isinstance(op, AffineMap):
                exact = isinstance(adjoint, Interval)
                parts = [op.matrix.T.apply(adjoint) if exact else float_product(adjoint, op.matrix.mid)]
            elif isinstance(op, Sum):
                parts = [adjoint] * len(sources)
            else:
                parts = [
                    adjoint * partial for partial in op.partials(*(values[source] for source in sources))
                ]
            for source, part in zip(sources, parts, strict=True):
                adjoints[source] = adjoints[source] + part if source in adjoints else part
        return adjoints[0]


class Builder:
    """Collects steps. Each method returns the number of the value that it adds."""

    def __init__(self, n_inputs: int, precision: int) -> None:
        self.steps: list[Step] = []
        self.sizes, self.precision = [n_inputs], precision

    def add(self, op: AffineMap | Elementwise | Sum, *sources: int) -> int:
        if isinstance(op, Sum) and len(sources) == 1:
            return sources[0]
        self.steps.append(Step(op, sources))
        self.sizes.append(op.matrix.shape[0] if isinstance(op, AffineMap) else self.sizes[sources[0]])
        return len(self.steps)

    def scaled(
        self, source: int, factors: Any = 1.0, offset: Any = None, *, part: slice = slice(None)
    ) -> int:
        """factors·source[part] + offset, elementwise."""
        columns = np.arange(self.sizes[source])[part]
        entries: Any = np.broadcast_to(Interval(factors, precision=self.precision), columns.shape)
        matrix = Matrix.sparse(entries, np.arange(len(columns)), columns, (len(columns), self.sizes[source]))
        return self.add(
            AffineMap(matrix, None if offset is None else Interval(offset, precision=self.precision)), source
        )

    def total(self, source: int, *, copies: int) -> int:
        """The sum of the source's elements, `copies` times over."""
        ones = Interval(np.ones((copies, self.sizes[source])), precision=self.precision)
        return self.add(AffineMap(Matrix(ones)), source)

    def inline(self, program: Program, source: int) -> list[int]:
        """Run a program on `source`. Returns the numbers that its values have here."""
        values = [source]
        for op, sources in program.steps:
            values.append(self.add(op, *(values[index] for index in sources)))
        return values

    def finish(self, result: int, *, fold: bool = True) -> Program:
        """The steps that `result` needs, with chains of linear ones merged where that makes them cheaper."""
        if result == 0:
            result = self.scaled(0)
        steps = dict(enumerate(self.steps[:result], start=1))
        if fold:
            steps = _needed(steps, result)
            readers = Counter(source for step in steps.values() for source in step.sources)
            for value, (op, sources) in steps.items():
                inner = steps.get(sources[0])
                if isinstance(op, AffineMap) and inner and isinstance(inner.op, AffineMap):
                    merged = _compose(op, inner.op, shared=readers[sources[0]] > 1)
                    steps[value] = steps[value] if merged is None else Step(merged, inner.sources)
            steps = _needed(steps, result)
        numbers = {old: new for new, old in enumerate([0, *steps])}
        renumbered = tuple(
            Step(_densified(op), tuple(numbers[s] for s in sources)) for op, sources in steps.values()
        )
        return Program(renumbered, tuple(self.sizes[old] for old in numbers), self.precision)


def _needed(steps: dict[int, Step], result: int) -> dict[int, Step]:
    needed = {result}
    for value in reversed(steps):
        if value in needed:
            needed.update(steps[value].sources)
    return {value: step for value, step in steps.items() if value in needed}


def _compose(outer: AffineMap, inner: AffineMap, *, shared: bool) -> AffineMap | None:
    """An enclosure of outer ∘ inner, or None where that would cost more than the two steps."""
    first, second = inner.matrix, outer.matrix
    shape = second.shape[0], first.shape[1]
    if _only_moves(first) and (second.pattern is not None or shape[0] * shape[1] <= 4 * second.values.size):
        matrix = _after_move(second, first)
    elif _only_moves(second) and not shared and (first.pattern is not None or shape[0] <= first.shape[0]):
        matrix = _after_move(first.T, second.T).T
    elif (
        first.pattern is second.pattern is None
        and not shared
        and shape[0] * shape[1] <= 2 * (first.values.size + second.values.size)
    ):
        matrix = Matrix(second.values @ first.values)
    else:
        return None
    return AffineMap(matrix, outer.offset if inner.offset is None else outer(inner.offset))


def _only_moves(matrix: Matrix) -> bool:
    """Whether it scales and reorders, with at most one entry in each row and column."""
    return matrix.pattern is not None and matrix.terms <= 1 and matrix.T.terms <= 1


def _after_move(matrix: Matrix, move: Matrix) -> Matrix:
    """matrix · move. Each entry is one product, so exact ones stay thin."""
    assert move.pattern is not None
    (rows, columns), shape = move.pattern, (matrix.shape[0], move.shape[1])
    if matrix.pattern is None:
        zeros = Interval(np.zeros(shape), precision=matrix.precision)
        return Matrix(zeros.replace((slice(None), columns), matrix.values[:, rows] * move.values))
    entry_in_row = np.full(move.shape[0], -1)
    entry_in_row[rows] = np.arange(len(rows))
    entries = entry_in_row[matrix.pattern[1]]
    kept = entries >= 0
    values = matrix.values[kept] * move.values[entries[kept]]
    return Matrix.sparse(values, matrix.pattern[0][kept], columns[entries[kept]], shape)


def densified(matrix: Matrix) -> Matrix:
    """The same matrix, dense if it is small."""
    if matrix.pattern is None or np.prod(matrix.shape) > _SMALL:
        return matrix
    return Matrix(
        Interval(np.zeros(matrix.shape), precision=matrix.precision).replace(matrix.pattern, matrix.values)
    )


def _densified(op: Any) -> Any:
    sparse = isinstance(op, AffineMap) and op.matrix.pattern is not None
    return AffineMap(densified(op.matrix), op.offset) if sparse else op
