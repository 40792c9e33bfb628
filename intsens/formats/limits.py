"""The stated limits on files. Each is checked before anything of that size is allocated."""

from intsens.errors import LimitError

MAX_FILE_BYTES = 2**30  # also for a model's external data, and for an npz file unpacked

# Models
MAX_PARAMETERS = 100_000_000  # stored numbers in all
MAX_NODES = 20_000  # operations in a graph
MAX_UNITS = 10_000_000  # values in one layer
MAX_ENTRIES = 100_000_000  # units, computed constants and products of convolutions, in all


def check_limit(count: int, limit: int, what: str) -> None:
    """Refuse a count above its limit."""
    if count > limit:
        raise LimitError(f"{count:,} {what} are past the limit of {limit:,}")
