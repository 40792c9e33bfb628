"""What the subcommands share: the search options, workers, Ctrl-C, and printing an answer."""

from __future__ import annotations  # so that `inspect.signature` needs none of the TYPE_CHECKING names

import json
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from intsens.errors import InputError

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from intsens.search import Search

EXIT_STATUS = {"done": 0, "proved": 0, "refuted": 1, "undecided": 3}
FILE = click.Path(path_type=Path)
FOLDER = click.Path(file_okay=False, writable=True, path_type=Path)
Command = Callable[..., int]

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def worker_options(command: Command) -> Command:
    """Add --workers and --scheduler."""
    scheduler = click.option("--scheduler", metavar="ADDRESS", help="Use the Dask cluster at this address.")
    workers = click.option(
        "--workers", type=click.IntRange(1, 1024), metavar="N", help="Use N local processes."
    )
    return workers(scheduler(command))


def searching(command: Command) -> Command:
    """Add the search options, and give the command a `search` that Ctrl-C cuts short."""

    @click.option(
        "--rtol", type=float, default=1e-3, show_default=True, help="The relative gap that is enough."
    )
    @click.option(
        "--atol", type=float, default=1e-12, show_default=True, help="The absolute gap that is enough."
    )
    @click.option("--max-boxes", type=click.IntRange(1), metavar="N", help="The budget of each search.")
    @click.option("--time-limit", type=float, metavar="SECONDS", help="Stop searching after this long.")
    @worker_options
    @wraps(command)
    def run(workers: int | None, scheduler: str | None, **arguments: Any) -> int:
        from intsens.search import Search

        options = {name: arguments.pop(name) for name in ("rtol", "atol", "max_boxes", "time_limit")}
        for name in ("rtol", "atol"):
            if not 0 <= options[name] < float("inf"):
                raise InputError(f"--{name} must be a finite number that isn't negative")
        if not (options["time_limit"] or 0) >= 0:
            raise InputError("--time-limit must be a number that isn't negative")
        announce_compiling()
        with (
            executor_for(workers, scheduler) as executor,
            _interruptible(Search(**options, executor=executor)) as search,
        ):
            return command(search=search, **arguments)

    return run


@contextmanager
def executor_for(workers: int | None, scheduler: str | None) -> Iterator[Executor | None]:
    """Local processes, a Dask cluster, or None for this process's threads."""
    if workers and scheduler:
        raise InputError("give --workers or --scheduler, not both")
    if scheduler:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs Dask; install intsens with its extra: '.[dask]'") from None
        try:
            client = Client(scheduler, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"can't reach the scheduler: {error}") from None
        with client:
            if not client.nthreads():
                say("Waiting for a worker to join the cluster.", err=True)
                client.wait_for_workers(1)
            yield client.get_executor(pure=False)  # or Dask would give a repeated task its earlier answer
    elif workers:
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context

        # A terminal sends Ctrl-C to the workers too, and they must finish the boxes that they hold.
        ignore_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_IGN)
        with ProcessPoolExecutor(workers, get_context("spawn"), ignore_ctrl_c) as pool:
            yield pool
    else:
        yield None


@contextmanager
def _interruptible(search: Search) -> Iterator[Search]:
    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        search.interrupt.set()
        say("\nFinishing with what is proved so far. Press Ctrl-C again to quit.", err=True)

    before = signal.signal(signal.SIGINT, interrupt)
    try:
        yield search
    finally:
        signal.signal(signal.SIGINT, before)


@cache
def announce_compiling() -> None:
    """Say so, once, if a kernel has to be compiled."""
    from intsens.arithmetic.jit import on_compile

    @cache
    def announce() -> None:
        say("Compiling kernels for this machine. Later runs will find them cached.", err=True)

    on_compile(lambda _: announce())


def emit(as_json: bool, data: Callable[[], dict[str, Any]], text: Callable[[], str], files: Any = ()) -> None:
    """Print the answer one way or the other, and the files that were written."""
    if as_json:
        shown = json.dumps(data() | {"files": list(map(str, files))}, allow_nan=False)
    else:
        shown = text() + (f"\n\nWrote {', '.join(map(str, files))}" if files else "")
    say(shown)


def say(text: str, err: bool = False) -> None:
    """Print a line. Neither a reader that leaves early nor a lost message may change the exit status."""
    try:
        click.echo(text, err=err)
    except OSError as error:
        # Python flushes the stream again on exit, and would then exit with 120.
        os.dup2(os.open(os.devnull, os.O_WRONLY), (sys.stderr if err else sys.stdout).fileno())
        if not (err or isinstance(error, BrokenPipeError)):
            raise InputError(f"can't print the answer: {error.strerror}") from None
