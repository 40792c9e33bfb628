"""Units removed by `prune`, beside pruning by weight magnitude at the same proved error."""

import json
import time
from bisect import bisect_left
from collections.abc import Iterator

import numpy as np

import intsens
from benchmarks.measure import NETWORKS, Row
from intsens.network.units import dense_floats, hidden_layers, with_units

CASES = "double_pendulum", "attitude", "cartpole_tanh", "acas_1_1_prop3"
SHARE = 0.01  # the error allowed, as a share of the outputs' mean attained width


def by_magnitude(net: intsens.Network, box: intsens.Box, limit: float, *, fold: bool) -> int:
    """How many units go, least ‖incoming‖·‖outgoing‖ first, with a proof of the same limit.

    With `fold`, the mean of each over the box joins the next bias.
    """
    layers, ends = hidden_layers(net), box.outer()
    readers = [dense_floats(net.nodes[layer.reader].op) for layer in layers]
    values = net.sweep(np.random.default_rng(0).uniform(ends.lo, ends.hi, (4096, len(box))))
    means = [values[net.nodes[layer.reader].sources[0]].mean(axis=0) for layer in layers]
    sizes = [
        np.linalg.norm(net.nodes[layer.first].op.floats[0], axis=1) * np.linalg.norm(reader[:, :-1], axis=0)
        for layer, reader in zip(layers, readers, strict=True)
    ]
    ranked = sorted((size[unit], n, unit) for n, size in enumerate(sizes) for unit in np.argsort(size)[:-1])

    def fails(count: int) -> bool:
        kept, new = [np.ones(len(size), dtype=bool) for size in sizes], [reader.copy() for reader in readers]
        for _, n, unit in ranked[:count]:
            kept[n][unit] = False
            new[n][:, -1] += fold * means[n][unit] * new[n][:, unit]
        other = with_units(net, layers, kept, new)
        return bool(
            np.any(intsens.difference_bound(net, other, box, limit=limit, only_limit=True).value.hi > limit)
        )

    return bisect_left(range(1, len(ranked) + 1), True, key=fails)


def rows() -> Iterator[Row]:
    cases = json.loads((NETWORKS / "benchmark-cases.json").read_text())
    for name in CASES:
        case = cases[name]
        net, box = intsens.load(NETWORKS / case["network"]), intsens.Box(case["lo"], case["hi"])
        limit, start = SHARE * case["output"]["attained"], time.perf_counter()
        result = intsens.prune(net, box, limit)
        elapsed = time.perf_counter() - start
        plain, folded = (by_magnitude(net, box, limit, fold=fold) for fold in (False, True))
        yield Row(
            f"prune {name} within {limit:.2g}",
            elapsed,
            note=f"{len(result.removed)} of {sum(result.widths)} units; by magnitude {plain}, "
            f"or {folded} with their means folded",
        )
