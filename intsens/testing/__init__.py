"""Hypothesis strategies, assertions and a pytest plugin for tests that prove.

Names load on first use: pytest and Hypothesis import this package whenever they start, and each is optional.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "assertions": "assert_close assert_conforms assert_derivative_below assert_enclosed assert_error_below",
    "baselines": "Baseline",
    "failures": "Failure Refuted Undecided",
    "strategies": "boxes intervals networks points",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
