"""Points of a box, in one float type, where faults tend to show. Floats only choose here."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from intsens.analyses.jacobian_range import jacobian_range
from intsens.analyses.output_range import output_range
from intsens.analyses.questions import checked_box
from intsens.arithmetic import Box, Interval
from intsens.arithmetic.float_types import FloatType, float_type
from intsens.errors import InputError
from intsens.network import Activation, Hinge, Network
from intsens.search.witness import finite_part

_NEWTON_STEPS, _MOST_AT_ONCE = 12, 8
_MOST_BOXES, _MOST_DERIVATIVES, _MOST_TRIALS = 256, 64, 2048
_SHARPEST = 4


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


class _Bend(NamedTuple):
    """Where an activation has its kinks. A smooth one's steepest point stands for a kink."""

    before: Network  # computes what the activation takes
    kinks: np.ndarray
    units: np.ndarray  # those that may reach their kinks within the box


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
        """A point on kinks of some layer, or one step of the type beside them."""
        if not self._bends:
            return self.anywhere(rng)
        x = self._seek(self._bends[rng.integers(len(self._bends))], 1, rng)[0]
        with np.errstate(over="ignore"):
            return x + rng.choice([0, 0, -1, 1]) * spacing(self.kind, x)

    def _seek(self, bend: _Bend, count: int, rng: np.random.Generator) -> np.ndarray:
        """Newton's method from `count` random starts, each for the kinks of one or more units."""
        most = min(len(bend.units), len(self.box) + 1, _MOST_AT_ONCE)
        units = bend.units[rng.random((count, len(bend.units))).argsort()[:, :most]]
        sought = np.arange(most) < rng.geometric(0.5, (count, 1))
        rows = 1.0 * (units[..., None] == np.arange(len(bend.kinks))) * sought[..., None]
        x = rng.uniform(self._usual[0], self._usual[1], (count, len(self.box)))
        with np.errstate(all="ignore"):
            for _ in range(_NEWTON_STEPS):
                values = bend.before.sweep(x)
                miss = rows @ (values[-1] - bend.kinks)[..., None]
                slopes = np.nan_to_num(bend.before.adjoints(values, rows)[0], posinf=0.0, neginf=0.0)
                # A coordinate at an end stays there if the step would push it out.
                free = np.where((miss * slopes).sum(axis=1) > 0, x > self.low, x < self.high)
                step = np.nan_to_num(np.linalg.pinv(slopes * free[:, None]) @ miss)[..., 0]
                x, previous = np.clip(x - step, self.low, self.high), x
                if np.all(np.abs(x - previous) <= 2.0**-46 * np.abs(x)):
                    break
        return x

    @cached_property
    def _bends(self) -> list[_Bend]:
        if self.net is None:
            return []
        bends, values = [], self.net.sweep(self.box)
        for node in self.net.nodes:
            if isinstance(node.op, Activation):
                z = values[node.sources[0]]
                kinks = np.broadcast_to(node.op.kink if isinstance(node.op, Hinge) else 0.0, z.shape)
                if len(units := np.flatnonzero(z.contains(kinks))):
                    before = Network(self.net.n_inputs, self.net.nodes[: node.sources[0]])
                    bends.append(_Bend(before, kinks, units))
        return bends

    def landmarks(self) -> list[np.ndarray]:
        """Groups of points: the sharpest kinks, twice over, and the extremes that a short search finds."""
        if (net := self.net) is None:
            return []
        effort = 2**24 // (net.n_parameters + sum(net.sizes))
        few = net.n_inputs * net.n_outputs <= _MOST_DERIVATIVES
        analyses = [output_range, jacobian_range] if few else [output_range]
        ranges = [each(net, self.box, max_boxes=min(effort // 16 + 1, _MOST_BOXES)) for each in analyses]
        extremes = [
            np.stack([doubles(r.argmin), doubles(r.argmax)]).reshape(-1, net.n_inputs) for r in ranges
        ]
        return [self._sharpest(net, effort)] * 2 + extremes if self._bends else extremes

    def _sharpest(self, net: Network, effort: int) -> np.ndarray:
        """The tips of spikes: of many points on kinks, those where an output most stands out."""
        rng, most = np.random.default_rng(0), min(effort // len(self._bends) + 1, _MOST_TRIALS)
        x = np.concatenate([self._seek(bend, min(32 * len(bend.units), most), rng) for bend in self._bends])
        x = self.fit(x).astype(np.float64)
        step = rng.uniform(-(2.0**-8), 2.0**-8, x.shape) * (self._usual[1] - self._usual[0])
        with np.errstate(all="ignore"):
            y = net(x)
            height = np.abs(2 * y - net(x - step) - net(x + step)) / np.ptp(y, axis=0)
        height = np.nan_to_num(height, posinf=0.0).max(axis=1)
        best = np.argsort(-height)[:_SHARPEST]
        return x[best[height[best] >= 0.6 * height.max()]]

    def sample(self, count: int, seed: int) -> np.ndarray:
        """`count` points: landmarks, up to half of them, and then each other sort in turn."""
        rng, sorts = np.random.default_rng(seed), (self.anywhere, self.on_faces, self.on_kinks)
        found = [x for group in self.landmarks() for x in group][: count // 2]
        return self.fit(np.array(found + [sorts[k % 3](rng) for k in range(count - len(found))]))
