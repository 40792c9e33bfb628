"""The sensitivity indices of Ochnio and de Angelis: for inputs, for parameters and for NumPy functions."""

from intsens.analyses.indices.functions import function_indices
from intsens.analyses.indices.networks import input_indices, parameter_indices
from intsens.analyses.indices.result import Indices

__all__ = ["Indices", "function_indices", "input_indices", "parameter_indices"]
