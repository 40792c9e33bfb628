"""Run a function on many tasks: on this machine's cores, or on any `concurrent.futures.Executor`."""

import pickle
import uuid
from collections import OrderedDict
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor
from typing import Any

from intsens.arithmetic.threads import on_threads, single_blas_thread

_RECEIVED: OrderedDict[str, Any] = OrderedDict()  # in a worker: the latest shared objects, by key
_KEPT = 4


class Workers:
    """Calls `function(shared, *task)` for each task. A remote worker gets `shared` only while it lacks it."""

    def __init__(self, executor: Executor | None, shared: Any) -> None:
        self._executor, self._shared, self._key = executor, shared, uuid.uuid4().hex
        self._payload: bytes | None = None

    def map(self, function: Callable[..., Any], tasks: Sequence[tuple[Any, ...]]) -> list[Any]:
        """The results, in order. Tasks that a broken executor loses are run here."""
        if len(tasks) < 2 or self._executor is None:
            return on_threads(lambda task: function(self._shared, *task), tasks)
        if isinstance(self._executor, ThreadPoolExecutor):
            return list(self._executor.map(lambda task: function(self._shared, *task), tasks))
        try:
            return self._map_remotely(self._executor, function, tasks)
        except BrokenExecutor:
            self._executor = None
            return self.map(function, tasks)

    def _map_remotely(
        self, executor: Executor, function: Callable[..., Any], tasks: Sequence[tuple[Any, ...]]
    ) -> list[Any]:
        results: dict[int, Any] = {}
        attempt = 0
        while missing := [number for number in range(len(tasks)) if number not in results]:
            # A worker that lacks the object says so at once. Each retry carries twice as many copies as
            # the last, so every worker soon has one and few get two.
            copies = 2**attempt // 2
            if copies and self._payload is None:
                self._payload = pickle.dumps(self._shared)
            futures = [
                executor.submit(
                    _call, function, self._key, self._payload if place < copies else None, tasks[number]
                )
                for place, number in enumerate(missing)
            ]
            for number, future in zip(missing, futures, strict=True):
                if answer := future.result():
                    results[number] = answer[0]
            attempt += 1
        return [results[number] for number in range(len(tasks))]


def _call(
    function: Callable[..., Any], key: str, payload: bytes | None, task: tuple[Any, ...]
) -> tuple[Any, ...]:
    """In a worker: the result in a tuple, or an empty tuple to ask for the shared object."""
    if (shared := _RECEIVED.get(key)) is None:
        if payload is None:
            return ()
        shared = _RECEIVED[key] = pickle.loads(payload)
        while len(_RECEIVED) > _KEPT:
            _RECEIVED.popitem(last=False)
    with single_blas_thread():
        return (function(shared, *task),)
