"""From an operation on bare intervals to one that also takes decorated intervals and plain numbers."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from intsens.arithmetic.interval import Interval, common
from intsens.arithmetic.standard.decorated import DecoratedInterval, decorate, unpack
from intsens.arithmetic.standard.decorations import ILL, Rule

Operation = Callable[..., Any]


def _lifted(bare: Operation, finish: Callable[[Any, Any, list[Any]], Any]) -> Operation:
    """`finish(part, least, arguments)` completes each part of a result, given the least input decoration.

    Every parameter of `bare` is an interval, but for an integer `k` and a number `m`.
    """
    signature = inspect.signature(bare)
    places = [i for i, name in enumerate(signature.parameters) if name not in ("k", "m")]

    @functools.wraps(bare)
    def operation(*args: Any, **named: Any) -> Any:
        if named:
            args = signature.bind(*args, **named).args
        for i in places:
            if i < len(args) and type(args[i]) is not Interval:
                return converting(*args)
        return bare(*args)

    def converting(*args: Any) -> Any:
        given = [i for i in places if i < len(args)]
        operands, arguments = [args[i] for i in given], list(args)
        decorated = DecoratedInterval in map(type, operands)
        intervals, decorations = unpack(operands) if decorated else (common(*operands), [])
        for i, interval in zip(given, intervals, strict=True):
            arguments[i] = interval
        result = bare(*arguments)
        if not decorated:
            return result
        least = functools.reduce(np.minimum, decorations)
        if isinstance(result, tuple):
            return tuple(finish(part, least, arguments) for part in result)
        return finish(result, least, arguments)

    return operation


def decorated_by(rule: Rule) -> Callable[[Operation], Operation]:
    """For a result that is an interval. It gets the least of the local and input decorations (11.6)."""
    return lambda bare: _lifted(bare, lambda z, least, args: decorate(z, np.minimum(least, rule(z, *args))))


def for_nai(answer: Any) -> Callable[[Operation], Operation]:
    """For any other result. Decorations don't affect it, except that NaI gives `answer` (11.7.2)."""
    return lambda bare: _lifted(bare, lambda value, least, _: np.where(least == ILL, answer, value)[()])
