"""Share work among this machine's cores. Kernels and BLAS release the GIL."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_NAME = "intsens"
_lock, _limit, _holders = threading.Lock(), ExitStack(), 0


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@cache
def _pool(pid: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads don't survive a fork."""
    return ThreadPoolExecutor(min(os.process_cpu_count() or 1, 8), thread_name_prefix=_NAME)


@contextmanager
def single_blas_thread() -> Iterator[None]:
    """Tasks fill the cores, and their products are too small to share out. Results then repeat exactly.

    The setting belongs to the process, so the last thread to leave restores it.
    """
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_blas().limit(limits=1))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()


def on_threads[T](work: Callable[[Any], T], tasks: Sequence[Any]) -> list[T]:
    """`work` on each task, in order. A task's own tasks run in its thread, or it would wait forever."""
    if len(tasks) < 2 or threading.current_thread().name.startswith(_NAME):
        return [work(task) for task in tasks]
    with single_blas_thread():
        return list(_pool(os.getpid()).map(work, tasks))


def in_parallel[T](work: Callable[[slice], T], count: int, size: int) -> list[T]:
    """`work` on each run of `size` items out of `count`, in order."""
    return on_threads(work, [slice(start, start + size) for start in range(0, max(count, 1), size)])
