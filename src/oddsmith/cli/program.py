"""The commands as one program. Each has a file, and imports its work only when it runs."""

import sys
import warnings
from collections.abc import Sequence
from typing import Annotated
lazy from importlib.metadata import version

import typer

from oddsmith.cli.evaluate import evaluate
from oddsmith.cli.export import export
from oddsmith.cli.fit import fit
from oddsmith.cli.output import say
from oddsmith.cli.predict import predict
from oddsmith.cli.simulate import simulate
from oddsmith.cli.study import study
from oddsmith.errors import OddsmithError, OddsmithWarning
from oddsmith.progress import reporting
lazy from oddsmith.cli.terminal_progress import TerminalProgress

USER_MISTAKE = 2

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (fit, predict, export, simulate, study, evaluate):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"oddsmith {version('oddsmith')}")
        raise typer.Exit


@app.callback()
def _overview(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Logistic regression that takes the file as it is."""


def run(arguments: Sequence[str] | None) -> None:
    """Run one command, with its warnings and its mistakes as plain lines."""
    try:
        with warnings.catch_warnings(), reporting(TerminalProgress() if sys.stderr.isatty() else None):
            warnings.simplefilter("always", OddsmithWarning)
            warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
            app(arguments, prog_name="oddsmith")
    except OddsmithError as error:
        say(f"Error: {error}")
        sys.exit(USER_MISTAKE)
    except MemoryError:
        say("Error: there is not enough memory. Use fewer rows or columns or, in a fit, set a lower --memory.")
        sys.exit(USER_MISTAKE)
