"""Share work among this machine's cores. Kernels and BLAS release the GIL."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@cache
def _pool(pid: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads don't survive a fork."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return ThreadPoolExecutor(min(cores, 8), thread_name_prefix="intsens")


@contextmanager
def single_blas_thread() -> Iterator[None]:
    """Tasks fill the cores, and their products are too small to share out. Results then repeat exactly."""
    with _blas().limit(limits=1):
        yield


def local_threads() -> ThreadPoolExecutor:
    """The package's thread pool. Its tasks must not wait for other tasks."""
    return _pool(os.getpid())


def in_parallel(work: Callable[[slice], T], count: int, size: int) -> list[T]:
    """`work` on each run of `size` items out of `count`, in order."""
    if count <= size:
        return [work(slice(None))]
    with single_blas_thread():
        return list(
            local_threads().map(work, [slice(start, start + size) for start in range(0, count, size)])
        )
