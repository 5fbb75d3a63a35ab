"""The commands for people who write backends: `list`, `new` and `check`."""

import os

import click


@click.command("list")
def list_() -> int:
    """Show the tasks, datasets, suites and backends, with their parameters."""
    from ..harness.processes import Servers
    from ..harness.registry import Registry
    from ..inputs.builtin import builtin_datasets
    from ..problems.catalog import MODELS_OF
    from ..suites.files import builtin_suites
    from .terminal import say, table

    def listed(defaults: dict[str, object]) -> str:
        return " ".join(f"{key}={value}" for key, value in defaults.items())

    with Servers() as servers:
        registry = Registry(servers[1])
        infos = [entry.info for entry in registry.installed if not entry.fault]
    table(["task", "models"], [[task, ", ".join(models)] for task, models in MODELS_OF.items()])
    datasets = [[name, d.summary, listed(d.defaults)] for name, d in builtin_datasets().items()]
    table(["dataset", "what", "parameters"], datasets)
    table(["suite", "what"], list(builtin_suites().items()))
    backends = [[i.name, ", ".join(i.models), i.summary, listed(i.defaults)] for i in infos]
    table(["backend", "serves", "what", "parameters"], backends)
    for warning in registry.warnings:
        say(f"Warning: {warning}")
    return 0


@click.command()
@click.argument("name")
def new(name: str) -> int:
    """Write a working backend to NAME.py, to edit."""
    from ..backends.scaffold import write_backend

    path, spec = write_backend(name)
    click.echo(f"Wrote {os.path.relpath(path)}. Edit it, and then:")
    click.echo(f"  fitbench check {spec}")
    click.echo(f"  fitbench run --suite quick --backend {spec} --backend all")
    return 0


@click.command()
@click.argument("backends", metavar="B...", nargs=-1, required=True)
def check(backends: tuple[str, ...]) -> int:
    """Test backends on small problems with known answers. Exits 1 on a fault."""
    from ..checks.exam import examine
    from ..harness.processes import Servers
    from ..harness.registry import Registry
    from .terminal import say

    faults = 0
    with Servers() as servers:
        registry = Registry(servers[1], import_timeout_s=30)
        for entry in registry.resolve(backends):
            for result in examine(entry, registry.server):
                faults += result.status == "fault"
                say(
                    f"{result.status:7} {': '.join(filter(None, [result.subject, result.message]))}"
                )
                for line in result.traceback.splitlines()[-4:]:
                    say(f"{'':8}{line}")
    say(f"Faults found: {faults}." if faults else "No faults found.")
    return int(faults > 0)
