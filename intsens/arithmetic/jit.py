"""How Numba compiles this package: lazily, in strict IEEE arithmetic, and once for each machine.

Numba's own disk cache misses a change in a function inlined from another file, and shares one index
between processes. Here each compiled kernel is one file, named by a hash of all that went into it.
"""

import contextlib
import hashlib
import marshal
import os
import pickle
import sys
import uuid
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_listeners: list[Callable[[str], object]] = []


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a loop on its first call, without the GIL, and keep it on disk. Closures are cached too."""
    dispatcher: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = _DiskCache(function)
    return dispatcher


def typed_kernel(*arguments: Any) -> Callable[[Callable[..., Any]], Any]:
    """A `kernel` compiled for these Numba types alone. Others are converted, as writable to read-only."""

    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher = kernel(function)

        def compile_once(*_: object) -> Any:
            with global_compiler_lock:
                if not dispatcher.overloads:
                    dispatcher.compile(arguments)
                    dispatcher.disable_compile()
            return dispatcher

        dispatcher._compile_for_args = compile_once
        return dispatcher

    return decorate


def on_floats(function: Any, name: str) -> Callable[..., Any]:
    """An inlined function of two to four floats, compiled now and called with no dispatch on types."""
    count = function.__code__.co_argcount
    wrapper: Any = {
        2: lambda a, b: function(a, b),
        3: lambda a, b, c: function(a, b, c),
        4: lambda a, b, c, d: function(a, b, c, d),
    }[count]
    wrapper.__name__ = f"{name}_one"
    dispatcher = kernel(wrapper)
    dispatcher.targetoptions["nogil"] = False  # giving up the GIL would take longer than the work
    return dispatcher.compile((numba.float64,) * count)


def inlined(function: Callable[..., Any]) -> Any:
    """A scalar helper that LLVM always inlines, so that the loops that call it vectorise."""
    return numba.njit(forceinline=True, **_OPTIONS)(function)


def on_compile(callback: Callable[[str], object]) -> None:
    """Call `callback(name)` whenever a kernel is not in the cache and is about to be compiled."""
    _listeners.append(callback)


def cache_folder() -> Path:
    """Where compiled kernels are kept: $INTSENS_CACHE_DIR, or else the user's cache folder."""
    return Path(os.environ.get("INTSENS_CACHE_DIR") or platformdirs.user_cache_dir("intsens")) / "kernels"


class _DiskCache(NullCache):
    """One file for each signature, put in place atomically, so that concurrent runs can't mix entries."""

    def __init__(self, function: Any) -> None:
        self._function = function
        self._digest = ""

    def _path(self, signature: Any, codegen: Any) -> Path:
        if not self._digest:
            parts = [_source(__file__), *_ingredients(self._function, set())]
            self._digest = hashlib.sha256(b"\0".join(parts)).hexdigest()
            # Machine-code symbols are named after the function, and two closures must not share one.
            self._function.__qualname__ += f"_{self._digest[:16]}"
        key = (self._digest, signature, codegen.magic_tuple(), sys.version, numba.__version__, np.__version__)
        name = f"{self._function.__name__.strip('<>')}-{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}"
        return cache_folder() / name

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)  # machine code needs only this, and not the compiler's many imports
        with contextlib.suppress(OSError):
            stored = self._path(sig, target_context.codegen()).read_bytes()
            if hashlib.sha256(stored[32:]).digest() == stored[:32]:  # a damaged file is compiled again
                return CompileResult._rebuild(target_context, *pickle.loads(stored[32:]))
        for listener in _listeners:
            listener(self._function.__name__)
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # it holds addresses that only this process can use
            return
        path, payload = self._path(sig, cres.codegen), dumps(cres._reduce())
        draft = path.with_name(f"{uuid.uuid4().hex}.tmp")
        with contextlib.suppress(OSError):  # with nowhere to write, the next run compiles again
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(hashlib.sha256(payload).digest() + payload)
            draft.replace(path)


def _ingredients(value: Any, seen: set[int]) -> Iterator[bytes]:
    """All that Numba freezes into code that uses `value`: functions, their sources, and constants."""
    value = getattr(value, "py_func", None) or getattr(value, "_defn", value)  # jitted, or an intrinsic
    if isinstance(value, FunctionType):
        yield f"{value.__module__}.{value.__name__}".encode()  # loading a kernel imports its modules
        if id(value) not in seen:
            seen.add(id(value))
            yield _source(value.__code__.co_filename)
            yield from _ingredients(value.__code__, seen)
            yield from _ingredients(_referenced(value), seen)
    elif isinstance(value, CodeType):  # generated functions have no source file
        yield value.co_code + marshal.dumps(value.co_names, 2)
        yield from _ingredients(value.co_consts, seen)
    elif isinstance(value, tuple):
        yield b"(%d" % len(value)
        for item in value:
            yield from _ingredients(item, seen)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype}{value.shape}".encode() + value.tobytes()
    elif isinstance(value, int | float | complex | str | np.generic):
        yield repr(value).encode()
    else:  # a module, a type or a library's function
        yield str(getattr(value, "__name__", type(value).__name__)).encode()


def _referenced(function: FunctionType) -> tuple[Any, ...]:
    """The defaults, closure and globals of a function, and what it reads from this package's modules."""
    names = list(_names(function.__code__))
    values = [function.__defaults__, *(cell.cell_contents for cell in function.__closure__ or ())]
    values += [function.__globals__[name] for name in names if name in function.__globals__]
    ours = [vars(v) for v in values if isinstance(v, ModuleType) and v.__name__.startswith("intsens.")]
    return (*values, *(module[name] for module in ours for name in names if name in module))


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


@cache
def _source(filename: str) -> bytes:
    path = Path(filename)
    return hashlib.sha256(path.read_bytes()).digest() if path.is_file() else b""
