"""A single pass over a batch of boxes, beside bound-propagation (PyTorch, float64, no outward rounding)."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from bound_propagation import BoundModelFactory, HyperRectangle

import intsens
from benchmarks.measure import NETWORKS, Row, in_turn, random_network
from intsens import Interval, Network
from intsens.network import Linear

MODULES = {"relu": torch.nn.ReLU, "sigmoid": torch.nn.Sigmoid, "tanh": torch.nn.Tanh}


def in_torch(net: Network) -> torch.nn.Module:
    layers: list[torch.nn.Module] = []
    for node in net.nodes:
        if isinstance(node.op, Linear):
            layers.append(torch.nn.Linear(*node.op.shape[::-1], dtype=torch.float64))
            layers[-1].weight.data, layers[-1].bias.data = (torch.tensor(part) for part in node.op.floats)
        else:
            layers.append(MODULES[node.op.name]())
    return BoundModelFactory(adaptive_relu=True).build(torch.nn.Sequential(*layers))


def compare(name: str, net: Network) -> Iterator[Row]:
    peer = in_torch(net)
    methods = {
        "linear relaxation": (
            partial(intsens.linear_bounds, net),
            lambda box: peer.crown(box).concretize(),
            1_000,
        ),
        "interval sweep": (net, peer.ibp, 10_000),
    }
    for method, (ours, theirs, many) in methods.items():
        for batch in (1, many):
            boxes = Interval.around(np.random.default_rng(0).uniform(-0.5, 0.5, (batch, net.n_inputs)), 0.02)
            region = HyperRectangle(torch.tensor(boxes.lo), torch.tensor(boxes.hi))
            with torch.no_grad():
                bounds = theirs(region)
                time, peer_time = in_turn(partial(ours, boxes), partial(theirs, region), spend=0.3)
            widths = ours(boxes).width.mean() / float((bounds.upper - bounds.lower).mean())
            work = f"{name}, {method}, batch {batch:,}"
            yield Row(work, time, "bound-propagation", peer_time, f"width {widths:.4f}× theirs")


def rows() -> Iterator[Row]:
    yield from compare(
        "ACAS Xu", intsens.load(NETWORKS / "vnncomp2021/acasxu/ACASXU_run2a_1_1_batch_2000.onnx")
    )
    yield from compare(
        "attitude", intsens.load(NETWORKS / "archcomp2024/Attitude-Control/attitude_control_3_64_torch.onnx")
    )
    yield from compare("random tanh 4-20-20-1", random_network([4, 20, 20, 1], "tanh"))
    yield from compare("random relu 8-128-128-4", random_network([8, 128, 128, 4], "relu"))
