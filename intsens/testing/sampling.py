"""Points of a box, in one float type, where faults tend to show. Floats only choose here."""

from functools import cached_property
from typing import Any

import numpy as np

from intsens.analyses.jacobian_range import jacobian_range
from intsens.analyses.output_range import output_range
from intsens.analyses.questions import checked_box
from intsens.arithmetic import Box, Interval
from intsens.arithmetic.float_types import FloatType, float_type
from intsens.errors import InputError
from intsens.network import Activation, Hinge, Network
from intsens.search.witness import finite_part

_NEWTON_STEPS = 12
_MOST_BOXES, _MOST_DERIVATIVES = 1000, 64


def spacing(kind: FloatType, x: np.ndarray) -> np.ndarray:
    """The gap from |x| to the next number of the type."""
    exponents = np.frexp(np.maximum(np.abs(x), kind.least_normal))[1]
    return np.ldexp(1.0, exponents - kind.bits)


def as_array(kind: FloatType, x: np.ndarray) -> np.ndarray:
    """Numbers of the type in an array of it. NumPy has no bfloat16, so those come in float32."""
    return x.astype("float32" if kind.name == "bfloat16" else kind.name)


def doubles(points: Any) -> np.ndarray:
    """Points or witnesses, which may be thin intervals, as doubles."""
    return np.asarray(points.mid if isinstance(points, Interval) else points, dtype=np.float64)


class Sampler:
    """Makes doubles in or near the box; `fit` turns them into numbers of the type that lie in it exactly."""

    def __init__(self, box: Box | Interval, net: Network | None, dtype: Any) -> None:
        self.box = Box.of(box) if net is None else checked_box(net, box)
        self.net, self.kind = net, float_type(dtype)
        largest, ends = self.kind.largest, self.box.snap(np.outer([-np.inf, np.inf], np.ones(len(self.box))))
        low, high = np.clip([ends.hi[0], ends.lo[1]], -largest, largest)
        self.low = np.ceil(low / spacing(self.kind, low)) * spacing(self.kind, low) + 0.0
        self.high = np.floor(high / spacing(self.kind, high)) * spacing(self.kind, high) + 0.0
        sides = zip(self.box.names, self.box.lower, self.box.upper, self.low.tolist(), strict=True)
        for name, lower, upper, least in sides:
            if not lower <= least <= upper:
                raise InputError(f"no {self.kind.name} number lies in the range of {name!r}; widen it")
        outer = self.box.outer()
        self._usual = np.clip(finite_part(outer.lo, outer.hi), self.low, self.high)

    def fit(self, x: np.ndarray) -> np.ndarray:
        """The nearest point of the type in the box."""
        return as_array(self.kind, self.kind.nearest(np.clip(np.nan_to_num(x), self.low, self.high)) + 0.0)

    def anywhere(self, rng: np.random.Generator) -> np.ndarray:
        return rng.uniform(*self._usual)

    def on_faces(self, rng: np.random.Generator) -> np.ndarray:
        """A corner, or half of the time a point with only some coordinates at an end."""
        corner = np.where(rng.random(len(self.box)) < 0.5, *self._usual)
        return np.where(rng.random(len(corner)) < rng.choice([0.5, 1.0]), corner, self.anywhere(rng))

    def on_kinks(self, rng: np.random.Generator) -> np.ndarray:
        """A point on the kinks of one or more units of a layer, or one step of the type beside them."""
        x = self.anywhere(rng)
        if not self._bends:
            return x
        before, kinks, units = self._bends[rng.integers(len(self._bends))]
        units = rng.choice(units, min(rng.geometric(0.6), len(units), len(x)), replace=False)
        rows = (units[:, None] == np.arange(len(kinks))).astype(float)
        with np.errstate(all="ignore"):
            for _ in range(_NEWTON_STEPS):
                values = before.sweep(x)
                miss, slopes = (values[-1] - kinks)[units], before.adjoints(values, rows)[0]
                if not (np.isfinite(miss).all() and np.isfinite(slopes).all()):
                    break
                # A coordinate at an end stays there if the step would push it out.
                pull = miss @ slopes
                free = np.where(pull > 0, x > self.low, x < self.high) | (pull == 0)
                step = np.linalg.lstsq(slopes * free, miss)[0]
                x, previous = np.clip(np.nan_to_num(x - step), self.low, self.high), x
                if np.allclose(x, previous, rtol=2.0**-50, atol=0):
                    break
            return x + rng.choice([0, 0, -1, 1]) * spacing(self.kind, x)

    @cached_property
    def _bends(self) -> list[tuple[Network, np.ndarray, np.ndarray]]:
        """For each activation: the network before it, its kinks, and the units that may reach theirs.

        A smooth activation's steepest point stands for a kink.
        """
        if self.net is None:
            return []
        bends, values = [], self.net.sweep(self.box)
        for node in self.net.nodes:
            if isinstance(node.op, Activation):
                z = values[node.sources[0]]
                kinks = np.broadcast_to(node.op.kink if isinstance(node.op, Hinge) else 0.0, z.shape)
                if len(units := np.flatnonzero(z.contains(kinks))):
                    bends.append(
                        (Network(self.net.n_inputs, self.net.nodes[: node.sources[0]]), kinks, units)
                    )
        return bends

    def witnesses(self) -> list[np.ndarray]:
        """Where short searches find the outputs extreme and, if they are few, the derivatives."""
        if self.net is None:
            return []
        net, budget = self.net, int(np.clip(2**22 // (self.net.n_parameters + 1), 1, _MOST_BOXES))
        analyses = [output_range, jacobian_range][: 1 + (net.n_inputs * net.n_outputs <= _MOST_DERIVATIVES)]
        ranges = [analysis(net, self.box, max_boxes=budget) for analysis in analyses]
        return [np.stack([doubles(r.argmin), doubles(r.argmax)]).reshape(-1, net.n_inputs) for r in ranges]

    def sample(self, count: int, seed: int) -> np.ndarray:
        """`count` points: witnesses, up to half of them, and then each other sort in turn."""
        rng, sorts = np.random.default_rng(seed), (self.anywhere, self.on_faces, self.on_kinks)
        found = [x for group in self.witnesses() for x in group][: count // 2]
        return self.fit(np.array(found + [sorts[k % 3](rng) for k in range(count - len(found))]))
