"""Notice when another library has changed how this thread's processor rounds."""

import sys

from intsens.errors import FloatEnvironmentError

_NORMAL = sys.float_info.min


def check_environment(_tiny: float = 2.0**-60, _low: float = _NORMAL, _high: float = 1.5 * _NORMAL) -> None:
    """Raise unless doubles round to nearest and keep subnormals.

    The operands are arguments so that Python can't fold the probes into constants.
    """
    if 1.0 + _tiny != 1.0 - _tiny:  # both are 1 only when rounding to nearest
        raise FloatEnvironmentError(
            "the processor is not rounding to nearest, so no bound would be sound; "
            "another library (codac, for one) has changed the rounding mode"
        )
    if _high - _low == 0.0:  # a subnormal result, which is then a subnormal operand
        raise FloatEnvironmentError(
            "the processor is flushing subnormal numbers to zero, so no bound would be sound; "
            "a library built with fast-math, or torch.set_flush_denormal, has turned that on"
        )
