"""Hypothesis strategies, assertions and a pytest plugin for tests that prove."""
