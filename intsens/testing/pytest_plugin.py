"""pytest's entry point: the `intsens_baseline` fixture. It imports the rest only when a test asks."""

from __future__ import annotations  # so that `inspect.signature` needs none of the TYPE_CHECKING names

from collections import Counter
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from intsens.testing.baselines import Baseline

_PROPERTY = "intsens_baseline"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("intsens").addoption(
        "--intsens-update",
        action="store_true",
        help="record the baselines of the selected tests, instead of checking against them",
    )


@pytest.fixture
def intsens_baseline(request: pytest.FixtureRequest) -> Baseline:
    """Proves that a network's error or derivatives are no worse than this test's recorded bounds."""
    from intsens.testing.baselines import Baseline

    test = request.node
    classes = [parent.name for parent in test.listchain() if isinstance(parent, pytest.Class)]
    return Baseline(
        test.path.parent / "intsens_baselines" / test.path.stem,
        ".".join([*classes, test.name]),
        update=request.config.getoption("intsens_update"),
        # Properties travel with the test's report, so they reach the summary from xdist's workers too.
        on_verdict=lambda verdict: test.user_properties.append((_PROPERTY, verdict)),
    )


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    verdicts = Counter(
        verdict
        for reports in terminalreporter.stats.values()
        for report in reports
        if isinstance(report, pytest.TestReport) and report.when == "teardown"
        for name, verdict in report.user_properties
        if name == _PROPERTY
    )
    if verdicts:
        counts = sorted(verdicts.items(), key=str)
        terminalreporter.write_line("intsens baselines: " + ", ".join(f"{n} {what}" for what, n in counts))
