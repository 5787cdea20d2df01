"""The application object, shared options, and how every command ends."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from vqad.errors import InputError, VqadError

app = typer.Typer(
    help="Phase diagrams of quantum models by variational quantum anomaly detection.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Dir = Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]


@contextmanager
def reporting(as_json: bool) -> Iterator[None]:
    """Show progress, and turn a failure into one message: status 2 for bad input, else 1."""
    from vqad.support.progress import show_progress

    try:
        with show_progress():
            yield
    except (VqadError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        if as_json:
            print(json.dumps({"error": str(error)}))
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from None
