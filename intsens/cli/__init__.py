"""The `intsens` command. Each subcommand imports what it needs when it runs, so that `--help` is quick."""

import io
import sys
import traceback
from collections.abc import Sequence

import click

from intsens.cli.commands import cli
from intsens.errors import InternalError, IntsensError

BAD_INPUT, INTERNAL_ERROR, ABORTED = 2, 4, 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a subcommand, and return its exit status. No failure may exit with 1, which means "refuted"."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return cli.main(arguments, "intsens", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return BAD_INPUT
    except click.ClickException as error:
        return _failed(error.format_message(), BAD_INPUT)
    except click.Abort:
        return _failed("stopped", ABORTED)
    except InternalError as error:
        return _failed(f"internal error, so nothing was written: {error}", INTERNAL_ERROR)
    except IntsensError as error:
        return _failed(str(error), BAD_INPUT)
    except Exception:
        traceback.print_exc()
        return INTERNAL_ERROR


def _failed(message: str, status: int) -> int:
    click.echo("intsens: " + "".join(c if c.isprintable() else " " for c in message), err=True)
    return status
