"""Hold the claims against plain float results, which share none of the interval code.

A float may miss a claim by what its own rounding explains. More than that is a fault in intsens.
"""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from intsens.analyses.float_enclosure import float_enclosure
from intsens.arithmetic import Interval
from intsens.arithmetic.linear.maps import float_product
from intsens.errors import InternalError
from intsens.formats.models.identity import Model
from intsens.formats.tables.tolerance import Tolerance
from intsens.network import Activation, Affine, Network
from intsens.reports.certificates.claims import Claims
from intsens.reports.certificates.sensitivity import PARTS, Sensitivity

_WORK = 4 * 10**7  # sample points times parameters
_MOST_INPUTS = 16  # whose shares and indices are checked one by one
_ROUNDING = 2.0**-42  # of a float sum, relative to the sizes of its terms


class Check(NamedTuple):
    """How many float results were held against which claims, and how many needed their rounding allowance."""

    floats: str
    claim: str
    values: int
    rounded: int = 0


def check_floats(model: Model, question: Sensitivity, claims: Claims) -> list[Check]:
    """Every check that passed. The first that fails raises InternalError."""
    with np.errstate(all="ignore"):
        return list(_Checks(model, question, claims).run())


def _held(floats: str, claim: str, values: Any, lower: Any, upper: Any, allowance: Any = 0.0) -> Check:
    outside = np.maximum(lower - values, values - upper)
    if (failed := outside > allowance).any():
        at = np.unravel_index(failed.argmax(), failed.shape)
        value, low, high = (float(np.broadcast_to(each, failed.shape)[at]) for each in (values, lower, upper))
        raise InternalError(f"{floats}: {value!r} lies outside {claim}, [{low!r}, {high!r}]")
    return Check(floats, claim, int(np.isfinite(values).sum()), int((outside > 0).sum()))


