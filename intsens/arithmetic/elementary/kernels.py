"""The compiled entry points of each float64 function. Each is compiled alone, when it is first asked for.

They are the machine code itself, which skips Numba's choice among signatures: they check no types.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from numba import types

from intsens.arithmetic.doubles.loops import FLOAT, INPUT, OUTPUT
from intsens.arithmetic.elementary import images, powers
from intsens.arithmetic.elementary.lanes import sweep
from intsens.arithmetic.jit import kernel, on_floats


def _image(name: str) -> tuple[Any, int]:
    """A function's image of one interval, and its number of arguments."""
    image = getattr(powers if hasattr(powers, name) else images, name)
    return image, image.py_func.__code__.co_argcount


@cache
def scalar_kernel(name: str) -> Callable[..., tuple[float, float]]:
    """`(*ends, *orders) -> (lo, hi)` on floats. lo is NaN if a rounding is undecided."""
    return on_floats(_image(name)[0], name)


@cache
def array_kernel(name: str) -> Callable[..., int]:
    """`(ends, orders, lo, hi) -> the number of NaNs in lo`, for tuples of flat arrays and of floats."""
    image, arguments = _image(name)
    loop = sweep(image)

    def unary(ends: Any, orders: Any, lo: Any, hi: Any) -> int:
        return loop(ends, orders, lo, hi)

    def binary(ends: Any, orders: Any, lo: Any, hi: Any) -> int:
        a, b, c, d = ends  # one operand may be shorter than the result, and then repeats
        run, undecided = a.size if a.size < c.size else c.size, 0
        for start in range(0, lo.size, run):
            i, j = start % a.size, start % c.size
            undecided += loop((a[i:], b[i:], c[j:], d[j:]), orders, lo[start:], hi[start : start + run])
        return undecided

    function, ends = (binary, 4) if arguments == 4 else (unary, 2)
    function.__name__ = f"{name}_loop"
    operands = types.UniTuple(INPUT, ends), types.Tuple([FLOAT] * (arguments - ends))
    return kernel(function).compile((*operands, OUTPUT, OUTPUT))
