"""A wiring as a program whose inputs are its variables, for the search."""

import numpy as np

from intsens.arithmetic import Interval, Matrix
from intsens.arithmetic.linear import AffineMap
from intsens.network import Sum
from intsens.propagation.arrays import where
from intsens.propagation.elementwise import Activate, Product
from intsens.propagation.indices.wiring import Layer, Wiring
from intsens.propagation.program import Builder, Program


def as_program(wiring: Wiring) -> Program:
    """(the variables that vary, x) ↦ the outputs."""
    slots = np.flatnonzero(wiring.varies)
    builder = Builder(len(slots) + wiring.sizes[0], wiring.box.precision)
    values = [builder.scaled(0, part=slice(len(slots), None))]
    for op, sources in wiring.steps:
        operands = [values[source] for source in sources]
        if isinstance(op, Layer):
            values.append(_add_layer(builder, op, operands[0], slots))
        else:
            values.append(builder.add(op if isinstance(op, Sum) else Activate(op), *operands))
    return builder.finish(values[-1])


def mapped(builder: Builder, source: int, rows: np.ndarray, columns: np.ndarray, size: int) -> int:
    """A value of this size, to whose element `rows[k]` the source's element `columns[k]` is added."""
    ones = Interval(np.ones(len(rows)), precision=builder.precision)
    return builder.add(AffineMap(Matrix.sparse(ones, rows, columns, (size, builder.sizes[source]))), source)


def _add_layer(builder: Builder, layer: Layer, x: int, slots: np.ndarray) -> int:
    (outputs, inputs), is_bias = layer.shape, layer.is_bias
    fixed = where(layer.varies, 0.0, layer.weights.outer)
    pattern = layer.rows[~is_bias], layer.columns[~is_bias]
    matrix = Matrix.sparse(fixed[~is_bias], *pattern, (outputs, inputs - 1))
    parts, places = [builder.add(AffineMap(matrix, fixed[is_bias]), x)], np.searchsorted(slots, layer.slots)
    if (own := layer.varies & is_bias).any():
        parts.append(mapped(builder, 0, layer.rows[own], places[own], outputs))
    if (own := layer.varies & ~is_bias).any():
        terms = np.arange(own.sum())
        weights = mapped(builder, 0, terms, places[own], len(terms))
        products = builder.add(Product(), weights, mapped(builder, x, terms, layer.columns[own], len(terms)))
        parts.append(mapped(builder, products, layer.rows[own], terms, outputs))
    return builder.add(Sum(), *parts)
