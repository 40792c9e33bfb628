"""The two entry points, each in a process of its own, as an installed package gets them."""

import subprocess
import sys

import pytest

from intsens.arithmetic.jit import cache_folder

CACHE = cache_folder().parent  # pytester moves the home folder, which would compile every kernel again
LIGHT = {"intsens", "intsens.testing", "intsens.testing.pytest_plugin", "intsens.testing.hypothesis_plugin"}
LOADED = "{name for name in sys.modules if name.split('.')[0] in ('intsens', 'numpy', 'numba', 'flint')}"

GATES = """
import os
import pytest
from intsens import Box, Network

def network(gain):
    return Network.dense([[[3.0], [1.0]], [[gain, -2.0]]], [[-1.0, 0.5], [0.0]], "tanh")

CHANGED = "CHANGED" in os.environ

@pytest.mark.parametrize("gain", [1.0, 2.0])
def test_same(intsens_baseline, gain):
    intsens_baseline.error(network(gain), Box([-1], [1]), 0.1)

class TestChanged:
    def test_steeper(self, intsens_baseline):
        controller = network(2.0 + CHANGED)
        intsens_baseline.derivative(controller, Box([-1], [1]))

    def test_hurried(self, intsens_baseline):
        intsens_baseline.error(network(2.0), Box([-1], [1]), 0.1, max_boxes=1 if CHANGED else None)

if CHANGED:
    def test_new(intsens_baseline):
        intsens_baseline.error(network(1.0), Box([-1], [1]), 0.1)
"""


def python(program):
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_run_that_does_not_use_the_plugin_imports_almost_nothing(pytester):
    pytester.makepyfile(f"""
        import sys
        import hypothesis

        def test_modules():
            assert {LOADED} == {LIGHT}
    """)
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(passed=1)
    result.stdout.no_fnmatch_line("intsens baselines*")


def test_record_in_parallel_and_then_get_each_verdict(pytester, monkeypatch):
    def files():
        return {path: path.read_bytes() for path in pytester.path.glob("intsens_baselines/test_gates/*")}

    monkeypatch.setenv("INTSENS_CACHE_DIR", str(CACHE))
    pytester.makepyfile(test_gates=GATES)
    result = pytester.runpytest_subprocess("--intsens-update", "-n", "2")
    result.assert_outcomes(passed=4)
    result.stdout.fnmatch_lines(["intsens baselines: 4 recorded"])
    recorded = files()
    monkeypatch.setenv("CHANGED", "1")
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(passed=2, failed=3)
    result.stdout.fnmatch_lines(
        [
            "E*proved worse: the derivative of output 0 in input 0 exceeds*",
            "E*assert_derivative_below(controller, *",
            "E*undecided: the error of output 0*",
            "E*there is no baseline*",
            "intsens baselines: 1 missing, 2 proved fine, 1 proved worse, 1 undecided",
        ]
    )
    assert len(recorded) == 4 and files() == recorded


@pytest.mark.parametrize("step", [1, -1])
def test_from_type_works_in_either_order_of_imports(step):
    imports = [
        "from hypothesis import Phase, find, settings, strategies as st",
        "from intsens import Box, Interval, Network",
    ]
    python(
        "\n".join(imports[::step]) + "\nfor kind in Box, Interval, Network:\n"
        "    found = find(st.from_type(kind), lambda x: True, settings=settings(phases=[Phase.generate]))\n"
        "    assert isinstance(found, kind)"
    )


def test_the_assertions_need_neither_pytest_nor_hypothesis():
    python(
        "import sys; sys.modules.update(pytest=None, hypothesis=None)\n"
        "from intsens import Interval; from intsens.testing import Baseline, assert_enclosed\n"
        "assert_enclosed(0.5, Interval(0, 1))"
    )
