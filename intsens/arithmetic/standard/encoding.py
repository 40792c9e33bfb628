"""The interchange encoding (14.4): inf and sup as binary64, and then one octet if there is a decoration."""

from typing import Any, Literal

import numpy as np

from intsens.arithmetic.endpoints import has_members
from intsens.arithmetic.environment import check_environment
from intsens.arithmetic.interval import Interval
from intsens.arithmetic.standard import numeric
from intsens.arithmetic.standard.decorated import DecoratedInterval
from intsens.arithmetic.standard.decorations import ILL, NAMES, strongest
from intsens.arithmetic.standard.signals import InvalidOperand, signal
from intsens.errors import InputError, UnsupportedError

ByteOrder = Literal["big", "little"]


def _record(decorated: bool, byteorder: ByteOrder) -> np.dtype:
    if byteorder not in ("big", "little"):
        raise InputError(f"byteorder must be 'big' or 'little', not {byteorder!r}")
    double = ">f8" if byteorder == "big" else "<f8"
    return np.dtype([("inf", double), ("sup", double), *[("decoration", "u1")] * decorated])


def interval_to_bytes(x: Any, *, byteorder: ByteOrder = "big") -> bytes:
    """16 octets for each bare interval, or 17 for each decorated one, in row-major order."""
    decorated = isinstance(x, DecoratedInterval)
    x = x if decorated else Interval(x)
    if x.precision != 53:
        raise UnsupportedError("the encoding holds doubles; round to precision=53, or use interval_to_exact")
    records = np.empty(x.shape, _record(decorated, byteorder))
    records["inf"], records["sup"] = numeric.inf(x), numeric.sup(x)
    if decorated:
        records["decoration"] = x._codes
    return records.tobytes()


def bytes_to_interval(data: bytes, *, decorated: bool = False, byteorder: ByteOrder = "big") -> Any:
    """A one-dimensional array. An invalid encoding gives the empty set or NaI, and signals InvalidOperand."""
    check_environment()
    record = _record(decorated, byteorder)
    if (size := memoryview(data).nbytes) % record.itemsize:
        raise InputError(f"{size} bytes are not a whole number of intervals of {record.itemsize} bytes")
    records = np.frombuffer(data, record)
    lo, hi = records["inf"].astype(float), records["sup"].astype(float)
    valid = has_members(lo, hi) | ((lo == np.inf) & (hi == -np.inf))
    valid &= ((lo != 0) | np.signbit(lo)) & ((hi != 0) | ~np.signbit(hi))  # zero is (−0, +0)
    nai = np.False_
    if decorated:
        codes = records["decoration"]
        nai = np.isnan(lo) & np.isnan(hi) & (codes == ILL)
        most = strongest(Interval.unchecked(lo, hi))
        valid &= np.isin(codes, list(NAMES)) & (codes > ILL) & (codes <= most)
    if not (valid | nai).all():
        signal(InvalidOperand, f"the bytes of element {np.argmin(valid | nai)} encode no interval")
    x = Interval.unchecked(np.where(valid, lo, np.inf), np.where(valid, hi, -np.inf))
    return DecoratedInterval.unchecked(x, np.where(valid, codes, ILL)) if decorated else x
