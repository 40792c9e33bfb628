"""Sensitivity indices at scale beside their definition, and the widths of exact-range indices."""

import json
from collections.abc import Iterator
from functools import partial

import numpy as np

import intsens
from benchmarks.measure import NETWORKS, Row, once, process, random_network, seconds
from intsens import Box, Interval, Network
from intsens.analyses.examples import cubic_network, cubic_sweep

PARTS = 30
natural = partial(intsens.parameter_indices, relative=0.01, extension="natural")
IMAGES = {
    "vnncomp2021/mnistfc/mnist-net_256x2.onnx": "prop_0_0.03.vnnlib",
    "vnncomp2021/eran/ffnnSIGMOID__Point_6x200.onnx": "mnist_spec_idx_7167_eps_0.01200.vnnlib",
}
SMOOTH = "cartpole_tanh", "tora_sigmoid", "tora_sigmoid_envelope", "b1_tanh_envelope"
ALONE = """
import sys, intsens
image = intsens.read_property(sys.argv[2]).cases[0].box.outer().mid
intsens.parameter_indices(intsens.load(sys.argv[1]), image, relative=0.01, extension="natural")
"""


def sweep_seconds(net: Network, x: Interval, radii: dict[str, np.ndarray]) -> float:
    """One interval sweep over weights that are already prepared: less than one of the definition's costs."""
    ranges = {tensor.name: Interval.around(tensor.values, radii[tensor.name]) for tensor in net.parameters}
    return seconds(partial(net.with_parameters(ranges), x))


def real_networks() -> Iterator[Row]:
    for path, image in IMAGES.items():
        model = NETWORKS / path
        net, x = intsens.load(model), intsens.read_property(model.parent / image).cases[0].box.outer().mid
        natural(cubic_network(), [1])  # loads the kernels
        result, elapsed = once(partial(natural, net, x))
        sweep = sweep_seconds(net, Interval(x), {t.name: 0.01 * abs(t.values) for t in net.parameters})
        peak = process("-c", ALONE, model, model.parent / image)[2]
        yield Row(
            f"{net.n_parameters:,} natural indices × 10 outputs, {model.stem}",
            elapsed,
            "d·N sweeps, from a sample",
            sweep * net.n_parameters * PARTS,
            f"{result.advice}; {peak:.0f} MiB for the whole process",
        )


def scaling() -> Iterator[Row]:
    """The ratio is ten small runs over one large run. At 0.67 the large one takes 15 times a small one."""
    points = np.random.default_rng(0).random((100, 784))
    small, large = (random_network([784, units, units, 10], "relu") for units in (100, 620))
    yield Row(
        f"{large.n_parameters:,} parameters",
        seconds(partial(natural, large, points[0])),
        f"10 × {small.n_parameters:,} parameters",
        10 * seconds(partial(natural, small, points[0])),
    )
    swept = partial(natural, small, reduce="max")
    yield Row(
        f"maximum over 100 inputs, {small.n_parameters:,} parameters",
        once(partial(swept, points))[1],
        "10 × 10 inputs",
        10 * once(partial(swept, points[:10]))[1],
    )


def direct_on_arb(centres: list[float], x: float) -> list[object]:
    """Formula (1) for the paper's example, as a loop over balls, which bound widths from above only."""
    from flint import arb

    point = arb(x)

    def width(p: list[arb]) -> arb:
        return sum((p[10 + k] * (p[k] * point + p[5 + k]).max(0) for k in range(5)), p[15]).rad()

    whole = [arb(centre, 1) for centre in centres]
    slices = [[arb(c - 1 + (2 * n + 1) / PARTS, 1 / PARTS) for n in range(PARTS)] for c in centres]
    total = width(whole) * PARTS
    return [
        1 - sum(width([*whole[:i], part, *whole[i + 1 :]]) for part in own) / total
        for i, own in enumerate(slices)
    ]


def the_figure() -> Iterator[Row]:
    net, t = cubic_network(), cubic_sweep().astype(float)
    ours, work = (
        seconds(partial(intsens.parameter_indices, net, t, radius=1)),
        "Figure 1: 16 parameters, 1,001 points",
    )
    sweep = sweep_seconds(net, Interval(t[400], precision=64), {p.name: np.ones(1) for p in net.parameters})
    yield Row(work, ours, "d·N sweeps on Arb endpoints, from a sample", sweep * 16 * PARTS * len(t))
    centres = [float(value) for tensor in net.parameters for value in tensor.values.flat]
    loop = seconds(partial(direct_on_arb, centres, float(t[400, 0]))) * len(t)
    yield Row(work, ours, "a loop on bare Arb balls, from a sample", loop, "balls overestimate the widths")


def exact_ranges() -> Iterator[Row]:
    cases = json.loads((NETWORKS / "benchmark-cases.json").read_text())
    for name in SMOOTH:
        net, box = intsens.load(NETWORKS / cases[name]["network"]), Box(cases[name]["lo"], cases[name]["hi"])
        result, elapsed = once(partial(intsens.input_indices, net, box))
        widest, excess = result.values.width.max(), result.overestimate.mid.max()
        note = f"widest {widest:.2g}; natural range {excess:.3f} times the true one"
        yield Row(f"exact input indices, {name}", elapsed, note=note)
    case = cases["attitude"]
    net, x = intsens.load(NETWORKS / case["network"]), np.mean([case["lo"], case["hi"]], axis=0)
    result, elapsed = once(partial(intsens.parameter_indices, net, x, relative="0.001"))
    top = np.argsort(-result.values.hi)[:, :100]
    lo, hi = (np.take_along_axis(end, top, 1) for end in (result.values.lo, result.values.hi))
    ratios, excess = (
        ", ".join(f"{v:.3f}" for v in each) for each in ((hi / lo).max(1), result.overestimate.mid)
    )
    note = f"100 largest: upper ÷ lower at most {ratios}; natural range {excess} times the true one"
    yield Row("exact parameter indices, attitude, 0.1% radius", elapsed, note=note)


def rows() -> Iterator[Row]:
    for part in (real_networks, scaling, the_figure, exact_ranges):
        yield from part()
