"""Linear bounds on vectors that vary over a batch of boxes.

Coefficients are doubles and count as choices: whatever rounding does to them is paid for in a constant.
Each operation is stated on intervals, which is what runs on Arb endpoints. At precision 53 a kernel
does the same step and pays an a priori bound instead.
"""

from intsens.arithmetic.linear.backward import Rows
from intsens.arithmetic.linear.forward import Envelope
from intsens.arithmetic.linear.maps import AffineMap, Planes
from intsens.arithmetic.linear.quadratic import Expansion, Quadratic

__all__ = ["AffineMap", "Envelope", "Expansion", "Planes", "Quadratic", "Rows"]
