"""A simulated runtime in exact fractions, which shares no code with the package."""

from fractions import Fraction

from intsens.network import Divide, Hinge, Linear, Sum
from tests.networks import activate, mp, number

FORMATS = {"float16": (11, -14), "bfloat16": (8, -126), "float32": (24, -126), "float64": (53, -1022)}


def fraction(x):
    return Fraction(int(mp.ldexp(x, 300)), 2**300)


class Runtime:
    """Draws at random its order of summation, FMA, flushing, and each activation's error."""

    def __init__(self, dtype, rng):
        self.bits, self.least = FORMATS[dtype]
        self.rng, (self.fma, self.flushes, self.chain) = rng, rng.random(3) < 0.5

    def round(self, x):
        x = Fraction(x)
        exponent = abs(x.numerator).bit_length() - x.denominator.bit_length()
        exponent -= abs(x) < Fraction(2) ** exponent
        if self.flushes and exponent < self.least:
            return Fraction(0)
        place = Fraction(2) ** (max(exponent, self.least) + 1 - self.bits)
        return round(x / place) * place

    def sum(self, terms):
        terms = [term if self.fma else self.round(term) for term in terms]
        self.rng.shuffle(terms)
        while len(terms) > 1:
            total = self.round(self.round(terms.pop()) + terms.pop())
            terms.insert(len(terms) if self.chain else self.rng.integers(len(terms) + 1), total)
        return self.round(terms[0])

    def activate(self, phi, z):
        if isinstance(phi, Hinge):
            kink = self.round(phi.kink)
            if phi.slopes == (0, 1):
                return max(z, kink) if phi.right else min(z, kink)
            return self.round(
                self.round(self.round(z - kink) * self.round(phi.right if z > kink else phi.left)) + kink
            )
        return self.round(
            fraction(activate(phi, number(z))[0]) + Fraction(int(self.rng.choice([-3, 3])), 2**self.bits)
        )

    def divide(self, op, x):
        divisors = [self.round(d) for d in op.divisor.values.ravel()[op.elements]]
        if op.epsilon is not None:
            divisors = [
                self.round(fraction(mp.sqrt(number(self.round(d + self.round(op.epsilon))))))
                for d in divisors
            ]
        return [
            self.round(v * self.round(1 / d) if self.fma else v / d) for v, d in zip(x, divisors, strict=True)
        ]

    def __call__(self, net, x):
        values = [[self.round(v) for v in x]]
        for node in net.nodes:
            x = values[node.sources[0]]
            if isinstance(node.op, Linear):
                rows = zip(*node.op.floats, strict=True)
                y = [
                    self.sum([self.round(b), *(self.round(w) * v for w, v in zip(row, x, strict=True))])
                    for row, b in rows
                ]
            elif isinstance(node.op, Sum):
                y = [self.sum(terms) for terms in zip(*(values[s] for s in node.sources), strict=True)]
            else:
                y = (
                    self.divide(node.op, x)
                    if isinstance(node.op, Divide)
                    else [self.activate(node.op, z) for z in x]
                )
            values.append(y)
        return values[-1]
