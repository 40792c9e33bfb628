import csv
import pickle
import sys
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from intsens import Box, InputError, Interval, LimitError, function_indices, input_indices, parameter_indices
from intsens.analyses.examples import cubic_network
from intsens.reports import plots

NET = cubic_network()


@pytest.fixture(scope="module")
def sweep():
    return parameter_indices(NET, [-1, 1, 3], radius=1, pinching=True)


def test_overlapping_enclosures_tie():
    result = function_indices(np.sum, Box([0] * 5, [1] * 5, list("abcde")), extension="natural")
    result = replace(result, values=Interval([[0.1, 0.5, 0.3, 0.0, 0.2]], [[0.2, 0.6, 0.4, 0.05, 0.35]]))
    assert result.ranking() == [("b",), ("a", "c", "e"), ("d",)]
    assert result.ranks.tolist() == [[2, 1, 2, 5, 2]]


def test_a_point_and_an_output_are_chosen_by_number(sweep):
    assert sweep.ranking(point=1)[:2] == [("W1[1,0]", "W1[3,0]", "b1[1]", "b1[3]"), ("W2[0,2]",)]
    for options, message in (
        ({}, "3 points"),
        ({"point": 3}, "0 to 2"),
        ({"point": 0, "output": 1}, "0 to 0"),
    ):
        with pytest.raises(InputError, match=message):
            sweep.ranking(**options)


def test_csv_prints_outward(sweep, tmp_path):
    text = sweep.to_csv(tmp_path / "indices.csv")
    rows = list(csv.DictReader(text.splitlines()))
    assert (tmp_path / "indices.csv").read_bytes() == text.encode() and len(rows) == 48
    assert (rows[17]["t"], rows[17]["name"], rows[17]["rank"]) == ("1.0", "W1[1,0]", "1")
    for row, lo, hi in zip(rows, *sweep.values.ravel().exact_bounds(), strict=True):
        assert lo - 1e-15 < Fraction(row["lower"]) <= lo and hi <= Fraction(row["upper"]) < hi + 1e-15


def test_csv_is_the_same_in_blocks(sweep, monkeypatch):
    whole = sweep.to_csv()
    monkeypatch.setattr("intsens.formats.tables.writing._BLOCK_ROWS", 7)
    assert sweep.to_csv() == whole


def test_the_largest_index_is_always_printed():
    result = function_indices(np.sum, Box([0] * 14, [1] * 13 + [9]), parts=2, extension="natural")
    assert " x13 " in repr(result).splitlines()[2]


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    risky = ["=1+1", "+a", "-b", "@c", "\t=d", "007", "1e5", "3/4", "MARCH1", "true"]
    plain = ["a,b", 'say "x"', "0.weight[1,2]", "température", "margin", "x1"]
    result = function_indices(np.sum, Box([0] * 16, [1] * 16, risky + plain), parts=2, extension="natural")
    names = [row["name"] for row in csv.DictReader(result.to_csv(tmp_path / "a.csv").splitlines())]
    assert (tmp_path / "a.csv").read_bytes().startswith("output,".encode("utf-8-sig"))
    assert names == [f"'{name}" for name in risky] + plain


def test_a_frame_has_the_same_rows(sweep):
    pytest.importorskip("pandas")
    frame = sweep.to_frame()
    assert list(frame) == sweep.to_csv().splitlines()[0].split(",")
    assert frame["upper"].tolist() == sweep.values.hi.ravel().tolist()


def test_results_pickle_and_print(sweep):
    copy = pickle.loads(pickle.dumps(sweep))
    assert (copy.values == sweep.values).all() and repr(copy) == repr(sweep)
    assert "… and 36 more" in repr(sweep) and sweep.by_tensor()["W2"].shape == (3, 1, 1, 5)
    assert "not defined" in repr(parameter_indices(NET, [1]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"parts": 0}, "parts must be"),
        ({"parts": 2.5}, "parts must be"),
        ({"extension": "tight"}, "extension must be"),
        ({"radius": -1}, "negative"),
        ({"radius": np.inf}, "finite"),
        ({"radius": "wide"}, "wide"),
        ({"radius": [1, 2]}, "each of the 16"),
        ({"relative": {"W9": 1}}, "no tensor 'W9'"),
        ({"relative": {"W1": [1, 2]}}, "shape"),
        ({"groups": "units"}, "groups must be"),
        ({"groups": ["W1[9,9]"]}, "nothing is named"),
        ({"groups": [[16]]}, "0 to 15"),
        ({"groups": []}, "empty"),
        ({"groups": "layer", "pairs": True}, "not both"),
        ({"pairs": [(1, 1)]}, "two different"),
        ({"reduce": "sum"}, "reduce must be"),
        ({"reduce": "max", "pinching": True}, "can't be reduced"),
        ({"x": [[1, 2]]}, "1 inputs"),
        ({"x": []}, "at least one point"),
        ({"x": [np.nan]}, "NaN|nan"),
    ],
)
def test_bad_questions(options, message):
    with pytest.raises(InputError, match=message):
        parameter_indices(NET, **{"x": [1], "radius": 1} | options)


def test_limits():
    for options in ({"parts": 10**9}, {"parts": 1000, "pairs": True}, {"parts": 10_000, "pinching": True}):
        with pytest.raises(LimitError):
            parameter_indices(NET, np.zeros(1000), radius=1, **options)
    with pytest.raises(InputError, match="'x0' is unbounded"):
        input_indices(NET, Box([0], [np.inf]))


def test_plots_show_the_enclosures(sweep, tmp_path):
    loaded = "matplotlib.pyplot" in sys.modules
    curves = plots.curves(sweep, names=["b2[0]", "W1[0,0]"])
    assert curves.axes[0].lines[0].get_xdata().tolist() == [-1, 1, 3]
    assert curves.axes[0].lines[0].get_ydata() == pytest.approx(sweep.values.mid[:, 0, 15])
    bars = plots.bars(replace(sweep, names=("$\\oops$",) * 16), point=1, top=5)
    assert [bar.get_width() for bar in bars.axes[0].containers[1]] == pytest.approx(
        [11 / 45] * 4 + [22 / 135]
    )
    bars.savefig(tmp_path / "bars.svg")  # which fails if a name is read as mathematics
    maps = plots.heat_maps(sweep, point=1)
    assert [panel.get_title() for panel in maps.axes[:4]] == ["W1", "b1", "W2", "b2"]
    assert maps.axes[2].images[0].get_array()[0, 2] == pytest.approx(22 / 135)
    pinched = plots.pinching_curves(sweep, point=1, names=["b2[0]"])
    assert pinched.axes[0].patches[0].get_data().values == pytest.approx([18 - 2 * 29 / 30] * 30)
    assert ("matplotlib.pyplot" in sys.modules) == loaded


def test_plots_refuse_what_they_cannot_draw():
    result = input_indices(NET, Box([0], [4]))
    for plot, message in (
        (plots.curves, "list of points"),
        (plots.heat_maps, "by tensor"),
        (plots.pinching_curves, "pinching=True"),
    ):
        with pytest.raises(InputError, match=message):
            plot(result)
