"""Endpoints that are exact Arb numbers, above 53 bits. Nothing here needs Numba or BLAS."""
