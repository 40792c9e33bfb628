"""Hypothesis's entry point, which makes `st.from_type` work for Interval, Box and Network.

It runs in every program that imports Hypothesis. So it imports none of those types, and registers each when
its module has loaded.
"""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from hypothesis.strategies import register_type_strategy

from intsens import testing

_TYPES = {
    "intsens.arithmetic.interval": ("Interval", "intervals"),
    "intsens.arithmetic.box": ("Box", "boxes"),
    "intsens.network.graph": ("Network", "networks"),
}


def install() -> None:
    for name in _TYPES.keys() & sys.modules.keys():
        _register(sys.modules[name])
    sys.meta_path.insert(0, _Watcher())


def _register(module: ModuleType) -> None:
    name, strategy = _TYPES[module.__name__]
    own = getattr(module, name)
    # Hypothesis also asks on behalf of base classes, and a test of any `Sized` doesn't expect an Interval.
    register_type_strategy(
        own, lambda asked: getattr(testing, strategy)() if asked is own else NotImplemented
    )


class _Watcher:
    """Finds those modules as the other finders would, and has their types registered."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name in _TYPES:
            for finder in sys.meta_path:
                if not isinstance(finder, _Watcher) and (spec := finder.find_spec(name, path, target)):
                    spec.loader = _Registering(spec.loader)  # type: ignore[assignment]
                    return spec
        return None


class _Registering:
    """A loader, with one more step."""

    def __init__(self, loader: Any) -> None:
        self.loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self.loader.exec_module(module)
        _register(module)
