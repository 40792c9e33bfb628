"""What Numba can't say in Python: selection with no branch, constant tables, and a loop that vectorises."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from intsens.arithmetic.arb.numbers import working_precision

# Elements in flight at once. Long chains of dependent operations need more than one register's worth.
WIDTH = 8
_intrinsic: Callable[[Callable[..., Any]], Any] = intrinsic


@_intrinsic
def where(typing: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen if condition else otherwise`, for numbers or tuples of them, with both sides evaluated."""
    kind = typing.unify_types(types.unliteral(chosen), types.unliteral(otherwise))

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if not isinstance(kind, types.BaseTuple):
            return builder.select(*arguments)
        pairs = zip(*(cgutils.unpack_tuple(builder, side) for side in arguments[1:]), strict=True)
        return context.make_tuple(builder, kind, [builder.select(arguments[0], *pair) for pair in pairs])

    return kind(types.boolean, kind, kind), emit


def table(size: int, row: Callable[[int], Sequence[float]]) -> Any:
    """A lookup of `row(index % size)`, for a power of two `size`, so that no index can read outside it.

    The rows are computed when a kernel is compiled and become part of it: a cached kernel computes none.
    """
    rows: list[Sequence[float]] = []

    def lookup(typing: Any, index: Any) -> Any:
        with working_precision(160):
            rows[:] = rows or [row(j) for j in range(size)]
        columns = len(rows[0])
        kind = types.UniTuple(types.float64, columns)

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            data = cgutils.make_bytearray(np.array(rows).tobytes())
            constant = context.insert_unique_const(builder.module, f".table.{row.__name__}", data)
            constant.align = 64
            start = builder.bitcast(constant, ir.DoubleType().as_pointer())
            number = arguments[0].type
            first = builder.mul(builder.and_(arguments[0], number(size - 1)), number(columns))
            cells = [builder.gep(start, [builder.add(first, number(j))]) for j in range(columns)]
            return context.make_tuple(builder, kind, [builder.load(cell) for cell in cells])

        return kind(types.int64), emit

    return _intrinsic(lookup)


def sweep(image: Any) -> Any:
    """A loop `(ends, constants, lo, hi) -> count` that stores `image(*ends[:][i], *constants)` in lo, hi.

    The arrays are flat, contiguous and of one length. It counts the NaNs that it stores in `lo`.
    """

    def loop(typing: Any, ends: Any, constants: Any, lo: Any, hi: Any) -> Any:
        element = typing.resolve_function_type(
            types.Dispatcher(image), (*[lo.dtype] * len(ends), *constants), {}
        )

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = [*cgutils.unpack_tuple(builder, arguments[0]), *arguments[2:]]
            arrays = [
                context.make_array(t)(context, builder, v)
                for t, v in zip([*ends, lo, hi], values, strict=True)
            ]
            length = arrays[-1].nitems
            count = cgutils.alloca_once_value(builder, length.type(0))
            compiled = image.overloads[element.args]
            context.add_linking_libs([compiled.library])
            with cgutils.for_range(builder, length) as step:
                cells = [builder.gep(array.data, [step.index]) for array in arrays]
                operands = [*map(builder.load, cells[:-2]), *cgutils.unpack_tuple(builder, arguments[1])]
                _, result = context.call_internal_no_propagate(builder, compiled.fndesc, element, operands)
                bounds = cgutils.unpack_tuple(builder, result)
                for bound, cell in zip(bounds, cells[-2:], strict=True):
                    builder.store(bound, cell)
                missing = builder.zext(builder.fcmp_unordered("uno", bounds[0], bounds[0]), length.type)
                builder.store(builder.add(builder.load(count), missing), count)
                body = builder.block
            body.terminator.set_metadata("llvm.loop", _vectorised(builder.module))
            _tune_lookups(context, builder.function)
            return builder.load(count)

        return types.intp(ends, constants, lo, hi), emit

    return _intrinsic(loop)


def _vectorised(module: Any) -> Any:
    """Loop metadata that asks for WIDTH lanes. LLVM wants the node to list itself first."""
    hints = [
        module.add_metadata(["llvm.loop.vectorize.width", ir.IntType(32)(WIDTH)]),
        module.add_metadata(["llvm.loop.interleave.count", ir.IntType(32)(1)]),
    ]
    node = ir.MDValue(module, (), name=str(len(module.metadata)))
    node.operands = (node, *hints)
    return node


def _tune_lookups(context: Any, function: Any) -> None:
    """On x86, have LLVM compute table indices in vectors and load the rows one by one.

    Left alone, it either uses the slow gather instructions or keeps all that feeds an index scalar.
    """
    triple, _, features = context.codegen().magic_tuple()
    if triple.startswith("x86_64"):
        tuned = ",".join(filter(None, (features, "+fast-gather", "+prefer-no-gather")))
        set.add(function.attributes, f'"target-features"="{tuned}"')  # llvmlite has no name for this one
        function.attributes.add("noinline")
