"""Upper bounds that are carried backward, from a quantity towards the variables it depends on."""

from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np

from intsens.arithmetic.arb.balls import above, balls, in_balls, nearest, product, total
from intsens.arithmetic.environment import check_environment
from intsens.arithmetic.interval import Interval, sibling
from intsens.arithmetic.linear.maps import AffineMap, Planes, float_product


class Rows:
    """For each row r: quantity ≤ constant[r] + Σ terms[v][r]·v, throughout box `owner[r]`.

    The keys v name vectors. Each step replaces one vector by those it is computed from, and is given
    enclosures of them, of shape (boxes, size). A constant of +∞ claims nothing.
    """

    def __init__(self, owner: np.ndarray, constant: np.ndarray) -> None:
        self.owner, self.constant = owner, constant
        self.terms: dict[Any, np.ndarray] = {}

    @classmethod
    def of_elements(
        cls, owner: np.ndarray, elements: np.ndarray, signs: np.ndarray, key: Hashable, size: int
    ) -> Self:
        """The quantities sign·v[element], for signs of ±1."""
        rows = cls(owner, np.zeros(len(owner)))
        rows.terms[key] = np.zeros((len(owner), size))
        rows.terms[key][np.arange(len(owner)), elements] = signs
        return rows

    @classmethod
    def of_outputs(
        cls,
        owner: np.ndarray,
        elements: np.ndarray,
        signs: np.ndarray,
        step: AffineMap,
        key: Hashable,
        charge: Interval,
    ) -> Self:
        """The quantities sign·step(v)[element], for a dense step: `of_elements` and `through_map` in one."""
        rows = cls(owner, np.where(signs > 0, charge.hi[owner, elements], -charge.lo[owner, elements]))
        rows.terms[key] = step.signed_rows.take(
            np.where(signs > 0, elements, elements + step.matrix.shape[0]), axis=0
        )
        return rows

    def through_map(
        self, key: Hashable, step: AffineMap, source: Hashable, z: Interval, charge: Interval
    ) -> None:
        """Substitute key = step(source), given `step.charge(z)`."""
        coefficients = self.terms.pop(key)
        self._pay(coefficients, charge)
        if z.precision == 53:
            with np.errstate(all="ignore"):  # ∞ and NaN make the constant +∞ at the next step
                self._add(source, float_product(coefficients, step.middle.mid), z)
        else:
            with in_balls(z.precision):
                self._add(source, self._settle(product(coefficients, step.middle.mid), z), z)

    def through_planes(
        self, key: Hashable, planes: Planes, sources: Sequence[Hashable], zs: Sequence[Interval]
    ) -> None:
        """Substitute the plane above for each positive coefficient, and the plane below for the others."""
        coefficients, offsets = self.terms.pop(key), (planes.floor, planes.ceiling)
        parts = zip(sources, zs, planes.below, planes.above, strict=True)
        for number, (source, z, down, up) in enumerate(parts):  # the offsets count once, with the first
            if z.precision == 53:
                scaled, self.constant = sibling("linear.kernels").substitute(
                    coefficients, self.owner, down, up, *offsets, *_ends(z), self.constant, number == 0
                )
            else:
                slopes = np.where(coefficients > 0, up[self.owner], down[self.owner])
                with in_balls(z.precision):
                    if number == 0:
                        floor, ceiling = map(balls, offsets)
                        self.constant = _ball_support(coefficients, self.owner, floor, ceiling, self.constant)
                    scaled = self._settle(balls(coefficients) * balls(slopes), z)
            self._add(source, scaled, z)

    def through_sum(self, key: Hashable, sources: Sequence[Hashable], zs: Sequence[Interval]) -> None:
        """Substitute key = Σ sources."""
        coefficients = self.terms.pop(key)
        for source, z in zip(sources, zs, strict=True):
            self._add(source, coefficients, z)

    def maximum(self, key: Hashable, box: Interval) -> np.ndarray:
        """An upper bound on each quantity, once `key` is the only vector left and ranges over `box`."""
        (coefficients,) = self.terms.values()
        assert coefficients is self.terms[key]
        return support(coefficients, self.owner, box, self.constant)

    def _add(self, key: Hashable, coefficients: np.ndarray, z: Interval) -> None:
        if key not in self.terms:
            self.terms[key] = coefficients
        elif z.precision == 53:
            with np.errstate(all="ignore"):
                self.terms[key] = self.terms[key] + coefficients
            # A float sum is within u·|itself| of the exact one.
            self._pay(self.terms[key], (z | -z) * 2.0**-53)
        else:
            with in_balls(z.precision):
                self.terms[key] = self._settle(balls(self.terms[key]) + balls(coefficients), z)

    def _pay(self, coefficients: np.ndarray, z: Interval) -> None:
        self.constant = support(coefficients, self.owner, z, self.constant)

    def _settle(self, exact: np.ndarray, z: Interval) -> np.ndarray:
        """Doubles for coefficients that are known as balls; each difference times |z| joins the constant."""
        chosen, errors = nearest(exact)
        self.constant = above(total(errors * abs(z)._hi[self.owner], -1) + balls(self.constant))
        return chosen


def support(coefficients: np.ndarray, owner: np.ndarray, z: Interval, constant: np.ndarray) -> np.ndarray:
    """An upper bound on constant[r] + coefficients[r]·v for all v in z[owner[r]]."""
    if z.precision > 53:
        with in_balls(z.precision):
            return _ball_support(coefficients, owner, z._lo, z._hi, constant)
    check_environment()
    return sibling("linear.kernels").support(coefficients, owner, *_ends(z), constant)


def _ends(z: Interval) -> tuple[np.ndarray, np.ndarray]:
    return np.ascontiguousarray(z._lo), np.ascontiguousarray(z._hi)


def _ball_support(
    coefficients: np.ndarray, owner: np.ndarray, lo: np.ndarray, hi: np.ndarray, constant: np.ndarray
) -> np.ndarray:
    exact = balls(coefficients)
    ends = np.where(coefficients > 0, hi[owner], np.where(coefficients < 0, lo[owner], exact))  # 0·∞ is 0
    return above(total(exact * ends, -1) + balls(constant))
