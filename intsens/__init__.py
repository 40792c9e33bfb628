"""Proved sensitivity of neural networks to their inputs and weights.

Names load on first use, so importing the package waits for neither Numba nor ONNX.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "errors": "IntsensError InputError UnsupportedError LimitError FloatEnvironmentError InternalError",
    "arithmetic": "Box Interval InnerInterval relu sigmoid",
    "network": "Network",
    "formats": "load save from_torch from_sklearn",
    "network.training": "fit recovered_derivative train training_gradients",
    "analyses.derivative_bound": "derivative_bound derivative_sums",
    "analyses.derivative_witness": "derivative_witness",
    "analyses.linearised": "linear_change linear_error linear_variance",
    "formats.tables.inputs": "InputTable box_from_salib read_inputs read_points",
    "formats.tables.tolerance": "Tolerance",
    "formats.properties.vnnlib": "Property read_property",
    "search": "ProofError Search",
    "analyses.results": "Maximum Range Verdict",
    "analyses.output_range": "layer_bounds linear_bounds output_range",
    "analyses.jacobian_range": "jacobian_range",
    "analyses.error_bound": "ErrorBound error_bound",
    "analyses.tolerance_margin": "tolerance_margin",
    "analyses.difference_bound": "difference_bound",
    "analyses.verify": "verify",
    "analyses.indices": "Indices function_indices input_indices parameter_indices",
    "analyses.variance_bound": "VarianceBound variance_bound",
    "analyses.prune": "Pruned prune",
    "analyses.float_enclosure": "float_enclosure rounding_error",
    "reports.report": "Report report",
    "reports.certificates.certificate": "Certificate",
    "reports.certificates.checker": "check_certificate",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name == "ieee1788":
        return import_module("intsens.ieee1788")
    if name not in _HOME_OF:
        raise AttributeError(f"module 'intsens' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"intsens.{_HOME_OF[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "ieee1788"]
