"""The `fitbench` command. Each command imports what it needs, so that `--help` is instant."""

import atexit
import gc
import io
import signal
import sys

import click

from .. import __version__
from ..errors import InputError
from .backends import check, list_, new
from .running import reproduce, run
from .saved import compare, report


@click.group(
    commands=[run, report, compare, reproduce, list_, new, check],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="fitbench")
def cli() -> None:
    """Which way of fitting this model is fastest on your data, and is its answer right?

    Start with `fitbench run --suite quick`, or `fitbench run --data FILE`.
    """


def main() -> None:
    """Exits with 0; 1 for a fault that was found; 2 for bad usage or input; 130 on Ctrl-C."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    atexit.register(gc.freeze)  # a last collection of the libraries' objects would delay the exit
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has λ and µ
    try:
        sys.exit(cli.main(prog_name="fitbench", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as usage:
        click.echo(usage.format_message(), err=True)
    except click.ClickException as error:
        click.echo(f"fitbench: {error.format_message()}", err=True)
    except InputError as error:
        click.echo(f"fitbench: {error}", err=True)
    except click.Abort:
        sys.exit(130)
    sys.exit(2)
