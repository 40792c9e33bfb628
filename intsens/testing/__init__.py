"""Hypothesis strategies, assertions and a pytest plugin for tests that prove.

Names load on first use: pytest and Hypothesis import this package whenever they start, and each is optional.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
