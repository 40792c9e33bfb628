"""The part of SMT-LIB that VNN-LIB uses: declarations, and formulas over linear comparisons."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise

from intsens.arithmetic import to_exact
from intsens.errors import InputError, UnsupportedError
from intsens.formats.files import PathLike
from intsens.formats.limits import MAX_EXPANSION, MAX_EXPRESSIONS, MAX_NESTING, check_limit
from intsens.formats.properties.formulas import (
    Constraint,
    Formula,
    Junction,
    check_clauses,
    conjuncts,
    size_of,
)
from intsens.formats.text import DECIMAL, checked_size, located, quoted, read_lines

_TOKEN = re.compile(r'[()]|;.*|"[^"]*"|[^\s();]+')
_COMMENT_OR_STRING = re.compile(r';.*|"[^"\n]*"')
_VARIABLE = re.compile(r"[XY]_(?:0|[1-9][0-9]{0,8})")
_IGNORED = {"set-logic", "set-info", "set-option", "check-sat", "get-model", "get-value", "exit"}
_COMPARISONS = {">=": (1, False), ">": (1, True), "<=": (-1, False), "<": (-1, True)}  # sign, strict
_ONE = ""  # stands for the constant among a term's variables
_Term = dict[str, Fraction]


@dataclass
class _List:
    line: int
    items: list[str | _List] = field(default_factory=list)


def _check_length(lines: list[str]) -> None:
    """Count the expressions by their parentheses, which takes a sliver of the time that parsing them does."""
    code = _COMMENT_OR_STRING.sub("", "\n".join(lines))
    check_limit(code.count("("), MAX_EXPRESSIONS, "expressions in parentheses")


class Script:
    """A file's numbers of inputs and outputs, and the conjuncts of all its assertions."""

    def __init__(self, path: PathLike) -> None:
        lines = read_lines(path)
        with located(path):
            _check_length(lines)
        self._declared: set[str] = set()
        self._line = self._coefficients = 0
        self._clauses = 1  # of the assertions so far, multiplied out
        self.conjuncts: list[Formula] = []
        try:
            for command in self._commands(lines):
                self._run(command)
        except InputError as error:
            raise type(error)(f"{path}, line {self._line}: {error}") from None
        self.n_inputs, self.n_outputs = self._count("X", path), self._count("Y", path)
        if not self.n_inputs:
            raise InputError(f"{path}: the file declares no input X_0")

    def _count(self, letter: str, path: PathLike) -> int:
        count = sum(name[0] == letter for name in self._declared)
        for index in range(count):
            if f"{letter}_{index}" not in self._declared:
                raise InputError(f"{path}: {letter}_{index} is not declared, but a later one is")
        return count

    def _commands(self, lines: list[str]) -> Iterator[_List]:
        unclosed: list[_List] = []
        for number, line in enumerate(lines, start=1):
            for match in _TOKEN.finditer(line):
                self._line, token = number, match[0]
                if token == "(":
                    unclosed.append(_List(number))
                    check_limit(len(unclosed), MAX_NESTING, "nested parentheses")
                elif token[0] == ";":
                    pass
                elif not unclosed:
                    raise InputError(f"{quoted(token)} stands outside any command")
                elif token != ")":
                    unclosed[-1].items.append(token)
                elif len(unclosed) > 1:
                    unclosed[-2].items.append(unclosed.pop())
                else:
                    yield unclosed.pop()
        if unclosed:
            self._line = unclosed[0].line
            raise InputError("this command's parenthesis is never closed")

    def _split(self, expression: _List) -> tuple[str, list[str | _List]]:
        self._line = expression.line
        if not expression.items or not isinstance(expression.items[0], str):
            raise InputError("an opening parenthesis must be followed by a command or an operator")
        return expression.items[0], expression.items[1:]

    def _run(self, command: _List) -> None:
        match self._split(command):
            case "assert", [formula]:
                parts = list(conjuncts(self._formula(formula, negated=False)))
                self.conjuncts += parts
                self._line = command.line
                for choice in (part for part in parts if isinstance(part, Junction)):
                    self._clauses *= size_of(choice).clauses
                    check_clauses(self._clauses)
            case ("declare-const", [str(name), sort]) | ("declare-fun", [str(name), _List(items=[]), sort]):
                if not _VARIABLE.fullmatch(name) or sort != "Real":
                    raise UnsupportedError(f"{quoted(name)} must be a Real named like X_0 or Y_0")
                if name in self._declared:
                    raise InputError(f"{name} is declared twice")
                self._declared.add(name)
            case "assert", _:
                raise InputError("'assert' takes one formula; check the parentheses")
            case "declare-const" | "declare-fun", _:
                raise InputError("a declaration is written (declare-const X_0 Real)")
            case "vnnlib-version" | "declare-network", _:
                raise UnsupportedError("this is VNN-LIB 2; write the property with X_0, X_1, … and Y_0, …")
            case name, _ if name not in _IGNORED:
                raise UnsupportedError(f"the command {quoted(name)} is not supported")

    def _formula(self, expression: str | _List, negated: bool) -> Formula:
        """The formula, or its negation, with every `not` pushed into the comparisons."""
        if isinstance(expression, str):
            if expression not in ("true", "false"):
                raise InputError(f"expected a formula such as (<= X_0 1), but found {quoted(expression)}")
            return Junction((expression == "true") != negated, [])
        match self._split(expression):
            case ("and" | "or") as name, [_, *_] as operands:
                parts = [self._formula(operand, negated) for operand in operands]
                return Junction((name == "and") != negated, parts)
            case "not", [operand]:
                return self._formula(operand, not negated)
            case "=>", [_, *_, conclusion] as operands:
                premises = [self._formula(operand, not negated) for operand in operands[:-1]]
                return Junction(negated, [*premises, self._formula(conclusion, negated)])
            case ("<=" | "<" | ">=" | ">" | "=") as name, [_, _, *_] as operands:
                parts = [
                    self._comparison(left, right, *_COMPARISONS[each], negated)
                    for left, right in pairwise([self._term(operand) for operand in operands])
                    for each in (("<=", ">=") if name == "=" else (name,))
                ]
                return parts[0] if len(parts) == 1 else Junction(not negated, parts)
            case name, operands:
                raise UnsupportedError(
                    f"{quoted(name)} of {len(operands)} operands is not a supported formula"
                )

    def _comparison(self, left: _Term, right: _Term, sign: int, strict: bool, negated: bool) -> Formula:
        greater, lesser = (left, right) if (sign > 0) != negated else (right, left)
        term, strict = self._added(dict(greater), lesser, -1), strict != negated
        constant = term.pop(_ONE, Fraction(0))
        if not term:
            return Junction(constant > 0 if strict else constant >= 0, [])
        inputs = {int(name[2:]): value for name, value in term.items() if name[0] == "X"}
        outputs = {int(name[2:]): value for name, value in term.items() if name[0] == "Y"}
        return Constraint(inputs, outputs, constant, strict)

    def _term(self, expression: str | _List) -> _Term:
        if isinstance(expression, str):
            if expression in self._declared:
                return {expression: Fraction(1)}
            if DECIMAL.fullmatch(expression):
                return {_ONE: checked_size(Fraction(to_exact(expression)))}
            raise InputError(f"{quoted(expression)} is neither a number nor a declared variable")
        name, operands = self._split(expression)
        if name not in ("+", "-", "*", "/") or len(operands) < 1 + (name == "/"):
            raise UnsupportedError(f"{quoted(name)} of {len(operands)} operands is not a linear term")
        result, *rest = map(self._term, operands)
        self._line = expression.line
        if name == "-" and not rest:
            return self._added({}, result, -1)
        for term in rest:
            if name in "+-":
                self._added(result, term, 1 if name == "+" else -1)
                continue
            if name == "*" and result.keys() <= {_ONE}:
                result, term = term, result
            if not term.keys() <= {_ONE}:
                raise UnsupportedError("a product or a quotient of variables is not linear")
            factor = term.get(_ONE, Fraction(0))
            if name == "/" and not factor:
                raise InputError("this divides by zero")
            result = self._added({}, result, factor if name == "*" else 1 / factor)
        return result

    def _added(self, total: _Term, term: _Term, factor: Fraction | int) -> _Term:
        """Add factor·term to the total, in place."""
        self._coefficients += len(term)
        check_limit(self._coefficients, MAX_EXPANSION, "operations on coefficients")
        for name, coefficient in term.items():
            value = coefficient * factor
            if name in total:
                value += total.pop(name)
            if value:
                total[name] = checked_size(value)
        return total
