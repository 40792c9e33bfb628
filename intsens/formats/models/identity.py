"""A network together with the hashes of the files that it came from."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from intsens.formats.files import PathLike, read_bytes
from intsens.formats.models.storage import load, model_files
from intsens.network import Network


class Fingerprint(NamedTuple):
    """A model file's name, and the SHA-256 of that file and then of each that holds its external data."""

    name: str
    sha256: tuple[str, ...]

    @classmethod
    def of(cls, name: str, *contents: bytes) -> Self:
        return cls(name, tuple(hashlib.sha256(content).hexdigest() for content in contents))


class Model(NamedTuple):
    """A network, with what identifies it, and the files that it was read from."""

    net: Network
    fingerprint: Fingerprint
    files: Sequence[Path] = ()

    @classmethod
    def read(cls, path: PathLike) -> Self:
        net, files = load(path), model_files(path)
        return cls(net, Fingerprint.of(Path(path).name, *map(read_bytes, files)), files)
