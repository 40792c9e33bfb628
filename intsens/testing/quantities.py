"""The maxima that a test can put a limit on, and the one rule by which they are judged."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from intsens.analyses.difference_bound import difference_bound
from intsens.analyses.error_bound import error_bound
from intsens.analyses.jacobian_range import jacobian_range
from intsens.analyses.questions import checked_box
from intsens.analyses.results import Maximum, advice_for, as_witness
from intsens.arithmetic import Box, Interval
from intsens.arithmetic.text import format_down, format_up
from intsens.errors import InputError
from intsens.formats.tables.tolerance import tolerances
from intsens.network import Network
from intsens.search import Search
from intsens.testing.failures import Refuted, Undecided, call, name_of, source

__tracebackhide__ = True  # pytest shows the test's own line instead

Index = tuple[int, ...]


class Quantity(ABC):
    """A magnitude, for each output, whose maximum over a box or at one point is in question."""

    name: ClassVar[str]
    assertion: ClassVar[str]

    def __init__(self, net: Network, where: Any) -> None:
        self.net = net
        self.box = checked_box(net, where if isinstance(where, Box | Interval) else Box(where, where))

    @property
    def shape(self) -> Index:
        return (self.net.n_outputs,)

    @abstractmethod
    def maximum(self, limit: np.ndarray | None, **options: Any) -> Maximum:
        """Search for it, and given a limit, for the side of the limit on which it lies."""

    def label(self, index: Index) -> str:
        return f"output {index[0]}"

    def inputs(self) -> list[str]:
        """The question in words, a line for each input."""
        return [source(side).replace("'", "") for side in zip(self.box.lower, self.box.upper, strict=True)]

    def arguments(self, where: str) -> list[str]:
        """The source of the assertion's arguments before the limit."""
        return [name_of(self.net, "net"), where]

    def facts(self, witness: Any) -> dict[str, str]:
        return {"input": self._point(witness)}

    def _point(self, x: Any) -> str:
        """The source of a witness. On a side that holds no double, it stands for the lower end."""
        x = Interval(x)
        return source(np.where(x.lo == x.hi, x.lo.astype(object), np.array(self.box.lower, object)))

    def _shows_at(self, witness: Any, index: Index, limit: float) -> bool:
        """Whether the witness, taken alone, is past the limit that it refutes."""
        return True

    def require(self, limit: Any, options: dict[str, Any], limit_name: str = "the limit") -> Maximum:
        """The maximum, if it is proved to be at most the limit. Otherwise a `Failure`."""
        limits = self._limits(limit)
        found = self.maximum(limits.lo, **options)
        if np.all(found.value.precedes(limits)):
            return found
        past = limits.strictly_precedes(found.value)
        failing, refuted = (past, True) if past.any() else (~found.value.precedes(limits), False)
        excess = (found.value - limits).lo if refuted else (found.value - limits).hi
        index = tuple(map(int, np.unravel_index(np.where(failing, excess, -np.inf).argmax(), self.shape)))
        witness, subject = found.witness[index], f"the {self.name} of {self.label(index)}"
        side, rounded = ("at least", format_down) if refuted else ("at most", format_up)
        facts = self.facts(witness) | {
            "enclosure": f"{found.value[index]:.9g} holds the maximum; this input attains its lower end",
            "limit": source(limits.lo[index]),
            "excess": f"{side} {rounded(excess[index], 6)}",
        }
        if (others := int(failing.sum()) - 1) > 0:
            facts["also"] = f"{others} more of the {failing.size}"
        alone = refuted and self._shows_at(witness, index, limits.hi[index])
        line = call(
            self.assertion,
            *self.arguments(facts["input"] if alone else source(self.box)),
            source(limits.lo[index] if np.ptp(limits.lo) == 0 else limits.lo),
            **options,
        )
        if refuted:
            raise Refuted.of(f"{subject} exceeds {limit_name}, in real arithmetic", facts, line)
        facts["advice"] = advice_for(found.stopped)
        raise Undecided.of(f"undecided: {subject} may exceed {limit_name}, in real arithmetic", facts, line)

    def _limits(self, limit: Any) -> Interval:
        limits = Interval(limit)
        if limits.shape not in ((), self.shape[-1:], self.shape) or np.any((limits.lo < 0) | limits.is_empty):
            raise InputError(f"give one limit that isn't negative, or an array of them of shape {self.shape}")
        return limits.map_ends(np.broadcast_to, self.shape)


class Error(Quantity):
    """|f(x + e) − f(x)|, for e within the tolerance."""

    name, assertion = "error", "assert_error_below"

    def __init__(self, net: Network, where: Any, tolerance: Any) -> None:
        super().__init__(net, where)
        # A share of full scale becomes a size here, so it stays the same when a failure names one point.
        self.allowed = tolerances(tolerance, self.box)

    def maximum(self, limit: np.ndarray | None, **options: Any) -> Maximum:
        return error_bound(self.net, self.box, self.allowed, limit=limit, shares=False, **options)

    def inputs(self) -> list[str]:
        sizes = (source(each).replace("'", "") for each in self.allowed)
        return [f"{side} with tolerance {size}" for side, size in zip(super().inputs(), sizes, strict=True)]

    def arguments(self, where: str) -> list[str]:
        tolerance = self.allowed if len(set(self.allowed)) > 1 else self.allowed[0]
        return [*super().arguments(where), source(tolerance)]

    def facts(self, witness: Any) -> dict[str, str]:
        reading = as_witness(Interval(witness[1]))
        return super().facts(witness[0]) | {"reading": source(reading)}


class Difference(Quantity):
    """|f(x) − g(x)|."""

    name, assertion = "difference", "assert_close"

    def __init__(self, net: Network, other: Network, where: Any) -> None:
        super().__init__(net, where)
        self.other = other

    def maximum(self, limit: np.ndarray | None, **options: Any) -> Maximum:
        return difference_bound(self.net, self.other, self.box, limit=limit, **options)

    def arguments(self, where: str) -> list[str]:
        return [name_of(self.net, "net"), name_of(self.other, "other"), where]


class Derivative(Quantity):
    """|∂yₒ/∂xᵢ|, for each output and input."""

    name, assertion = "derivative", "assert_derivative_below"

    @property
    def shape(self) -> Index:
        return self.net.n_outputs, self.net.n_inputs

    def maximum(self, limit: np.ndarray | None, *, precision: int = 53, **options: Any) -> Maximum:
        search = Search.of(**options)
        while True:
            found = jacobian_range(self.net, self.box, precision=precision, search=search)
            down, up = -found.inner.least, found.inner.greatest
            value = Interval(np.maximum(np.maximum(down, up), 0.0), abs(found.outer))
            settled = limit is None or np.all(value.hi <= limit) or np.any(value.lo > limit)
            if settled or not found.converged or search.rtol < 1e-10:
                break
            search = search.but(rtol=search.rtol / 100)  # the limit lies in a gap that more work can narrow
        witness: Any = np.where((down.lo > up.lo)[..., None], Interval(found.argmin), Interval(found.argmax))
        return Maximum(
            value=value,
            witness=as_witness(witness),
            converged=found.converged,
            stopped=found.stopped,
            boxes=found.boxes,
        )

    def label(self, index: Index) -> str:
        return f"output {index[0]} in input {index[1]}"

    def _shows_at(self, witness: Any, index: Index, limit: float) -> bool:
        # The witness of a difference quotient is only where its segment starts.
        return bool(self.net.jacobian(Interval(witness))[index].mig > limit)
