"""The `wordspan` command. Results go to standard output, and everything else to standard error."""

import sys
from contextlib import suppress
from importlib import import_module
from typing import Annotated

import typer

from wordspan import __version__
from wordspan.backends.machine import raise_open_file_limit
from wordspan.cli.common import print_error
from wordspan.errors import OptionError, WordspanError
from wordspan.files import DISK_FULL
from wordspan.logs import log_to_stderr

FAILED, WRONG_CALL = 1, 2

# Each command's module.
COMMANDS = {
    "serve": "serve",
    "transcribe": "transcribe",
    "align": "transcribe",
    "convert": "convert",
    "jobs": "jobs",
    **dict.fromkeys(("models", "pull", "build", "prune"), "models"),
    "verify": "verify",
}


def create_app(first_argument: str = "") -> typer.Typer:
    """If that names a command, no other is imported."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(invoke_without_command=True)(root)
    for name in [first_argument] if first_argument in COMMANDS else COMMANDS:
        app.command()(getattr(import_module(f"{__name__}.{COMMANDS[name]}"), name))
    return app


def root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Local speech-to-text: every word, with its span and a confidence."""
    if version:
        print(f"wordspan {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help(), file=sys.stderr)
        raise typer.Exit(WRONG_CALL)


def main() -> None:
    log_to_stderr()
    raise_open_file_limit()
    try:
        status = create_app(*sys.argv[1:2])(prog_name="wordspan", standalone_mode=False)
        sys.stdout.flush()
        sys.exit(status)
    except typer.TyperException as error:
        print_error(" ".join(error.format_message().split()))
        sys.exit(error.exit_code)
    except WordspanError as error:
        print_error(str(error))
        sys.exit(WRONG_CALL if isinstance(error, OptionError) else FAILED)
    except OSError as error:
        if error.errno not in DISK_FULL:
            raise
        print_error(f"Can't write the output: {error.strerror}.")
        with suppress(OSError):  # Or Python would try once more as it exits.
            sys.stdout.close()
        sys.exit(FAILED)
