"""Endpoints that are doubles: the compiled loops, and matrix products through BLAS."""
