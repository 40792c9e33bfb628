"""Intervals from text and as text (12.12.7, 13.3), and the exact text representation (13.4)."""

import reprlib
from math import inf
from typing import Any

import numpy as np

from intsens.arithmetic.arb.loops import each
from intsens.arithmetic.interval import Interval
from intsens.arithmetic.standard import literals
from intsens.arithmetic.standard.decorated import DecoratedInterval, decorate
from intsens.arithmetic.standard.decorations import COM, ILL
from intsens.arithmetic.standard.signals import UndefinedOperation, signal
from intsens.errors import InputError, LimitError


def text_to_interval(text: Any, *, decorated: bool = False, precision: int = 53) -> Any:
    """The least interval that holds a literal, or each of an array of them.

    Text that is no literal gives the empty set or NaI, and signals UndefinedOperation.
    """
    return _read(text, decorated, precision, exact=False)


def exact_to_interval(text: Any, *, decorated: bool = False, precision: int = 53) -> Any:
    """Undo `interval_to_exact`. A literal that would need rounding counts as no literal."""
    return _read(text, decorated, precision, exact=True)


def interval_to_text(x: Any, spec: str = "") -> Any:
    """A literal that holds the interval, or an array of them.

    `spec` is a float's format such as ".6g" (the default) or ".3f"; "?" or ".2?" for the uncertain form,
    with that many digits in the radius; "x" for hexadecimal ends; or "r" for ratios. The last two are exact.
    """
    bare = x._bare if isinstance(x, DecoratedInterval) else Interval(x)
    codes = x._codes.ravel().tolist() if isinstance(x, DecoratedInterval) else [None] * bare.size
    texts = [literals.write(item, spec, code) for item, code in zip(bare.ravel(), codes, strict=True)]
    return np.array(texts, str).reshape(bare.shape) if bare.shape else texts[0]


def interval_to_exact(x: Any) -> Any:
    """A literal with hexadecimal ends, from which `exact_to_interval` recovers exactly x."""
    return interval_to_text(x, "x")


def _read(texts: Any, decorated: bool, precision: int, *, exact: bool) -> Any:
    faults = []

    def one(text: Any) -> tuple[Any, ...]:
        if not isinstance(text, str):
            raise InputError(f"expected text, not {reprlib.repr(text)}")
        try:
            lo, hi, code = literals.read_decorated(text) if decorated else (*literals.read_bare(text), COM)
            if exact and Interval(lo, hi, precision=precision).exact_bounds() != (lo, hi):
                raise InputError(f"{reprlib.repr(text)} has an end that needs more than {precision} bits")
        except LimitError:  # it may be a good literal, so the empty set would be a wrong answer
            raise
        except InputError as fault:
            faults.append(str(fault))
            return inf, -inf, ILL
        return lo, hi, code

    lo, hi, codes = each(one, np.array(texts, object), outputs=3)
    x = Interval(lo, hi, precision=precision)
    if faults:
        signal(UndefinedOperation, faults[0])
    return decorate(x, codes.astype(np.uint8)) if decorated else x
