"""Every statement of the ITF1788 suite: one at a time, in arrays, and on Arb endpoints."""

import warnings
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from mpmath import mp

from intsens import Interval, ieee1788
from intsens.ieee1788 import DecoratedInterval
from tests.arithmetic import itl

EMPTY, NAI = itl.value("[empty]"), itl.value("[nai]")


def places(file, *lines):
    return [f"{file}.itl:{line}" for line in lines]


#: Statements that are wrong, and what they should say.
WRONG = {
    "libieeep1788_num.itl:168": {"arguments": (NAI,)},  # midRad is given a second argument
    "mpfi.itl:603": {"results": (0.0,)},  # expects a width of −0, where 12.12.8 asks for +0
}

#: Literals whose ends are closer than a rounding error. The suite expects PossiblyUndefinedOperation, the
#: signal of a parser that can't order them. This one is exact: the first is in order, the others are not.
REVERSED = {"signal": "UndefinedOperation"}
DECIDED = {
    "ieee1788-exceptions.itl:18": {"signal": None},
    **dict.fromkeys(places("libieeep1788_class", 136, 137, 138), REVERSED | {"results": (EMPTY,)}),
    **dict.fromkeys(places("libieeep1788_class", 229, 230, 231), REVERSED | {"results": (NAI,)}),
}

#: Reverse functions that the suite expects wider than need be, with the true ends of the solutions as a
#: function of the ends of c. A second line number is the same statement on decorated intervals.
NOT_TIGHTEST = {
    place: ends
    for statements, ends in [
        (places("libieeep1788_rev", 276, 477), lambda _, b: (1 / mp.root(b, 7), mp.inf)),
        (places("libieeep1788_rev", 277, 478), lambda a, _: (-mp.inf, -1 / mp.root(-a, 7))),
        (places("libieeep1788_rev", 555, 595), lambda a, _: (mp.asin(a), mp.pi - mp.asin(a))),
        (places("libieeep1788_rev", 633, 675), lambda *_: (+mp.pi, +mp.pi)),
        (places("libieeep1788_rev", 642, 684), lambda _, b: (mp.acos(b), 2 * mp.pi - mp.acos(b))),
        (places("libieeep1788_rev", 643, 685), lambda _, b: (mp.acos(b) - 2 * mp.pi, -mp.acos(b))),
        (places("libieeep1788_rev", 711, 735), lambda a, b: (mp.atan(a) - mp.pi, mp.atan(b))),
        (places("libieeep1788_rev", 713, 737), lambda a, b: (mp.atan(a) - mp.pi, mp.atan(b) + mp.pi)),
        (places("pow_rev", 609, 642), lambda *_: (-mp.inf, -0.5)),  # (1/4)^t ≥ 2 just when t ≤ −1/2
    ]
    for place in statements
}

#: atan2 on a box that ends on the negative x axis. Its restriction to the box is continuous, and it is not
#: continuous at those points. So it is dac and not com (11.2), as the suite says: the statement is run as is.
DISPUTED = "libieeep1788_elem.itl:3942"


def bare(x):
    return x._bare if isinstance(x, DecoratedInterval) else x


def corrected(statement):
    if statement.place not in NOT_TIGHTEST:
        return replace(statement, **(WRONG | DECIDED).get(statement.place, {}))
    c, (loose,) = statement.arguments[0], statement.results
    with mp.workprec(300):
        tightest = Interval(*NOT_TIGHTEST[statement.place](mp.mpf(c.lo), mp.mpf(c.hi)))
    assert tightest.subset(bare(loose))
    return replace(
        statement, results=(tightest if loose is bare(loose) else ieee1788.set_dec(tightest, "trv"),)
    )


@pytest.fixture(scope="module")
def as_written(shared):
    return [statement for path in sorted((shared / "itf1788").glob("*.itl")) for statement in itl.read(path)]


@pytest.fixture(scope="module")
def suite(as_written):
    return [corrected(statement) for statement in as_written]


def same(got, expected):
    if isinstance(expected, DecoratedInterval):
        kind = isinstance(got, DecoratedInterval)
        return kind and got.decoration == expected.decoration and same(bare(got), bare(expected))
    if isinstance(expected, Interval):
        return isinstance(got, Interval) and (got.lo, got.hi) == (expected.lo, expected.hi)
    if type(expected) in (int, float):  # to the bit, so that the sign of a zero counts
        return isinstance(got, float) and got.hex() == float(expected).hex()
    return got == expected


def run(name, arguments):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        results = itl.function_for(name)(*arguments)
    return results if isinstance(results, tuple) else (results,), [w.category.__name__ for w in caught]


def passes(statement):
    results, signals = run(statement.name, statement.arguments)
    right = len(results) == len(statement.results) and all(map(same, results, statement.results, strict=True))
    return right and signals == [statement.signal] * bool(statement.signal)


def batches(statements, convert=lambda x: x):
    """The statements that can share a call, and their arguments stacked into arrays."""
    groups = defaultdict(list)
    for statement in statements:
        if statement.name.endswith("_nearest"):  # the vectors differ in length
            continue
        order = statement.arguments[-1] if statement.name.startswith(("pown", "rootn")) else None
        is_bare = isinstance(statement.arguments[-1 - (order is not None)], Interval)
        groups[statement.name, is_bare, order].append(statement)
    for (name, _, order), group in groups.items():
        columns = list(zip(*(statement.arguments for statement in group), strict=True))
        arrays = [convert(np.stack(c)) if isinstance(bare(c[0]), Interval) else np.array(c) for c in columns]
        yield name, group, arrays if order is None else [*arrays[:-1], order]


def test_the_whole_suite_is_read(as_written):
    assert len(as_written) == 9542
    assert len({statement.name for statement in as_written}) == 111
    assert len({statement.place.split(":")[0] for statement in as_written}) == 19


def test_every_statement_passes(suite):
    assert [statement.place for statement in suite if not passes(statement)] == []


def test_each_exception_is_needed(as_written):
    statements = {statement.place: statement for statement in as_written}
    assert passes(statements[DISPUTED])
    with pytest.raises(TypeError):
        passes(statements["libieeep1788_num.itl:168"])
    assert not any(passes(statements[place]) for place in ["mpfi.itl:603", *DECIDED, *NOT_TIGHTEST])


def test_arrays_give_what_scalars_give(suite):
    failed = []
    for name, group, arguments in batches(suite):
        results, signals = run(name, arguments)
        assert signals == sorted({statement.signal for statement in group} - {None}), name
        for i, statement in enumerate(group):
            if not all(same(got[i], want) for got, want in zip(results, statement.results, strict=True)):
                failed.append(statement.place)
    assert failed == []


def test_arb_endpoints_round_to_the_same_results(suite):
    def precise(x):
        return type(x)(x, precision=100)

    failed = []
    for name, group, arguments in batches((s for s in suite if "ToInterval" not in s.name), precise):
        for place, result in enumerate(run(name, arguments)[0]):
            got = result
            if isinstance(bare(result), Interval):
                assert result.precision == 100, name
                got = type(result)(result, precision=53)
            failed += [s.place for i, s in enumerate(group) if not same(got[i], s.results[place])]
    assert failed == []
