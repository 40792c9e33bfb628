import math
import pickle
import random
from fractions import Fraction as F
from itertools import product
from operator import eq, ge, gt, le, lt

import pytest

from intsens import Box, InputError, LimitError, read_property
from intsens.formats.properties.formulas import Constraint
from intsens.formats.properties.vnnlib import Case

DECLARED = "".join(f"(declare-const {name} Real)" for name in ["X_0", "Y_0", "Y_1", "Y_2"]) + "\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "p.vnnlib").write_text(DECLARED + text, encoding="utf-8")
        return read_property(tmp_path / "p.vnnlib")

    return read


def is_unsafe(found, x, y):
    def holds(c):
        value = c.constant + sum(a * v[i] for m, v in [(c.inputs, x), (c.outputs, y)] for i, a in m.items())
        return value > 0 if c.strict else value >= 0

    return any(
        case.box.contains(x) and any(all(map(holds, clause)) for clause in case.clauses)
        for case in found.cases
    )


def test_an_empty_box_is_named_and_holds_no_case(read):
    found = read("(assert (>= X_0 1.5))(assert (<= X_0 0.5))")
    assert (found.cases, found.empty) == ((), ("the input box is empty: 1.5 ≤ X_0 ≤ 0.5",))
    found = read("(assert (>= X_0 1.5))(assert (or (<= X_0 0.5) (<= X_0 2)))")
    assert found.cases == (Case(Box([1.5], [2], ["X_0"]), ((),)),)
    assert len(found.empty) == 1


def test_asserts_are_conjoined(read):
    found = read("(assert (<= 0 X_0 1))(assert (or (>= Y_0 0.9) (<= Y_0 -1)))(assert (<= Y_0 0.5))")
    assert not any(is_unsafe(found, [F(k, 20)], [F(k, 20)]) for k in range(21))
    assert is_unsafe(found, [0], [-1])


def test_no_space_between_constraints(read):
    [case] = read("(assert (and (<= Y_1 Y_0)(<= Y_2 Y_0)))").cases
    assert case.clauses == ((Constraint({}, {0: 1, 1: -1}, 0), Constraint({}, {0: 1, 2: -1}, 0)),)
    assert case.box == Box([-math.inf], [math.inf], ["X_0"])


def test_a_near_miss_is_safe(read):
    found = read("(assert (>= Y_0 0.1))")
    assert is_unsafe(found, [0], [F("0.1")])
    assert not is_unsafe(found, [0], [F("0.1") - F("1e-14")])
    assert pickle.loads(pickle.dumps(found)) == found


def random_term(rng):
    a = rng.choice(["2", "-1", "0.5", "0"])
    return rng.choice(
        [
            ("X_0", lambda x, y: x),
            ("X_0", lambda x, y: x),
            (a, lambda x, y: F(a)),
            (f"(- {a})", lambda x, y: -F(a)),
            (f"(* {a} X_0 2)", lambda x, y: F(a) * x * 2),
            (f"(- Y_0 (/ (+ X_0 {a}) 2) 1)", lambda x, y: y - (x + F(a)) / 2 - 1),
        ]
    )


def random_formula(rng, depth):
    """Its text, and its meaning as a function of x and y."""
    if not depth:
        name, test = rng.choice([("<=", le), ("<", lt), (">=", ge), (">", gt), ("=", eq)])
        (a, f), (b, g) = random_term(rng), random_term(rng)
    else:
        name, test = rng.choice([("and", min), ("or", max), ("=>", le)])
        (a, f), (b, g) = random_formula(rng, depth - 1), random_formula(rng, rng.randrange(depth))
    if rng.random() < 0.3:
        return f"(not ({name} {a} {b}))", lambda x, y: not test(f(x, y), g(x, y))
    return f"({name} {a} {b})", lambda x, y: test(f(x, y), g(x, y))


def test_the_cases_mean_what_the_formula_means(read):
    rng = random.Random(1)
    for _ in range(120):
        (first, f), (second, g) = random_formula(rng, 3), random_formula(rng, rng.randrange(2))
        found = read(f"(assert {first})\n(assert {second})")
        assert len({case.box for case in found.cases}) == len(found.cases)
        for x, y in product([F(k, 2) for k in range(-3, 6)], [0, 1, 2]):
            assert is_unsafe(found, [x], [y]) == (f(x, y) and g(x, y))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(assert (<= X_1 0))", "line 2: 'X_1' is neither"),
        ("(assert\n(<= (* X_0 Y_0) 0))", "line 3: .* not linear"),
        ("(assert (<= X_0 (/ 1 0)))", "divides by zero"),
        ("(assert (<= X_0 nan))", "'nan' is neither"),
        ("(assert (<= X_0 1)\n\n", "line 2: .* never closed"),
        ("(assert (<= X_0 1)))", "outside any command"),
        ("(assert (<= X_0 1) (<= Y_0 1))", "takes one formula"),
        ("(declare-const X_2 Real)", "X_1 is not declared"),
        ("(declare-const X_1 Int)", "must be a Real"),
        ("(push 1)", "not supported"),
    ],
)
def test_errors(read, text, message):
    with pytest.raises(InputError, match=rf"p\.vnnlib.*{message}"):
        read(text)


CHOICE = "(or (<= Y_0 0) (<= Y_1 0))"


@pytest.mark.parametrize(
    "text",
    [
        "(" * 100_000,
        f"(assert {CHOICE})" * 200,
        f"(assert {CHOICE})" * 16 + "(assert (<= Y_2 0))" * 100,
        "(assert (<= X_0 (* " + "1e300 " * 1000 + ")))",
        "(assert (<= X_0 1e999999999))",
    ],
    ids=["nesting", "clauses", "expansion", "product", "exponent"],
)
def test_limits(read, text):
    with pytest.raises(LimitError):
        read(text)


def test_limits_are_met_before_the_rest_is_parsed(read):
    with pytest.raises(LimitError, match="expressions in parentheses"):
        read("stray " + "()" * 2_000_001)
    with pytest.raises(LimitError, match=r"line \d+: 131,072 clauses"):
        read(f"(assert {CHOICE})\n" * 17 + "stray")
    assert len(read(";" + "(" * 2_000_001).cases) == 1


def test_bounds_beside_a_choice_are_not_multiplied_out(read):
    [case] = read(f"(assert (and {'(<= X_0 1)' * 5000} {CHOICE * 10}))").cases
    assert len(case.clauses) == 1024


def test_the_deepest_nesting_reads(read):
    text = "(assert " + "(or false (and true " * 49 + "(<= X_0 1)" + ")" * 99
    assert read(text).cases[0].box.upper == (1,)


def test_every_shared_file(shared):
    found = {path.name: read_property(path) for path in shared.glob("networks/**/*.vnnlib")}
    assert len(found) >= 30
    assert all(each.cases and not each.empty for each in found.values())
    assert all(case.box.outer().is_bounded.all() for each in found.values() for case in each.cases)
    assert [len(case.clauses) for case in found["prop_6.vnnlib"].cases] == [4, 4]
    mnist = found["prop_0_0.03.vnnlib"]
    assert (mnist.n_inputs, mnist.n_outputs, len(mnist.cases[0].clauses)) == (784, 10, 9)
