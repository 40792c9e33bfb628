"""Models, properties and input tables, to and from files and other libraries."""

from intsens.formats.models.pytorch import from_torch
from intsens.formats.models.scikit_learn import from_sklearn
from intsens.formats.models.storage import load, model_bytes, model_files, save

__all__ = ["from_sklearn", "from_torch", "load", "model_bytes", "model_files", "save"]
