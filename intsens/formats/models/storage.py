"""Loading and saving networks, in the format that a file's suffix names. ONNX is imported only when used."""

from pathlib import Path

from intsens.errors import InputError, UnsupportedError
from intsens.formats.files import PathLike, write_atomically
from intsens.formats.models.nnet import read_nnet
from intsens.formats.models.npz import npz_bytes, read_npz
from intsens.network import Network


def load(path: PathLike) -> Network:
    """The network in an ONNX, NNet or npz file."""
    path = Path(path)
    match path.suffix.lower():
        case ".onnx":
            from intsens.formats.models.onnx_reader import read_onnx

            return read_onnx(path)
        case ".nnet":
            return read_nnet(path)
        case ".npz":
            return read_npz(path)
    raise UnsupportedError(
        f"{path}: a model file's name must end in .onnx, .nnet or .npz; export others to ONNX"
    )


def model_files(path: PathLike) -> list[Path]:
    """Every file that `load` reads: the model, and then any that hold an ONNX model's external data."""
    if Path(path).suffix.lower() != ".onnx":
        return [Path(path)]
    from intsens.formats.models.onnx_reader import external_files

    return [Path(path), *external_files(Path(path))]


def save(network: Network, path: PathLike) -> None:
    """Write a network as ONNX or npz, with every weight exact. An earlier file is replaced atomically."""
    write_atomically({path: model_bytes(network, path)})


def model_bytes(network: Network, path: PathLike) -> bytes:
    """What `save` would write to this path."""
    if not isinstance(network, Network):
        raise InputError(f"only a Network can be saved, not a {type(network).__name__}")
    match Path(path).suffix.lower():
        case ".onnx":
            from intsens.formats.models.onnx_writer import onnx_bytes

            return onnx_bytes(network)
        case ".npz":
            return npz_bytes(network)
    raise UnsupportedError(f"{path}: a network is saved under a name that ends in .onnx or .npz")
