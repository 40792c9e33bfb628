"""The state of the process: rounding modes, threads, imports and the cache of kernels."""

import ctypes
import ctypes.util
import os
import platform
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import flint
import numpy as np
import pytest

from intsens import Box, FloatEnvironmentError, Interval
from intsens.arithmetic import Matrix
from intsens.arithmetic.doubles.products import DenseFactor
from tests.arithmetic.oracle import ends

DOWNWARD, UPWARD, TO_ZERO, FLUSH, DENORMALS_ARE_ZERO = 0x2000, 0x4000, 0x6000, 0x8000, 0x40
needs_mxcsr = pytest.mark.skipif(
    (platform.machine(), platform.libc_ver()[0]) != ("x86_64", "glibc"),
    reason="sets x86-64 modes through glibc",
)


@contextmanager
def processor_mode(bits):
    """Set bits of this thread's MXCSR register, which is the last field of glibc's fenv_t."""
    libm, before = ctypes.CDLL(ctypes.util.find_library("m")), ctypes.create_string_buffer(32)
    libm.fegetenv(before)
    libm.fesetenv(before.raw[:28] + struct.pack("I", struct.unpack("I", before.raw[28:])[0] | bits))
    try:
        yield
    finally:
        libm.fesetenv(before)


@needs_mxcsr
@pytest.mark.parametrize("bits", [DOWNWARD, UPWARD, TO_ZERO, FLUSH, DENORMALS_ARE_ZERO])
def test_another_mode_is_refused(bits):
    x = Interval([1.0, 2.0], 3.0)
    m, box = Matrix(x[None]), Box(["0.1"], [1])
    work = [lambda: x + x, lambda: x[0] / 3, x.sqrt, x.sum, lambda: x @ x, lambda: m.apply(x)]
    work += [lambda: Interval("0.1"), lambda: x.contains(1), x.exact_bounds, lambda: str(x)]
    work += [lambda: x.width, lambda: x.is_empty, lambda: Box([5e-324], [1]), lambda: box.snap([0.0])]
    for attempt in work:
        with processor_mode(bits), pytest.raises(FloatEnvironmentError, match=r"rounding|flushing"):
            attempt()
    assert box.snap([0.0]) == 0.1 and x.sum() == Interval(3, 6)


@needs_mxcsr
@pytest.mark.parametrize("bits", [DOWNWARD, UPWARD, TO_ZERO, FLUSH | DENORMALS_ARE_ZERO])
def test_products_are_sound_whatever_mode_a_blas_thread_has(bits, monkeypatch):
    multiply = DenseFactor._multiply

    def in_that_mode(*arguments):
        with processor_mode(bits):
            return multiply(*arguments)

    monkeypatch.setattr(DenseFactor, "_multiply", in_that_mode)
    rng = np.random.default_rng(15)
    for left, right in [(1, 1), (1e-160, 1e-150), (1e-310, 1e100), (1e100, 1e-310), (1e154, 1e154)]:
        for radius in (0.0, 1e-3):
            w, x = Interval.around(rng.random((4, 200)), radius) * left, Interval(rng.random(200) * right)
            assert (Interval(w, precision=200) @ x).subset(Matrix(w).apply(x)).all()


def test_threads_at_different_precisions_do_not_meet():
    def work(precision):
        x = Interval([1, 2, 3], precision=precision)
        for _ in range(40):
            x = (x / 7 + x @ x / 100).sqrt()
        return ends(x)

    precisions, before, interval = [64, 300] * 2, flint.ctx.prec, sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(work, precisions))
    finally:
        sys.setswitchinterval(interval)
    assert results == [work(precision) for precision in precisions] and flint.ctx.prec == before


def start(code, folder, cache):
    environment = {**os.environ, "INTSENS_CACHE_DIR": str(cache), "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.Popen([sys.executable, "-c", code], cwd=folder, env=environment, stdout=subprocess.PIPE)


def output(process):
    words = process.communicate()[0].decode().split()
    assert process.returncode == 0
    return words


def test_arb_arithmetic_and_text_never_import_numba(tmp_path):
    code = """
import sys, numpy
from intsens import Box, Interval, ieee1788 as std
str(Interval("[0.1, 0.2]")), repr(Box([0], [1]).outer())
x = Interval.around([[1, 2], [3, 4]], "0.1", precision=80)
y = (x @ x / x).sqrt().sum(0)
y.lo, y.width, y.mid, y.rad, y.mag, y.lower, y.midpoint, str(y), y.contains(1), numpy.tanh(y) ** 3
x = std.text_to_interval("[0.1, 0.2]", decorated=True, precision=99)
std.sin_rev(std.fma(x, x, std.exp(-x)), x + 1), std.round_ties_to_away(x), str(x), std.interval_to_exact(x)
print("numba" in sys.modules)
"""
    assert output(start(code, tmp_path, tmp_path)) == ["False"]


def test_kernels_are_cached_until_something_they_inline_changes(tmp_path):
    helper = "from intsens.arithmetic.jit import inlined\n@inlined\ndef step(x):\n    return x + {}\n"
    code = """
from helper import step
from intsens.arithmetic.jit import kernel, on_compile
on_compile(lambda name: print("compiling"))
def scaled(factor):
    return kernel(lambda x: factor * step(x))
print(scaled(1)(1), scaled(10)(1))
"""
    cache = tmp_path / "cache"
    (tmp_path / "helper.py").write_text(helper.format(1))
    racing = [start(code, tmp_path, cache) for _ in range(2)]
    assert [output(process)[-2:] for process in racing] == [["2", "20"]] * 2
    damaged, _ = (cache / "kernels").iterdir()
    damaged.write_bytes(damaged.read_bytes()[:-100])
    assert output(start(code, tmp_path, cache)) == ["compiling", "2", "20"]  # the other one is loaded
    (tmp_path / "helper.py").write_text(helper.format(2))
    unwritable = tmp_path / "helper.py" / "cache"
    for process in [start(code, tmp_path, folder) for folder in (cache, unwritable)]:
        assert output(process) == ["compiling", "compiling", "3", "30"]


def test_a_kernel_whose_module_has_moved_is_compiled_again(tmp_path):
    """Loading a kernel imports its module by name, so the same source under a new name needs a new entry."""
    source = """
import numpy as np
from intsens.arithmetic.jit import kernel, on_compile
on_compile(lambda name: print("compiling"))
ones = kernel(lambda n: np.ones(n))
"""
    (tmp_path / "old.py").write_text(source)
    assert output(start("import old; print(*old.ones(1))", tmp_path, tmp_path)) == ["compiling", "1.0"]
    (tmp_path / "old.py").rename(tmp_path / "new.py")
    assert output(start("import new; print(*new.ones(1))", tmp_path, tmp_path)) == ["compiling", "1.0"]
