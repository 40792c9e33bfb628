"""A model as intsens reads it."""

from typing import Any

from intsens.formats.models.identity import Model
from intsens.network import Activation, Affine, Linear, Node
from intsens.reports.display.layout import Section, Table, as_text


def description(model: Model) -> dict[str, Any]:
    """Value 0 is the input, and each node computes the next value from its `sources`."""
    net = model.net
    nodes = [
        {
            "name": node.name,
            "operation": _operation(node),
            "sources": list(node.sources),
            "size": size,
            "tensors": [
                {"name": each.name, "shape": list(each.values.shape), "trainable": each.trainable}
                for each in (node.op.parameters.values() if isinstance(node.op, Affine) else ())
            ],
        }
        for node, size in zip(net.nodes, net.sizes[1:], strict=True)
    ]
    counts = {"n_inputs": net.n_inputs, "n_outputs": net.n_outputs, "n_parameters": net.n_parameters}
    return {**model.fingerprint._asdict(), **counts, "nodes": nodes}


def _operation(node: Node) -> str:
    if isinstance(node.op, Linear):
        return "dense" if node.op.pattern is None else "sparse linear"
    return node.op.name if isinstance(node.op, Activation) else type(node.op).__name__.lower()


def description_text(found: dict[str, Any]) -> str:
    rows = [
        [
            str(value),
            node["operation"],
            ", ".join(map(str, node["sources"])),
            f"{node['size']:,}",
            node["name"],
            ", ".join(f"{each['name']} {each['shape']}" for each in node["tensors"]),
        ]
        for value, node in enumerate(found["nodes"], start=1)
    ]
    first = ["0", "input", "", f"{found['n_inputs']:,}", "", ""]
    table = Table(["Value", "Operation", "Reads", "Size", "Name", "Tensors"], [first, *rows])
    title = "{name}: inputs {n_inputs:,}, outputs {n_outputs:,}, parameters {n_parameters:,}".format(**found)
    return as_text(title, [Section("Graph", "", [table], [f"SHA-256 {each}" for each in found["sha256"]])])
