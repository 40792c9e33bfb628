"""Tell the user how a long search is going."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

_QUIET_SECONDS = 1.0


class Progress(NamedTuple):
    """What a `progress=` callback is given after each round."""

    label: str
    boxes: int
    max_boxes: int
    open_boxes: int


@contextmanager
def reporter(progress: bool | Callable[[Progress], object] | None) -> Iterator[Callable[[Progress], object]]:
    """A callback as it is; a bar for True, or for None on a terminal; otherwise nothing."""
    if callable(progress):
        yield progress
        return
    wanted = progress or (progress is None and sys.stderr is not None and sys.stderr.isatty())
    start = time.monotonic()
    bar: Any = None

    def update(state: Progress) -> None:
        nonlocal bar
        if bar is None and wanted and time.monotonic() - start > _QUIET_SECONDS:
            from rich import console
            from rich import progress as bars

            columns: tuple[Any, ...] = (
                *bars.Progress.get_default_columns()[:2],
                bars.MofNCompleteColumn(),
                "boxes, {task.fields[open]} open",
            )
            bar = stack.enter_context(
                bars.Progress(*columns, console=console.Console(stderr=True), transient=True)
            )
            bar.add_task(state.label, total=state.max_boxes, open=state.open_boxes)
        if bar is not None:
            bar.update(bar.task_ids[0], completed=state.boxes, open=state.open_boxes)

    with ExitStack() as stack:
        yield update
