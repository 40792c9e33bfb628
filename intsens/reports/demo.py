"""Both papers and a full report, from nothing. Every network here is typed in or trained on the spot."""

import io
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from intsens.analyses.derivative_bound import derivative_bound
from intsens.analyses.derivative_witness import derivative_witness
from intsens.analyses.error_bound import error_bound
from intsens.analyses.examples import CUBIC_RANGE, cubic, cubic_network, cubic_sweep
from intsens.analyses.indices import parameter_indices
from intsens.analyses.jacobian_range import jacobian_range
from intsens.analyses.linearised import linear_error
from intsens.arithmetic import Box, Interval
from intsens.formats import model_bytes
from intsens.formats.files import write_atomically
from intsens.network import Network
from intsens.network.gradients import recovered_derivative, training_gradients
from intsens.network.training import fit
from intsens.reports.display.layout import Section, Table, about, as_text, down, span, up
from intsens.reports.plots import curves
from intsens.reports.report import Report, report
from intsens.search import Search

_MODEL, _INPUTS, _FIGURE = "demo-controller.onnx", "demo-inputs.csv", "figure1.png"
_TABLE = """\
name,lower,upper,tolerance,sigma,unit
angle,-0.5,0.5,0.005,0.002,rad
rate,-2,2,2% + 0.01,0.01,rad/s
"""
_LIMIT = "0.08"


@dataclass(frozen=True)
class Demo:
    papers: Sequence[Section]
    report: Report
    files: Sequence[Path]

    def text(self) -> str:
        return as_text("The two papers, in real arithmetic", self.papers) + f"\n\n{self.report!r}"

    def summary(self) -> dict[str, Any]:
        return {"papers": list(map(asdict, self.papers)), "report": self.report.certificate.summary()}


def run_demo(folder: Path, search: Search) -> Demo:
    """Write the controller, its table, its report and certificate, and the second paper's figure."""
    controller = _pendulum_controller()
    contents = {_MODEL: model_bytes(controller, _MODEL), _INPUTS: _TABLE.encode()}
    with TemporaryDirectory() as drafts:
        write_atomically({Path(drafts, name): content for name, content in contents.items()})
        found = report(
            Path(drafts, _MODEL), Path(drafts, _INPUTS), limit=_LIMIT, outputs=["torque"], search=search
        )
    second, contents[_FIGURE] = _second_paper(search)
    papers = [_first_paper(search), _open_question(controller, search), second]
    files = found.files(folder) | {folder / name: content for name, content in contents.items()}
    write_atomically(files)
    return Demo(papers, found, list(files))


def _pendulum_controller() -> Network:
    """Eight sigmoid units, trained to copy a saturating control law for an inverted pendulum."""
    x = np.random.default_rng(0).uniform([-0.5, -2], [0.5, 2], (200, 2))
    return fit(x, -2 * np.tanh((9.8 * np.sin(x[:, 0]) + 1.2 * x[:, 1]) / 4), [8], steps=400)


def _first_paper(search: Search) -> Section:
    x = np.random.default_rng(0).uniform(-1, 1, (100, 3))
    net, point = fit(x, np.sin(x @ [1.5, -1.0, 0.5]), [3], steps=400), ["0.1", "0.2", "-0.3"]
    direct = net.jacobian(Interval(point))[0]
    recovered = recovered_derivative(net, training_gradients(net, point, "0.7", precision=53))
    bound = derivative_bound(net)[0]
    steepest = [net.jacobian(Interval(derivative_witness(net, 0, i, "1e-6")))[0, i].mig for i in range(3)]
    rows = [
        [f"x{i}", f"{direct[i]:.7g}", f"{recovered[i]:.7g}", up(bound.hi[i], 8), down(steepest[i], 8)]
        for i in range(3)
    ]
    header = ["Input", "Derivative (11)", "From training (12)", "Bound (13)", "Attained at (19), (20)"]
    unit = Network.dense([[[1.0]]], [[0.0]], ["sigmoid"])
    estimate = linear_error(unit, [-5], 1)[0]
    true = error_bound(unit, Box([-5], [-5]), 1, shares=False, search=search).value[0]
    return Section(
        "Tao, Nguyen, Yao and Kreinovich: Sensitivity Analysis of Neural Control",
        "",
        [Table(header, rows, "A network with K = 3 units and n = 3 inputs, trained by (2) to (4)")],
        [f"(7) is an estimate: for one sigmoid at -5 ± 1 it is {about(estimate.lo, estimate.hi)}, "
         f"and the true error is in {span(true.lo, true.hi)}."],
    )  # fmt: skip


def _open_question(controller: Network, search: Search) -> Section:
    steps = Network.dense([[[1.0], [1.0]], [[1.0, 1.0]]], [[-3.0, 3.0], [0.0]])
    cases = [
        ("s(x - 3) + s(x + 3)", steps, Box([-1], [1], ["x"])),
        ("the controller, K = 8", controller, Box([-0.5, -2], [0.5, 2], ["angle", "rate"])),
    ]
    rows, search = [], search.but(max_boxes=search.max_boxes or 2000)
    for name, net, box in cases:
        everywhere = Interval.entire(len(box))
        bounds = [
            derivative_bound(net),
            *(jacobian_range(net, x, search=search).outer for x in (box, everywhere)),
        ]
        rows += [[name, side, *(up(each.mag[0, i]) for each in bounds)] for i, side in enumerate(box.names)]
    header = ["Network", "Input", "Bound (13)", "Proved over a box", "Proved over all inputs"]
    return Section(
        "Its open question: with K > n, can |dy/dx| be proved below (13)?", "", [Table(header, rows)]
    )


def _second_paper(search: Search) -> tuple[Section, bytes]:
    net, picture = cubic_network(), io.BytesIO()
    sweep = parameter_indices(net, cubic_sweep(), radius=1, search=search)
    curves(sweep).savefig(picture, format="png")
    indices = parameter_indices(net, [1], radius=1, search=search)
    rows = [
        [name, f"{indices.values[0, i]:.14f}", up(sweep.values.hi[:, 0, i].max(), 3)]
        for i, name in enumerate(indices.names)
    ]
    t = np.linspace(*CUBIC_RANGE, 161)[:, None]
    trained = fit(t, cubic(t), [5], "relu")
    paper, ours = (np.sqrt(np.mean((each(t) - cubic(t)) ** 2)) for each in (net, trained))
    header = ["Parameter", "Index at t = 1", f"At most, at the {len(sweep.values):,} values of t"]
    return Section(
        "Ochnio and de Angelis: Forward Sweep Interval Sensitivity",
        "",
        [Table(header, rows, f"Its network of five ReLU units, with radius 1 and N = 30; see {_FIGURE}")],
        [f"Root mean square error on the cubic: {paper:.3g} for those weights, {ours:.3g} trained here."],
    ), picture.getvalue()
