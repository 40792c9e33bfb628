"""The kernel behind `fusion`: it runs a list of elementwise instructions, one cache-sized block at a time."""

from enum import IntEnum, auto

import numpy as np
from numba import types

from intsens.arithmetic.elementary.quick import quick_sigmoid, quick_tanh
from intsens.arithmetic.jit import typed_kernel
from intsens.arithmetic.rounding import add_down, add_up, mul_down, mul_up

MAX_OPERANDS = 10
_BLOCK = 128
_LARGEST = float(np.finfo(np.float64).max)


class Op(IntEnum):
    """Plain operations serve choices and exact selections; those named for a direction serve bounds."""

    load = auto()
    store = auto()
    add = auto()
    subtract = auto()
    multiply = auto()
    divide = auto()
    minimum = auto()
    maximum = auto()
    negative = auto()
    less = auto()
    less_equal = auto()
    where = auto()
    nan_to_num = auto()
    add_down = auto()
    add_up = auto()
    subtract_down = auto()
    subtract_up = auto()
    scale_down = auto()
    scale_up = auto()
    product_down = auto()
    product_up = auto()
    sigmoid_down = auto()
    sigmoid_up = auto()
    tanh_down = auto()
    tanh_up = auto()


@typed_kernel(
    types.uint64[:, ::1],
    types.float64[::1],
    types.int64,
    types.float64[:, ::1],
    *[types.Array(types.float64, 1, "C", readonly=True)] * MAX_OPERANDS,
)
def run(  # type: ignore[no-untyped-def]
    code, constants, registers, results, x0, x1, x2, x3, x4, x5, x6, x7, x8, x9
) -> None:
    """Each row of `code` is an operation, its target and four sources. Constants fill the first registers."""
    operands = (x0, x1, x2, x3, x4, x5, x6, x7, x8, x9)
    size, block = np.uint64(results.shape[1]), np.uint64(_BLOCK)
    r = np.empty(registers * _BLOCK)
    for k in range(len(constants)):
        r[k * _BLOCK : (k + 1) * _BLOCK] = constants[k]
    for start in range(np.uint64(0), size, block):
        n = min(block, size - start)
        for k in range(len(code)):
            op, t = np.int64(code[k, 0]), code[k, 1] * block
            a, b, c, d = code[k, 2] * block, code[k, 3] * block, code[k, 4] * block, code[k, 5] * block
            if op == Op.load:
                operand = operands[code[k, 2]]
                for i in range(n):
                    r[t + i] = operand[start + i]
            elif op == Op.store:
                row = code[k, 1]
                for i in range(n):
                    results[row, start + i] = r[a + i]
            elif op == Op.add:
                for i in range(n):
                    r[t + i] = r[a + i] + r[b + i]
            elif op == Op.subtract:
                for i in range(n):
                    r[t + i] = r[a + i] - r[b + i]
            elif op == Op.multiply:
                for i in range(n):
                    r[t + i] = r[a + i] * r[b + i]
            elif op == Op.divide:
                for i in range(n):
                    r[t + i] = r[a + i] / r[b + i]
            elif op == Op.minimum:  # NaN in the first operand comes through, as in NumPy
                for i in range(n):
                    x, y = r[a + i], r[b + i]
                    r[t + i] = y if y < x else x
            elif op == Op.maximum:
                for i in range(n):
                    x, y = r[a + i], r[b + i]
                    r[t + i] = y if y > x else x
            elif op == Op.negative:
                for i in range(n):
                    r[t + i] = -r[a + i]
            elif op == Op.less:
                for i in range(n):
                    r[t + i] = 1.0 if r[a + i] < r[b + i] else 0.0
            elif op == Op.less_equal:
                for i in range(n):
                    r[t + i] = 1.0 if r[a + i] <= r[b + i] else 0.0
            elif op == Op.where:
                for i in range(n):
                    x, y = r[b + i], r[c + i]
                    r[t + i] = x if r[a + i] != 0.0 else y
            elif op == Op.nan_to_num:
                for i in range(n):
                    x = r[a + i]
                    r[t + i] = min(max(x, -_LARGEST), _LARGEST) if x == x else 0.0
            elif op == Op.add_down:
                for i in range(n):
                    r[t + i] = add_down(r[a + i], r[b + i])
            elif op == Op.add_up:
                for i in range(n):
                    r[t + i] = add_up(r[a + i], r[b + i])
            elif op == Op.subtract_down:
                for i in range(n):
                    r[t + i] = add_down(r[a + i], -r[b + i])
            elif op == Op.subtract_up:
                for i in range(n):
                    r[t + i] = add_up(r[a + i], -r[b + i])
            elif op == Op.scale_down:  # the point a times [b, c]
                for i in range(n):
                    p, x, y = r[a + i], r[b + i], r[c + i]
                    r[t + i] = mul_down(p, x if p >= 0.0 else y)
            elif op == Op.scale_up:
                for i in range(n):
                    p, x, y = r[a + i], r[b + i], r[c + i]
                    r[t + i] = mul_up(p, y if p >= 0.0 else x)
            elif op == Op.product_down:  # [a, b] times [c, d]: each end of the first, as a point
                for i in range(n):
                    p, q, x, y = r[a + i], r[b + i], r[c + i], r[d + i]
                    r[t + i] = min(mul_down(p, x if p >= 0.0 else y), mul_down(q, x if q >= 0.0 else y))
            elif op == Op.product_up:
                for i in range(n):
                    p, q, x, y = r[a + i], r[b + i], r[c + i], r[d + i]
                    r[t + i] = max(mul_up(p, y if p >= 0.0 else x), mul_up(q, y if q >= 0.0 else x))
            elif op == Op.sigmoid_down:
                for i in range(n):
                    r[t + i] = quick_sigmoid(r[a + i])[0]
            elif op == Op.sigmoid_up:
                for i in range(n):
                    r[t + i] = quick_sigmoid(r[a + i])[1]
            elif op == Op.tanh_down:
                for i in range(n):
                    r[t + i] = quick_tanh(r[a + i])[0]
            else:
                for i in range(n):
                    r[t + i] = quick_tanh(r[a + i])[1]
