"""Intervals. Knows nothing of networks, and is useful alone."""
