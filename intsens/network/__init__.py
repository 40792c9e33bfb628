"""An immutable graph of linear operators, activations and sums, evaluated on floats or intervals."""

from intsens.network.activations import Activation, Hinge, Sigmoid, Smooth, Tanh
from intsens.network.graph import Network, Node
from intsens.network.operators import Affine, Divide, Linear, Parameter, Pattern, Sum

__all__ = [
    "Activation",
    "Affine",
    "Divide",
    "Hinge",
    "Linear",
    "Network",
    "Node",
    "Parameter",
    "Pattern",
    "Sigmoid",
    "Smooth",
    "Sum",
    "Tanh",
]
