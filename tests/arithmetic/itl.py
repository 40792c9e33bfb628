"""A reader for ITL, the language of the ITF1788 test suite: `name arguments = results [signal Name];`."""

import math
import re
from dataclasses import dataclass

import numpy as np

from intsens import Interval, ieee1788
from intsens.ieee1788 import DecoratedInterval, Decoration, Overlap

COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\](?:_\w+)?|\{[^}]*\}|[^\s;]+')
WORDS = {"true": True, "false": False}
WORDS |= {decoration.name.lower(): decoration for decoration in Decoration}
WORDS |= {state.value: state for state in Overlap}
RENAMED = {"isNaI": "is_nai", "sum_sqr": "sum_square"}


@dataclass(frozen=True)
class Statement:
    place: str  # file:line
    name: str
    arguments: tuple
    results: tuple
    signal: str | None


def snake_case(name):
    return RENAMED.get(name) or re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), name)


def function_for(name):
    """The function for an ITL name, which also spells out the optional argument or the result's type."""
    if name.startswith("d-"):
        return lambda *arguments: getattr(ieee1788, snake_case(name[2:]))(*arguments, decorated=True)
    return getattr(ieee1788, snake_case(re.sub("^b-|Bin$|Ten$|_nearest$", "", name)))


def number(token):
    return float.fromhex(token) if "x" in token.lower() else float(token)


def interval(token):
    """Built from floats, so that the expected values owe nothing to the text reader under test."""
    body, _, decoration = token[1:].partition("]")
    body = body.strip()
    if body == "nai":
        return DecoratedInterval.nai()
    ends = {"empty": (math.inf, -math.inf), "entire": (-math.inf, math.inf)}.get(body)
    ends = ends or [number(end.strip()) for end in body.split(",")]
    bare = Interval.unchecked(ends[0], ends[-1])
    return DecoratedInterval.unchecked(bare, WORDS[decoration[1:]]) if decoration else bare


def value(token):
    if token in WORDS:
        return WORDS[token]
    if token[0] == '"':
        return token[1:-1]
    if token[0] == "[":
        return interval(token)
    if token[0] == "{":
        return np.array([number(item.strip()) for item in token[1:-1].split(",")])
    return int(token) if re.fullmatch(r"0|[-+]?[1-9]\d*", token) else number(token)


def read(path):
    """Every statement of one file."""
    text = COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), path.read_text(encoding="utf-8"))
    for line_number, line in enumerate(text.split("\n"), 1):
        if ";" not in line:
            continue
        name, *tokens = TOKEN.findall(line)
        signal = tokens[-1] if tokens[-2] == "signal" else None
        equals = tokens.index("=")
        arguments, results = tokens[:equals], tokens[equals + 1 : -2 if signal else None]
        place = f"{path.name}:{line_number}"
        yield Statement(place, name, tuple(map(value, arguments)), tuple(map(value, results)), signal)
