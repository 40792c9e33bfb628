import math
from fractions import Fraction as F

import pytest

from intsens import Box, InputError, LimitError, Tolerance, box_from_salib, read_inputs, read_points
from intsens.formats.tables.inputs import InputTable

CLEAN = (
    "name,lower,upper,tolerance,sigma,unit\n"
    "speed,-1.5,2500.25,0.05,0.01,m/s\n"
    "sensor #2,0.3,0.4,2% + 0.5%FS,1.125,\n"
)
TABLE = InputTable(
    Box(["-1.5", "0.3"], ["2500.25", "0.4"], ["speed", "sensor #2"]),
    (Tolerance(F(1, 20)), Tolerance(F(1, 2000), F(1, 50))),
    (F(1, 100), F(9, 8)),
    ("m/s", ""),
)


@pytest.fixture
def saved(tmp_path):
    def save(text, name="table.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").replace("speed", '"speed"'),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("2500", "2.500"),
        CLEAN.replace("2500.25", '"2,500.25"').replace("-", "−").replace("0.05", "±0.05 m/s"),
        "\ufeffsep=,\r\n" + CLEAN.replace("\n", ",,\r\n,,,\r\n"),
        'Rig 3: "lower" and upper ends\n\n# name, lower, upper\n' + CLEAN + "# old,0,1,0\n",
        "# " + CLEAN.replace("m/s", "m/s # checked"),
        CLEAN.replace("name,lower,upper,tolerance", "Input,Lower Bound,MAX,Tolerance (±)"),
        'notes,unit,sigma,tolerance,upper,lower,name\n"two\nlines",m/s,.01,5e-2,2500.25,-1.5,speed\n'
        ",,1.125,0.0005+2%,0.4,0.3,sensor #2",
    ],
)
def test_spellings_of_one_table(saved, text):
    assert read_inputs(saved(text), 2) == TABLE


@pytest.mark.parametrize(
    "text",
    [
        "a 500 800 # mA\nb -inf 1",
        "a,500,800 # mA\nb,-inf,1",
        "# name lower upper\na\t\t500  800 #mA\nb -∞ 1",
        "# lower and upper bounds\na,500,800,first,unif\nb,-Infinity,1,second,unif",
    ],
)
def test_salib_files(saved, text):
    box = Box([500, -math.inf], [800, 1], ["a", "b"])
    assert read_inputs(saved(text)) == InputTable(box, None, None, ("", ""))


HEAD = "name,lower,upper,tolerance\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "a,2,1,0", "line 2: the ends are swapped"),
        (HEAD + "a,NaN,1,0", "line 2: lower: NaN"),
        (HEAD + "a,0,1,0\n\na,0,1,0", "line 4: the name 'a' is already used on line 2"),
        (HEAD + "a,0,1,0", "gives 1 inputs, but the model has 2"),
        (HEAD + "a,0,1,0\nb,0,1,", "line 3: the cell for tolerance is empty"),
        (HEAD + "a,0,1,#DIV/0!", "line 2: .* is not a tolerance"),
        (HEAD + "a,0,5,1,5,0", "line 2: the row has 6 cells"),
        (HEAD + "a,0,inf,1%FS", "line 2: .* needs a finite range"),
        (HEAD + 'a,0,1,"0\nb,0,1,0', "line 2: a quote is misplaced or never closed"),
        (HEAD + 'a,0.5,"1,200",0', "line 2: upper: '1,200' may be a decimal or a number of thousands"),
        ("name;lower;upper\na;0;1.200", "line 2: upper: '1.200' may be"),
        ("a,0,1,0\n" + HEAD + "b,0,1,0", "line 1: this row stands above the header"),
        ("name,lower,upper,tolerance (%)\na,0,1,2", "line 1: the column .* is unclear"),
        ("name,lower,upper,tolerence\na,0,1,2", "line 1: the column .* is unclear"),
        ("name,lower,min,upper\na,0,1,2", "line 1: two columns give the lower"),
        ("name,lower,upper,tolerance,unit\na,0,100,2%,%RH", "line 2: .* ambiguous"),
        ("name,lower,upper,sigma\na,0,1,-1", "line 2: sigma can't be negative"),
        ("name,nominal,spread\na,0,1", "line 1: found no header"),
        ("a,0,1,0.05", "line 1: with no header"),
        ("a,10,2,group,norm", "line 1: .* a mean and a deviation, which are not a range"),
        (HEAD, "no rows"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ((HEAD + "a,0,1,0\né,0,1,0").encode("cp1252"), "line 3: this is not UTF-8"),
        (HEAD + "a\0,0,1,0", "NUL character"),
    ],
)
def test_errors_name_the_file_the_line_and_the_cause(saved, text, message):
    with pytest.raises(InputError, match=rf"table\.csv.*{message}"):
        read_inputs(saved(text), 2)


@pytest.mark.parametrize("text", [HEAD + "a,0,1e9999,0", HEAD + "a,0,1,0\n" + "," * 2_000_001])
def test_limits(saved, text):
    with pytest.raises(LimitError):
        read_inputs(saved(text))


def test_the_box_of_a_property(shared):
    folder = shared / "networks/vnncomp2021/acasxu"
    table = read_inputs(folder / "prop_1.vnnlib", 5)
    assert (table.box.lower[0], table.box.upper[4], table.tolerances) == (F("0.6"), F("-0.45"), None)
    with pytest.raises(InputError, match="2 input boxes"):
        read_inputs(folder / "prop_6.vnnlib")


def test_salib_problems():
    problem = {"num_vars": 2, "names": ["a", "b"], "bounds": [[0, "0.1"], [1, 3, 0.5]]}
    assert box_from_salib(problem | {"dists": ["unif", "triang"]}) == Box([0, 1], ["0.1", 3], ["a", "b"])
    for change, message in [
        ({"bounds": [[10, 2], [0, 1]], "dists": ["norm", "unif"]}, "'a'.* a mean and a deviation"),
        ({"bounds": [[0, 1], [3, 0.5]], "dists": ["unif", "triang"]}, "'b'.* gives no range"),
        ({"bounds": [[0, 1], [3, 2]]}, "'b'.* swapped"),
        ({"num_vars": 3}, "differ in length"),
        ({"bounds": 3}, "needs 'bounds'"),
    ]:
        with pytest.raises(InputError, match=message):
            box_from_salib(problem | change)


@pytest.mark.parametrize(
    "text",
    [
        "0.1,2\n-3,12000\n",
        "Run 3\n\nt,u\n0.1,2 # first\n-3,1.2e4\n",
        "t;u\n0,1;2\n-3;12 000\n",
        "# t u\n 0.1   2\n-3 12000",
        '"0.100",2\n"-3,000.0e-3","12,000"\n',
        ",t,u\n0,0.1,2\n1,-3,12000\n",
    ],
)
@pytest.mark.parametrize("precision", [53, 200])
def test_points(saved, text, precision):
    points = read_points(saved(text), 2)
    assert points.rows == ((F(1, 10), 2), (-3, 12000))
    assert points.enclose(precision).contains(points.rows).all()
    assert 0 < points.enclose(precision).width.max() < 2.0**-precision


@pytest.mark.parametrize("first", ["1,2", "0.1x", "#DIV/0!", "#N/A", "n/a", "inf"])
def test_a_bad_first_point_is_not_taken_for_a_header(saved, first):
    with pytest.raises(InputError, match="line 2"):
        read_points(saved(f"t\n{first}\n3\n"), 1)
