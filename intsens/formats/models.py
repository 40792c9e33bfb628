"""Loading and saving networks, in the format that a file's suffix names."""

from pathlib import Path

from intsens.errors import UnsupportedError
from intsens.formats.files import PathLike
from intsens.network import Network


def load(path: PathLike) -> Network:
    """The network in an ONNX file."""
    path = Path(path)
    if path.suffix.lower() == ".onnx":
        from intsens.formats.onnx_reader import read_onnx

        return read_onnx(path)
    raise UnsupportedError(f"{path}: a model file's name must end in .onnx")
