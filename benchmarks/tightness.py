"""How close the bounds come to the truth, and how soon. Excess is outer width ÷ attained width − 1."""

import json
from collections.abc import Iterator
from functools import partial

import numpy as np

import intsens
from benchmarks.measure import NETWORKS, Row, once, peak_mib, random_network
from intsens import Box, Network

RANGES = {"output": intsens.output_range, "jacobian": intsens.jacobian_range}
WIDE = {
    "mnistfc/mnist-net_256x2.onnx": "mnistfc/prop_0_0.03.vnnlib",
    "eran/ffnnSIGMOID__Point_6x200.onnx": "eran/mnist_spec_idx_7167_eps_0.01200.vnnlib",
    "verivital/Convnet_avgpool.onnx": "verivital/prop_0_0.02.vnnlib",
}


def against_auto_lirpa(name: str, case: dict) -> Iterator[Row]:
    """Each search gets a quarter of the time that auto_LiRPA's optimised run is recorded to take."""
    for kind, analysis in RANGES.items():
        net, box, peer = intsens.load(NETWORKS / case["network"]), Box(case["lo"], case["hi"]), case[kind]
        analysis(intsens.load(NETWORKS / case["network"]), box, max_boxes=300)  # loads the kernels
        allowed = peer["optimized"]["seconds"]
        result, time = once(partial(analysis, net, box, rtol=4e-5, time_limit=allowed / 4))
        theirs = min(peer["crown"]["width"], peer["optimized"]["width"]) / peer["attained"] - 1
        ours = result.outer.width.mean() / peer["attained"] - 1
        yield Row(
            f"{name}, {kind}",
            time,
            "auto_LiRPA (recorded)",
            allowed,
            f"excess {ours:.3%} against {theirs:.3%}",
        )


def gaps(name: str, net: Network, box: Box, **options: float) -> Iterator[Row]:
    error = partial(intsens.error_bound, tolerance="1%FS", shares=False)
    for kind, analysis in (RANGES | {"error at 1%FS": error}).items():
        result, time = once(partial(analysis, net, box, **options))
        ratio = (
            result.outer.width / result.inner.width if kind in RANGES else result.value.hi / result.value.lo
        )
        yield Row(f"{name}, {kind}", time, note=f"worst entry {ratio.max() - 1:.2%} over its inner bound")


def rows() -> Iterator[Row]:
    cases = json.loads((NETWORKS / "benchmark-cases.json").read_text())
    for name, case in cases.items():
        yield from against_auto_lirpa(name, case)
    for name in ("cartpole_tanh", "tora_sigmoid_envelope", "b1_tanh_envelope", "attitude", "quad"):
        yield from gaps(
            name, intsens.load(NETWORKS / cases[name]["network"]), Box(cases[name]["lo"], cases[name]["hi"])
        )
    x = np.random.default_rng(0).uniform(-1, 1, (400, 4))
    law = np.tanh(x @ [1.0, 0.5, -2.0, 0.3]) + 0.3 * np.sin(2 * x[:, 0]) * x[:, 1] - 0.2 * x[:, 3] ** 2
    for activation in ("sigmoid", "tanh"):
        trained = intsens.fit(x, law, [32, 32], activation)
        yield from gaps(f"trained {activation} 4-32-32-1", trained, Box([-1] * 4, [1] * 4))
    yield from gaps("random tanh 4-32-32-2", random_network([4, 32, 32, 2], "tanh"), Box([-1] * 4, [1] * 4))
    deep = random_network([6, 64, 64, 64, 3], "sigmoid")
    for radius in (0.4, 1):
        box = Box([-radius] * 6, [radius] * 6)
        yield from gaps(
            f"random sigmoid 6-64-64-64-3 on ±{radius}, up to 60 s",
            deep,
            box,
            time_limit=54,
            max_boxes=10**7,
            rtol=0.04,
        )
    acas = cases["acas_1_1_prop3"]
    result, time = once(
        partial(intsens.output_range, intsens.load(NETWORKS / acas["network"]), Box(acas["lo"], acas["hi"]))
    )
    worst = (result.outer.width / result.inner.width).max() - 1
    yield Row("acas_1_1_prop3, output", time, note=f"worst entry {worst:.2%} over its inner bound")
    for model, unsafe in WIDE.items():
        net = intsens.load(NETWORKS / "vnncomp2021" / model)
        box = intsens.read_property(NETWORKS / "vnncomp2021" / unsafe).cases[0].box
        one_pass = partial(intsens.output_range, net, box, max_boxes=1)
        yield Row(f"{model}, one pass", once(one_pass)[1], note=f"{peak_mib(one_pass):.0f} MiB")
