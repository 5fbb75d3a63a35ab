"""The commands that read saved runs: `report` and `compare`."""

from pathlib import Path

import click

NOISE_PERCENT = 20


@click.command()
@click.argument("folder", metavar="DIR", type=Path)
def report(folder: Path) -> int:
    """Rebuild a saved run's tables and report, without running anything."""
    from ..report import write_report
    from ..tables.run import read

    run = read(folder)
    run.write_tables()
    click.echo(f"Report: {write_report(run)}")
    return 0


@click.command()
@click.argument("old", type=Path)
@click.argument("new", type=Path)
@click.option(
    "--noise",
    type=click.FloatRange(min=0),
    default=NOISE_PERCENT,
    show_default=True,
    metavar="PERCENT",
    help="How much two runs of the same code differ in time on this machine.",
)
def compare(old: Path, new: Path, noise: float) -> int:
    """Show what changed between two runs, as Markdown. Exits 1 on a regression."""
    from ..tables.compare import REGRESSIONS, changes, differences
    from ..tables.saved import read_saved
    from .pull_request import as_markdown

    before, after = read_saved(old)[1], read_saved(new)[1]
    found = changes(before, after, noise / 100)
    click.echo(as_markdown(found, differences(before, after), noise))
    return int(any(change.kind in REGRESSIONS for change in found))
