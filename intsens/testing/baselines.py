"""Proved bounds kept in files, and the proof that a changed network is no worse than they say."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from intsens.analyses.results import Maximum
from intsens.arithmetic import Interval
from intsens.arithmetic.text import format_down, format_up
from intsens.errors import InputError
from intsens.formats.files import read_bytes, reading, write_atomically
from intsens.network import Network
from intsens.testing.failures import Failure, Refuted, Undecided
from intsens.testing.quantities import Derivative, Difference, Error, Quantity

__tracebackhide__ = True  # pytest shows the test's own line instead

FORMAT, VERSION = "intsens baseline", 1
_DIGITS = 6
_UPDATE = "run pytest with --intsens-update"


@dataclass
class Baseline:
    """One test's baselines, a file for each check, so that tests in parallel never write the same one.

    Every check takes `name=`, to tell two of a kind apart; `slack=0.01` and `margin=1e-12`, which allow
    the recorded bound times (1 + slack) plus margin; and `precision=` and the options of a search.
    """

    folder: Path
    test: str
    update: bool = False
    on_verdict: Callable[[str], object] = lambda verdict: None
    _used: set[Path] = field(default_factory=set, init=False, repr=False)

    def error(self, net: Network, box: Any, tolerance: Any, **options: Any) -> Maximum:
        """Gate the worst |f(x + e) − f(x)| of each output."""
        return self._check(Error(net, box, tolerance), **options)

    def derivative(self, net: Network, box: Any, **options: Any) -> Maximum:
        """Gate the greatest |∂yₒ/∂xᵢ| of each output and input."""
        return self._check(Derivative(net, box), **options)

    def difference(self, net: Network, other: Network, box: Any, **options: Any) -> Maximum:
        """Gate the greatest |f(x) − g(x)| of each output."""
        return self._check(Difference(net, other, box), **options)

    def _check(
        self, quantity: Quantity, name: str = "", slack: Any = "0.01", margin: Any = "1e-12", **options: Any
    ) -> Maximum:
        slack, margin = Interval(slack), Interval(margin)
        if slack.shape or margin.shape or not (0 <= slack.lo <= slack.hi and 0 <= margin.lo <= margin.hi):
            raise InputError("the slack and the margin are each one number that isn't negative")
        path = self._path(name or quantity.name)
        if self.update:
            return self._record(quantity, path, options)
        # Rounded down, so that what is proved fine is within the exact limit.
        limit = (self._recorded(quantity, path) * (slack + 1) + margin).lo
        try:
            found = quantity.require(limit, options, f"the bound in {path.name} and its slack")
        except Refuted as failure:
            self.on_verdict("proved worse")
            raise Refuted(f"proved worse: {failure}") from None
        except Undecided:
            self.on_verdict("undecided")
            raise
        self.on_verdict("proved fine")
        return found

    def _path(self, name: str) -> Path:
        title = f"{self.test}.{name}"
        # A digest tells apart the names that a file system would refuse, or confuse by their letter case.
        if not re.fullmatch(r"[a-z0-9_]{1,80}\.[a-z0-9_]{1,30}", title):
            digest = hashlib.sha256(json.dumps([self.test, name]).encode()).hexdigest()[:10]
            title = f"{re.sub(r'[^A-Za-z0-9_.]+', '-', title)[:100]}-{digest}"
        path = self.folder / f"{title}.json"
        if path in self._used:
            raise InputError(f"this test already has a baseline named {name!r}; give each its own name=")
        self._used.add(path)
        return path

    def _record(self, quantity: Quantity, path: Path, options: dict[str, Any]) -> Maximum:
        found = quantity.maximum(None, **options)
        if not found.value.is_bounded.all():
            self.on_verdict("undecided")
            raise Undecided(f"undecided: no finite bound on the {quantity.name} to record; {found.advice}")
        bounds = {
            quantity.label(index): {
                "attained": format_down(found.value.lo[index], _DIGITS),
                "proved": format_up(found.value.hi[index], _DIGITS),
            }
            for index in np.ndindex(quantity.shape)
        }
        content = {"format": FORMAT, "version": VERSION, **_question(quantity), "bounds": bounds}
        write_atomically({path: (json.dumps(content, indent=2) + "\n").encode()})
        self.on_verdict("recorded" if found.converged else "recorded without converging")
        return found

    def _recorded(self, quantity: Quantity, path: Path) -> Interval:
        """The proved bounds in the file, if it answers the same question."""
        if not path.exists():
            self.on_verdict("missing")
            raise Failure(f"there is no baseline at {path}; {_UPDATE} to record it, and commit the file")
        content, labels = read_bytes(path), [quantity.label(index) for index in np.ndindex(quantity.shape)]
        with reading(path):
            stored = json.loads(content)
            if stored["format"] != FORMAT or stored["version"] != VERSION:
                raise InputError(
                    f"this isn't version {VERSION} of an {FORMAT}; upgrade intsens, or {_UPDATE}"
                )
            changed = [key for key, value in _question(quantity).items() if stored[key] != value]
            if set(stored["bounds"]) != set(labels):
                changed.append("outputs")
            if changed:
                self.on_verdict("out of date")
                raise Failure(f"{path} was recorded with different {changed[0]}; if that is meant, {_UPDATE}")
            bounds = Interval([stored["bounds"][label]["proved"] for label in labels]).reshape(quantity.shape)
            if not np.all(bounds.is_bounded & ~bounds.is_empty & (bounds.lo >= 0)):
                raise InputError("a proved bound is negative or not finite")
            return bounds


def _question(quantity: Quantity) -> dict[str, Any]:
    return {"quantity": quantity.name, "inputs": quantity.inputs()}
