"""Models, properties and input tables, to and from files and other libraries."""

from intsens.formats.models import load

__all__ = ["load"]
