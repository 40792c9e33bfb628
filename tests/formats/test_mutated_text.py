"""Whatever is done to a file, a reader gives a value or a one-line error of our own."""

import random

import pytest

from intsens import InputError, read_inputs, read_points, read_property

PIECES = [
    *"()\"';,|#\t\n\r %±+-.e019\0\x1b\u2028²٣",
    "",
    "",
    "inf",
    "nan",
    "1e999",
    "1,234",
    "X_0",
    "(* ",
    "(or ",
]
SAMPLES = [
    (read_inputs, 'name,lower,upper,tolerance,sigma,unit\na,-1.5,2,0.05,0.1,m\n"b, c",0,1e3,2% + 1%FS,0,V\n'),
    (read_inputs, "Title\nname;min;max;tol\na;-1,5;2.000,5;0,05\nb;0;1;±2 %\n"),
    (read_inputs, "a 500 800 # mA\nb 0 1 group unif\n"),
    (lambda path: read_points(path, 2), "t,u\n0.1,2\n-3,4e1\n"),
    (
        read_property,
        "(declare-const X_0 Real)(declare-fun Y_0 () Real) ; note\n(assert (<= -1 X_0 1.5))\n"
        "(assert (or (and (> X_0 0) (= Y_0 1)) (not (< (* 2 (- Y_0 X_0)) (/ 1 3)))))\n",
    ),
]


@pytest.mark.parametrize(("reader", "text"), SAMPLES, ids=["csv", "semicolons", "salib", "points", "vnnlib"])
def test_mutations(reader, text, tmp_path):
    rng, path, outcomes = random.Random(1), tmp_path / "file", set()
    for _ in range(500):
        mutated = text
        for _ in range(rng.randint(1, 4)):
            start, source = rng.randrange(len(mutated) + 1), rng.randrange(len(text))
            piece = rng.choice([rng.choice(PIECES), text[source : source + rng.randrange(12)]])
            mutated = mutated[:start] + piece + mutated[start + rng.choice([0, 0, 1, 1, 5, 50]) :]
        path.write_text(mutated, encoding="utf-8")
        try:
            reader(path)
            outcomes.add("read")
        except InputError as error:
            assert str(error).startswith(str(path)) and str(error).isprintable(), mutated
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}
