"""NumPy's functions that take intervals, under names that tell a type checker so."""

from collections.abc import Callable
from typing import cast

import numpy as np

from intsens.arithmetic import Interval

broadcast_to, concatenate, stack, where = (
    cast(Callable[..., Interval], function)
    for function in (np.broadcast_to, np.concatenate, np.stack, np.where)
)
