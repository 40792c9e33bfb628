"""The stated limits on files. Each is checked before anything of that size is allocated."""

from intsens.errors import LimitError

MAX_FILE_BYTES = 2**30  # also for a model's external data, and for an npz file unpacked

# Models
MAX_PARAMETERS = 100_000_000  # stored numbers in all
MAX_NODES = 20_000  # operations in a graph
MAX_UNITS = 1_000_000  # values in one layer
MAX_ENTRIES = 50_000_000  # units, computed constants and products of convolutions, in all

# Tables and properties
MAX_TEXT_BYTES = 2**26
MAX_LINES = 2_000_000
MAX_CELLS = 2_000_000  # of a table
MAX_EXPRESSIONS = 2_000_000  # pairs of parentheses in a property
MAX_NESTING = 100  # parentheses open at once in a property
MAX_CLAUSES = 100_000  # of a property, once it is multiplied out
MAX_EXPANSION = 5_000_000  # comparisons in those clauses, and the bounds of their boxes
MAX_NUMBER_BITS = 2**13  # of the numerator or the denominator of a number, read or computed

# Sensitivity indices
MAX_PARTS = 10_000  # N, the slices of one variable
MAX_SLICES = 250_000  # of one pair, which has N²
MAX_PAIRS = 100_000
MAX_INDICES = 50_000_000  # points × outputs × indices in one result, times the slices of pinching curves
MAX_SEARCHED_SLICES = 10_000  # in one search for true ranges
MAX_TRACED_STEPS = 20_000  # operations in a function


def check_limit(count: int, limit: int, what: str) -> None:
    """Refuse a count above its limit."""
    if count > limit:
        raise LimitError(f"{count:,} {what} are past the limit of {limit:,}")