class _Checks:
    def __init__(self, model: Model, question: Sensitivity, claims: Claims) -> None:
        self.net, self.files, self.question, self.claims = model.net, model.files, question, claims
        self.random, box = np.random.default_rng(0), question.table.box
        self.count = int(np.clip(_WORK // (self.net.n_parameters * self.net.n_outputs + 1), 8, 256))
        self.lo, self.hi = (box.snap(end).lo for end in (box.outer().lo, box.outer().hi))
        self.x = self.lo + (self.hi - self.lo) * self._shares((self.count, len(box)))
        self.x = np.clip(self.x, self.lo, self.hi)
        self.inputs = np.sort(self.random.permutation(len(box))[:_MOST_INPUTS])

    def _shares(self, shape: tuple[int, ...]) -> np.ndarray:
        """Numbers from 0 to 1. Every other row is a corner, where extremes tend to lie."""
        shares = self.random.random(shape)
        shares[::2] = shares[::2].round()
        return shares

    def run(self) -> Iterator[Check]:
        net, claims, x = self.net, self.claims, self.x
        y, runs = net(x), float_enclosure(net, _around(x), "float64")
        yield _held("float64 outputs", "the enclosure of every float64 run", y, runs.lo, runs.hi)
        lower, upper = claims["output_min"].lower, claims["output_max"].upper
        yield _held("float64 outputs", "the proved range", y, lower, upper, runs.width)
        self.noise = 4 * np.max(runs.width, axis=0)
        yield from self._runtime()
        yield from self._gradients()
        if allowed := self.question.table.tolerances:
            yield from self._errors(allowed, y)
        if self.question.sigmas:
            yield self._moments()
        yield from self._indices(y)

    def _runtime(self) -> Iterator[Check]:
        if self.files and self.files[0].suffix.lower() == ".onnx" and find_spec("onnxruntime"):
            if (run := _onnxruntime(self.files[0], self.x)) is None:
                yield Check("onnxruntime outputs", "none: onnxruntime can't run this file", 0)
            else:
                x, y = run
                runs = float_enclosure(self.net, Interval(x.astype(float)), x.dtype.name)
                claim = f"the enclosure of every {x.dtype.name} run"
                yield _held("onnxruntime outputs", claim, y.astype(float), runs.lo, runs.hi)

    def _gradients(self) -> Iterator[Check]:
        claims, slopes = self.claims, self.net.jacobian(self.x)
        formula = claims["derivative_formula"].upper
        # Near a kink a float may take either slope, and then the point's own enclosure is as wide.
        allowance = 4 * self.net.jacobian(_around(self.x)).width + _ROUNDING * np.abs(slopes)
        allowance += 2.0**-50 * formula  # a float slope of sigmoid or tanh has an absolute error
        lower, upper = claims["derivative_min"].lower, claims["derivative_max"].upper
        yield _held("float64 gradients", "the proved derivative bounds", slopes, lower, upper, allowance)
        yield _held("float64 gradients", "formula (13)", slopes, -formula, formula, allowance)

    def _errors(self, allowed: Sequence[Tolerance], y: np.ndarray) -> Iterator[Check]:
        net, claims, x = self.net, self.claims, self.x
        absolute, relative = np.array([(each.absolute, each.relative) for each in allowed], float).T
        # Errors of this size are allowed either way, even once x + e is rounded.
        reach = (absolute + relative * abs(x)) / (1 + relative)
        reach = np.maximum(reach * (1 - _ROUNDING) - 4 * np.spacing(abs(x)), 0)
        slopes = net.jacobian(x)
        worst = np.sign(slopes[np.arange(len(x)), np.arange(len(x)) % net.n_outputs])
        errors = reach * np.where(np.arange(len(x))[:, None] % 4 < 3, worst, 2 * self._shares(x.shape) - 1)
        changes, most = abs(net(x + errors) - y), claims["error"].upper
        yield _held("float64 output errors", "the proved worst error", changes, 0.0, most, self.noise)
        alone = abs(net(x + errors * np.eye(net.n_inputs)[self.inputs, None]) - y).transpose(1, 2, 0)
        shares = claims["error_shares"].upper[:, self.inputs]
        yield _held("errors from one sensor", "its proved share", alone, 0.0, shares, self.noise[:, None])

        centre = np.array(self.question.centre, float)
        slopes, blur = abs(net.jacobian(centre)), 4 * net.jacobian(_around(centre)).width
        blur += _ROUNDING * slopes + 2.0**-50 * claims["derivative_formula"].upper
        sizes = (absolute + relative * abs(centre)) / (1 - relative)
        squares = np.array(self.question.sigmas, float) ** 2
        error, allowance = slopes @ sizes, blur @ sizes
        yield _held("formula (7) in floats", "its enclosure", error, *claims["linear_error"], allowance)
        variance, allowance = slopes**2 @ squares, (blur * (2 * slopes + blur)) @ squares
        yield _held("formula (8) in floats", "its enclosure", variance, *claims["linear_variance"], allowance)

    def _moments(self) -> Check:
        """The mean, deviation and root mean square of errors under Gaussian noise, at one point of the box.

        By (13), each is a function of standard normal draws with the Lipschitz constant `scatter`. So it is
        over 9 scatters from its expectation with a chance below 2 exp(-81/2), and that expectation is within
        one scatter of the true moment (Gaussian concentration, and the Poincaré inequality).
        """
        claims, x, count = self.claims, self.x[1], 16 * self.count
        sigmas, formula = np.array(self.question.sigmas, float), claims["derivative_formula"].upper
        readings = x + sigmas * self.random.standard_normal((count, len(x)))
        errors = self.net(readings) - self.net(x)
        mean, root = errors.mean(axis=0), np.sqrt(count - 1)
        moments = [mean, np.hypot.reduce(errors - mean) / root, np.hypot.reduce(errors) / np.sqrt(count)]
        scatter = np.hypot.reduce(formula * sigmas, axis=1) / root
        room = 10 * scatter + 2 * (self.noise + formula @ np.spacing(abs(x)))
        ends = np.stack([claims["bias"], np.sqrt(claims["variance"]), np.sqrt(claims["mean_square"])], axis=1)
        claim = "their enclosures, widened for chance"
        return _held("moments of sampled noise", claim, np.array(moments), ends[0] - room, ends[1] + room)

    def _indices(self, y: np.ndarray) -> Iterator[Check]:
        """Formula (1) of Ochnio and de Angelis, by its definition."""
        net, claims, inputs = self.net, self.claims, self.inputs
        cuts = self.lo + (self.hi - self.lo) * np.linspace(0, 1, PARTS + 1)[:, None]
        sliced = np.eye(net.n_inputs, dtype=bool)[inputs, None]
        lo, hi = np.where(sliced, cuts[:-1], self.lo), np.where(sliced, cuts[1:], self.hi)
        whole, error = _natural_width(net, self.lo, self.hi)
        indices = (1 - _natural_width(net, lo, hi)[0].mean(axis=1) / whole).T
        allowance = (_ROUNDING + (self.noise + 4 * error) / whole)[:, None]
        lower, upper = (end[:, inputs] for end in claims["natural_indices"])
        yield _held("natural indices in floats", "their enclosures", indices, lower, upper, allowance)
        if "indices" in claims:
            # Samples can only understate a slice's range, so they give a ceiling on its index.
            shares = self._shares((min(self.count, 32), 1, 1, net.n_inputs))
            sampled = np.ptp(net(np.clip(lo + (hi - lo) * shares, lo, hi)), axis=0).mean(axis=1)
            whole = claims["output_max"].upper - claims["output_min"].lower
            ceiling, allowance = (1 - sampled / whole).T, (_ROUNDING + 2 * self.noise / whole)[:, None]
            lower = claims["indices"].lower[:, inputs]
            floats, claim = "sampled ceilings on the indices", "the proved lower bounds"
            yield _held(floats, claim, ceiling, lower, np.inf, allowance)


def _around(x: np.ndarray) -> Interval:
    """Each point with its neighbours. Where a side of the box holds no double, its end is among them."""
    return Interval(np.nextafter(x, -np.inf), np.nextafter(x, np.inf))


def _natural_width(net: Network, lo: np.ndarray, hi: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Interval evaluation in plain floats: the outputs' widths, and about how much rounding is in them."""
    values: list[Any] = [(lo, hi, _ROUNDING * np.maximum(abs(lo), abs(hi)))]
    for node in net.nodes:
        op, (lo, hi, error) = node.op, values[node.sources[0]]
        if isinstance(op, Affine):
            weights, offset = op.floats
            sizes, bias = abs(weights), 0.0 if offset is None else offset
            rising, falling = (weights + sizes).T / 2, (weights - sizes).T / 2
            lo, hi = (
                float_product(a, rising) + float_product(b, falling) + bias for a, b in ((lo, hi), (hi, lo))
            )
            error = float_product(error, sizes.T)
        elif isinstance(op, Activation):
            ends = np.stack([op(lo), op(hi), op(np.clip(getattr(op, "kink", 0.0), lo, hi))])
            lo, hi, error = ends.min(axis=0), ends.max(axis=0), error * max(map(abs, op.slopes))
        else:
            lo, hi, error = np.sum([values[source] for source in node.sources], axis=0)
        values.append((lo, hi, error + _ROUNDING * np.maximum(abs(lo), abs(hi))))
    lo, hi, error = values[-1]
    return hi - lo, error


def _onnxruntime(path: Path, points: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The points in the file's type, and the outputs there. None if onnxruntime refuses the file."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        shapes = {
            each.name: [size if isinstance(size, int) else 1 for size in each.shape]
            for each in session.get_inputs()
        }
        kind = session.get_inputs()[0].type
        x = points[:32].astype({"tensor(float)": "f4", "tensor(double)": "f8", "tensor(float16)": "f2"}[kind])
        x = x[np.isfinite(x).all(axis=1)]
        starts = np.cumsum([np.prod(shape, dtype=int) for shape in shapes.values()])[:-1]

        def run(point: np.ndarray) -> np.ndarray:
            parts = zip(shapes, np.split(point, starts), strict=True)
            feed = {name: part.reshape(shapes[name]) for name, part in parts}
            return np.concatenate([y.ravel() for y in session.run(None, feed)])

        return x, np.stack([run(point) for point in x])
    except Exception:  # onnxruntime's errors share no other base
        return None
