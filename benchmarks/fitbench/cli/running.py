"""The commands that measure: `run` and `reproduce`."""

import shlex
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from ..inputs.options import ReadOptions


def _grid(flag: str, kind: type, about: str) -> Callable[..., Any]:
    """An option that may be repeated, or list its values with commas."""
    convert = click.types.convert_type(kind)

    def split(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> Any:
        return [convert(item, option, context) for text in given for item in text.split(",")]

    metavar = {int: "N", float: "X", str: "NAME"}[kind]
    return click.option(flag, multiple=True, callback=split, metavar=f"{metavar},...", help=about)


def _reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(fields(ReadOptions)):
        about, choices = option.metadata, option.metadata["choices"]
        command = click.option(
            f"--{option.name.replace('_', '-')}",
            is_flag=option.default is False,
            multiple=option.default == (),
            metavar=about["metavar"] or "|".join(choices) or None,
            help=about["help"],
        )(command)
    return command


_out = click.option(
    "--out", metavar="DIR", help="Where to write; by default a new reports/ folder."
)
_weights = click.option("--weights", metavar="FILE", help="Theta1 and Theta2 for the forward pass.")


@click.command()
@click.option("--suite", metavar="NAME|FILE.toml", help="What to run; see `fitbench list`.")
@click.option("--data", metavar="NAME|FILE", help="A built-in dataset, or your own file.")
@click.option("--test-data", metavar="FILE", help="Held-out rows, in place of an 80/20 split.")
@_grid("--task", str, "regress, classify or forward.")
@_grid("--model", str, "linear, logistic, network or other.")
@click.option(
    "--backend",
    "backends",
    multiple=True,
    metavar="B",
    help="Run only these: a name, name[key=value,...], a .py file, module:Class, or all.",
)
@_grid("--l2", float, "The penalty λ.")
@click.option("--intercept/--no-intercept", default=None, help="Whether to fit an intercept.")
@_weights
@_grid("--threads", int, "Threads for each backend.  [default: 1]")
@_grid("--seed", int, "Seeds the split and the backends.  [default: 0]")
@_grid("--rows", int, "Use a sample of this many rows.")
@_grid("--features", int, "Use only the first features.")
@click.option("--budget", type=float, metavar="SECONDS", help="A longer fit is ended as short.")
@click.option("--timeout", type=float, metavar="SECONDS", help="A longer call is killed.")
@click.option("--memory-limit", type=float, metavar="MB", help="A larger backend is killed.")
@_reading_options
@_out
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option("--dry-run", is_flag=True, help="List the cases and the most time they can take.")
def run(
    suite: str | None, out: str | None, scheduler: str | None, dry_run: bool, **flags: Any
) -> int:
    """Compare backends and write the report. An earlier run in --out is resumed."""
    from .. import api
    from . import terminal

    context = click.get_current_context()
    typed = click.core.ParameterSource.COMMANDLINE
    given = {
        key: value for key, value in flags.items() if context.get_parameter_source(key) is typed
    }
    if dry_run:
        with api.planned(suite, given) as (_, manifest, jobs, _):
            terminal.show_plan(jobs, manifest.warnings)
        return 0
    try:
        result = api.run(
            suite=suite, out=out, scheduler=scheduler, progress=terminal.Progress(), **given
        )
    except api.Interrupted as stop:
        terminal.show_run(stop.run)
        folder = shlex.quote(str(stop.run.folder))
        terminal.say(f"Interrupted. To resume, run the same command with --out {folder}")
        return 130
    terminal.show_run(result)
    return int((result.results["status"] == "error").any())


@click.command()
@_weights
@_out
def reproduce(weights: str | None, out: str | None) -> int:
    """Recompute the published figures, and show them beside ours."""
    from ..harness.store import new_folder
    from ..inputs.loading import load_weights
    from ..reproduce import page
    from ..reproduce.figures import recompute
    from . import terminal

    thetas = load_weights(weights) if weights else None
    if out:
        page.check_folder(Path(out))
    terminal.say("Recomputing the published figures; this takes about a minute.")
    figures = recompute(thetas)
    terminal.table(page.HEADER, page.rows(figures))
    terminal.say(page.summary(figures))
    terminal.say(f"Report: {page.write(Path(out) if out else new_folder('reproduce'), figures)}")
    return int(any(figure.verdict == "MISMATCH" for figure in figures))
