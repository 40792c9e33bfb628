"""Exact numbers, arrays and recorded proofs as JSON, and back."""

import base64
import math
import zlib
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from intsens.arithmetic import Box, to_exact
from intsens.arithmetic.exact import Exact
from intsens.arithmetic.text import exact_text
from intsens.errors import InputError
from intsens.formats.limits import MAX_FILE_BYTES, check_limit
from intsens.formats.text import checked_size, finite
from intsens.search import Proof

MOST_LISTED = 4096  # a larger array of claims or witnesses is compressed
_PROOF_TYPES = {"claims": "<f8", "trims": "u1", "splits": "<i4", "points": "<f8", "witness": "<i8"}


def texts(numbers: Iterable[Exact] | None) -> list[str] | None:
    return None if numbers is None else [exact_text(number) for number in numbers]


def fractions(words: Iterable[str] | None) -> tuple[Fraction, ...] | None:
    return None if words is None else tuple(finite(word, "the question") for word in words)


def box_json(box: Box) -> dict[str, Any]:
    return {"names": list(box.names), "lower": texts(box.lower), "upper": texts(box.upper)}


def box_from_json(data: Mapping[str, Any]) -> Box:
    lower, upper = (
        [end if isinstance(end, float) else checked_size(end) for end in map(to_exact, data[side])]
        for side in ("lower", "upper")
    )
    return Box(lower, upper, data["names"])


def listed(values: np.ndarray) -> Any:
    """Nested lists, with "inf" and "-inf" for the numbers that JSON lacks."""
    items = values.astype(object)
    items[values == np.inf], items[values == -np.inf] = "inf", "-inf"
    return items.tolist()


def packed(values: np.ndarray, dtype: str = "<f8") -> dict[str, Any]:
    content = zlib.compress(values.astype(dtype).tobytes(), 6 if values.nbytes < 2**20 else 1)
    return {"shape": list(values.shape), "zlib": base64.b64encode(content).decode()}


def array_json(values: np.ndarray) -> dict[str, Any]:
    if values.size > MOST_LISTED:
        return packed(values)
    return {"shape": list(values.shape), "values": listed(values.ravel())}


def record_json(record: Iterable[Any]) -> list[dict[str, Any]]:
    return [_proof_json(entry) if isinstance(entry, Proof) else {"choice": packed(entry)} for entry in record]


def _proof_json(proof: Proof) -> dict[str, Any]:
    arrays = {key: packed(getattr(proof, key), dtype) for key, dtype in _PROOF_TYPES.items()}
    orders = {"orders": packed(proof.orders, "u1")} if proof.orders.max() > 1 else {}
    return {"stopped": proof.stopped, **arrays, **orders}


class Unpacker:
    """Reads one certificate's arrays, which together may unpack to `MAX_FILE_BYTES`."""

    def __init__(self) -> None:
        self._total = 0

    def array(self, data: Mapping[str, Any], dtype: str = "<f8") -> np.ndarray:
        shape = tuple(map(int, data["shape"]))  # to the schema, 2.0 is an integer too
        size = math.prod(shape) * np.dtype(dtype).itemsize
        self._total += size
        check_limit(self._total, MAX_FILE_BYTES, "unpacked bytes")
        if "values" in data:
            return np.array([float(value) for value in data["values"]]).reshape(shape)
        stream = zlib.decompressobj()
        try:
            content = stream.decompress(base64.b64decode(data["zlib"], validate=True), size + 1)
        except zlib.error as error:
            raise InputError(f"a compressed array is damaged ({error})") from None
        if len(content) != size or not stream.eof:
            raise InputError("a compressed array doesn't have the size that it states")
        return np.frombuffer(content, dtype).reshape(shape)

    def record(self, entries: Iterable[Mapping[str, Any]]) -> list[Any]:
        return [self.array(entry["choice"]) if "choice" in entry else self._proof(entry) for entry in entries]

    def _proof(self, entry: Mapping[str, Any]) -> Proof:
        arrays = {key: self.array(entry[key], dtype) for key, dtype in _PROOF_TYPES.items()}
        orders = np.ones(arrays["splits"].shape, "u1")  # left out where all are 1
        if "orders" in entry:
            orders = self.array(entry["orders"], "u1")
        return Proof(stopped=entry["stopped"], orders=orders, **arrays)
