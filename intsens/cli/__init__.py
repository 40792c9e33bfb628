"""The `intsens` command. Each subcommand imports what it needs when it runs, so that `--help` is quick."""

import io
import sys
import traceback
from collections.abc import Sequence

import click

from intsens.cli.commands import cli
from intsens.cli.running import say
from intsens.errors import InternalError, IntsensError, one_line

BAD_INPUT, INTERNAL_ERROR, ABORTED, BROKEN_PIPE = 2, 4, 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a subcommand, and return its exit status. No failure may exit with 1, which means "refuted"."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return cli.main(arguments, "intsens", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        say(error.format_message(), err=True)
        return BAD_INPUT
    except click.ClickException as error:
        return _failed(error.format_message(), BAD_INPUT)
    except click.Abort:
        return _failed("stopped", ABORTED)
    except SystemExit as stop:  # Click exits with 1 on a broken pipe, as under `--help | head`
        return BROKEN_PIPE if stop.code else 0
    except InternalError as error:
        return _failed(f"internal error, so nothing was written: {error}", INTERNAL_ERROR)
    except IntsensError as error:
        return _failed(str(error), BAD_INPUT)
    except Exception:
        say(traceback.format_exc(), err=True)
        return INTERNAL_ERROR


def _failed(message: str, status: int) -> int:
    say(f"intsens: {one_line(message)}", err=True)
    return status
