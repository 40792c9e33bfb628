"""Reads NNet files with their clipping and normalisation, so that the network takes physical units."""

import re
from collections.abc import Iterator
from itertools import dropwhile, pairwise
from pathlib import Path

import numpy as np

from intsens.errors import InputError
from intsens.formats.limits import MAX_NODES, MAX_PARAMETERS, check_limit
from intsens.formats.models import layers
from intsens.formats.models.builder import Builder
from intsens.formats.models.tensors import Constant, Tensor
from intsens.formats.text import DECIMAL, located, quoted, read_lines
from intsens.network import Hinge, Network

_CELL = re.compile(r'[^\s,"]+')
_CELL_BETWEEN_SEMICOLONS = re.compile(r'[^\s;"]+')


def _is_title(text: str) -> bool:
    """Whether a line has too few numbers to be the header, even one with a bad cell."""
    return sum(bool(DECIMAL.fullmatch(cell)) for cell in _CELL.findall(text.replace(";", ","))) < 3


class _Rows:
    """The file's rows of numbers, from the header on. Between semicolons, a comma is a decimal mark."""

    def __init__(self, path: Path) -> None:
        self.path, self.line = path, 0
        stripped = enumerate((line.partition("//")[0] for line in read_lines(path)), start=1)
        filled = (row for row in stripped if row[1].strip(' \t,;"\xa0\x1a'))
        rows = list(dropwhile(lambda row: _is_title(row[1]), filled))
        self.semicolons = bool(rows) and ";" in rows[0][1]
        if self.semicolons and all(any(mark in text for _, text in rows) for mark in ".,"):
            raise InputError(
                f"{path}: the numbers hold both points and commas; use one decimal mark and no other"
            )
        self.rest: Iterator[tuple[int, str]] = iter(rows)

    def read(self, what: str, *lengths: int) -> np.ndarray:
        """The next row, which has one of these lengths."""
        self.line, text = next(self.rest, (0, ""))
        if not self.line:
            raise InputError(f"{self.path}: the file ends before {what}")
        cells = (_CELL_BETWEEN_SEMICOLONS if self.semicolons else _CELL).findall(text)
        if len(cells) not in lengths:
            raise self.error(f"expected {lengths[0]} numbers for {what}, but found {len(cells)}")
        numbers = []
        for cell in cells:
            try:
                numbers.append(float(cell.replace(",", ".").replace("−", "-")))
            except ValueError:
                raise self.error(f"{quoted(cell)} in {what} is not a number") from None
        return np.array(numbers)

    def sizes(self, what: str, *lengths: int) -> list[int]:
        numbers = self.read(what, *lengths).tolist()
        if not all(number >= 1 and number.is_integer() for number in numbers):
            raise self.error(f"{what} must be whole numbers above 0")
        return [int(number) for number in numbers]

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {cause}")


def read_nnet(path: Path) -> Network:
    rows = _Rows(path)
    depth, inputs, outputs, _ = rows.sizes("the counts of layers, inputs, outputs and units", 4)
    with located(path, rows.line):
        check_limit(2 * depth, MAX_NODES, "operations")
    *sizes, last = rows.sizes("the layer sizes", depth + 1, depth + 2)  # some writers repeat the last one
    sizes = [*sizes, last][: depth + 1]
    if (sizes[0], sizes[-1], last) != (inputs, outputs, outputs):
        raise rows.error(f"the layer sizes must run from the {inputs} inputs to the {outputs} outputs")
    with located(path, rows.line):
        check_limit(sum((before + 1) * after for before, after in pairwise(sizes)), MAX_PARAMETERS, "weights")
        net = Builder((inputs,))
    rows.read("the unused flag", 1)
    scaling = _scaling(rows, inputs, outputs)
    tensors = []
    for number, (before, after) in enumerate(pairwise(sizes), start=1):
        weight = [rows.read(f"row {row + 1} of W{number}", before) for row in range(after)]
        bias = [rows.read(f"element {row + 1} of b{number}", 1)[0] for row in range(after)]
        tensors.append((Constant.of(f"W{number}", weight), Constant.of(f"b{number}", bias)))
    rows.line, extra = next(rows.rest, (0, ""))
    if extra:
        raise rows.error("there is more after the last layer; check the layer sizes")
    with located(path):
        return _network(net, tensors, *scaling)


def _scaling(rows: _Rows, inputs: int, outputs: int) -> tuple[np.ndarray, ...]:
    """Minima, maxima, means and ranges. A 0 alone on each of the four lines means that there are none."""
    lines = [rows.read(f"the input {ends}", inputs, 1) for ends in ("minima", "maxima")]
    lines += [rows.read(f"the {name}", inputs + 1, inputs + outputs, 1) for name in ("means", "ranges")]
    if all(line.tolist() == [0] for line in lines):
        return np.array(-np.inf), np.array(np.inf), np.zeros(inputs + 1), np.ones(inputs + 1)
    low, high, means, ranges = lines
    if not len(low) == len(high) == inputs < min(len(means), len(ranges)):
        raise rows.error(
            f"expected {inputs} minima and maxima and {inputs + 1} means and ranges, or a 0 for each"
        )
    if not np.all(low <= high):
        raise rows.error(f"the minimum of input {np.argmin(low <= high)} is NaN or above its maximum")
    return low, high, means, ranges


def _network(net: Builder, tensors: list[tuple[Constant, Constant]], *scaling: np.ndarray) -> Network:
    low, high, means, ranges = scaling
    x: Tensor = net.inputs[0]
    (inputs,) = x.shape
    net.label = "normalise"
    x = layers.clip(net, x, Constant.of("minimum", low), Constant.of("maximum", high))
    x = layers.subtract(net, x, Constant.of("input_mean", means[:inputs]))
    x = net.divide(x, Constant.of("input_range", ranges[:inputs]))
    for number, (weight, bias) in enumerate(tensors, start=1):
        net.label = f"layer{number}"
        x = layers.dense(net, x, weight, bias)
        if number < len(tensors):
            net.label = f"relu{number}"
            x = net.activate(x, Hinge())
    net.label = "denormalise"
    x = net.scale(x, Constant.of("output_range", ranges[inputs:]))
    return net.finish(net.shift(x, Constant.of("output_mean", means[inputs:])))
