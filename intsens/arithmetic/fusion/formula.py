"""Run an elementwise formula, written once against `Interval`, in a single pass over float64 arrays.

The formula is traced on its first call and the trace runs in one kernel. Results are those of
`Interval`'s own operators, except that sigmoid and tanh are a few ulps wider. On floats and on Arb
endpoints the formula runs as written.
"""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, cast

import numpy as np

from intsens.arithmetic.environment import check_environment
from intsens.arithmetic.fusion.symbols import Number, Span, Symbol, Tape
from intsens.arithmetic.interval import Interval

_UNUSED = np.empty(0)


def fused[Formula: Callable[..., Any]](formula: Formula) -> Formula:
    """Decorate a formula whose arguments are non-empty intervals, float arrays or hashable constants.

    It returns an interval, an array, or tuples of them. Arrays inside it are choices, not bounds.
    """

    @lru_cache(maxsize=256)
    def trace(*kinds: Any) -> _Trace:
        return _Trace(formula, kinds)

    @wraps(formula)
    def run(*arguments: Any) -> Any:
        kinds: list[Any] = []
        operands: list[Any] = []
        precision = 0
        for argument in arguments:
            if isinstance(argument, Interval):
                kinds.append(Span)
                operands += (argument._lo, argument._hi)
                precision = max(precision, argument.precision)
            elif isinstance(argument, np.ndarray):
                kinds.append(Number)
                operands.append(argument)
            elif isinstance(argument, Symbol):
                return formula(*arguments)
            else:
                kinds.append(argument)
        if precision == 53:
            return trace(*kinds)(operands)
        with np.errstate(all="ignore"):
            result = formula(*arguments)
        return _filled(result, np.broadcast_shapes(*map(np.shape, operands))) if precision else result

    return cast(Formula, run)


def point(choice: Any, like: Any) -> Any:
    """A finite float choice as a thin interval of the same kind as `like`, so that it may feed a bound."""
    if is_float(like):
        return choice
    return like.tape.span(choice) if isinstance(like, Span) else Interval(choice, precision=like.precision)


def is_float(x: Any) -> bool:
    """Whether a formula is running on floats, not on intervals."""
    return not isinstance(x, Span | Interval)


def centre(x: Any) -> Any:
    """A finite float near the middle of `x`, the same for either kind of endpoint."""
    return np.nan_to_num(0.5 * x.lo + 0.5 * x.hi)


class _Trace:
    """A formula as instructions for the machine, with dead ones dropped and registers reused."""

    def __init__(self, formula: Callable[..., Any], kinds: tuple[Any, ...]) -> None:
        from intsens.arithmetic.fusion.machine import MAX_OPERANDS, run  # imports Numba

        tape = Tape()
        loads = (tape.record(("load", slot)) for slot in range(MAX_OPERANDS))
        arguments = [
            Span(next(loads), next(loads)) if kind is Span else next(loads) if kind is Number else kind
            for kind in kinds
        ]
        given = len(tape.numbers)
        results: list[Number] = []
        self._rebuild = _flatten(formula(*arguments), tape, results)
        self._captured, self._results, self._machine = tape.captured, len(results), run
        self._padding = [_UNUSED] * (MAX_OPERANDS - given - len(tape.captured))
        self._assemble(list(tape.numbers), [result.index for result in results], given)

    def _assemble(self, keys: list[tuple[Any, ...]], results: list[int], given: int) -> None:
        from intsens.arithmetic.fusion.machine import Op

        def sources(index: int) -> tuple[int, ...]:
            return () if keys[index][0] in ("constant", "load", "captured") else keys[index][1:]

        last_use = dict.fromkeys(results, len(keys))
        for index in reversed(range(len(keys))):
            for source in sources(index) if index in last_use else ():
                last_use.setdefault(source, index)
        constants = [index for index in sorted(last_use) if keys[index][0] == "constant"]
        register = {index: place for place, index in enumerate(constants)}
        count, free, code = len(constants), list[int](), []
        for index in sorted(last_use.keys() - constants):
            if not free:
                free, count = [count], count + 1
            # Taken before the sources are freed: loops that overlap don't vectorise.
            register[index] = free.pop()
            op, *rest = keys[index]
            if op in ("load", "captured"):
                code.append([Op.load, register[index], rest[0] + (given if op == "captured" else 0)])
            else:
                code.append([Op[op], register[index], *(register[source] for source in rest)])
            free += [register[s] for s in set(sources(index)) if last_use[s] == index and s not in constants]
        code += [[Op.store, row, register[index]] for row, index in enumerate(results)]
        self._code = np.array([line + [0] * (6 - len(line)) for line in code], dtype=np.uint64)
        self._constants = np.array([keys[index][1] for index in constants], dtype=np.float64)
        self._registers = count

    def __call__(self, operands: list[Any]) -> Any:
        check_environment()
        arrays = [np.asarray(operand, dtype=np.float64) for operand in operands + self._captured]
        shape = arrays[0].shape
        if any(array.shape != shape for array in arrays):
            shape = np.broadcast_shapes(*(array.shape for array in arrays))
            arrays = [np.broadcast_to(array, shape) for array in arrays]
        results = np.empty((self._results, arrays[0].size))
        flat = [array.ravel() for array in arrays]
        self._machine(self._code, self._constants, self._registers, results, *flat, *self._padding)
        return self._rebuild(results.reshape(self._results, *shape) if shape else results[:, 0].tolist())


def _flatten(result: Any, tape: Tape, numbers: list[Number]) -> Callable[[Any], Any]:
    """List the numbers in a formula's result, and return what rebuilds it from their arrays."""
    if isinstance(result, tuple):
        parts = [_flatten(part, tape, numbers) for part in result]
        make = getattr(result, "_make", tuple)
        return lambda arrays: make([part(arrays) for part in parts])
    first = len(numbers)
    if isinstance(result, Span):
        numbers += (result.lo, result.hi)
        return lambda arrays: Interval.unchecked(arrays[first], arrays[first + 1])
    numbers.append(tape.number(result))
    return lambda arrays: arrays[first]


def _filled(result: Any, shape: tuple[int, ...]) -> Any:
    """Constants in a formula's result as arrays of the operands' shape, as the machine gives them."""
    if isinstance(result, tuple):
        return getattr(result, "_make", tuple)(_filled(part, shape) for part in result)
    return result if np.shape(result) == shape else np.broadcast_to(result, shape)
