"""Models, properties and input tables, to and from files and other libraries."""

from intsens.formats.models import load, model_bytes, model_files, save
from intsens.formats.pytorch import from_torch
from intsens.formats.scikit_learn import from_sklearn

__all__ = ["from_sklearn", "from_torch", "load", "model_bytes", "model_files", "save"]
