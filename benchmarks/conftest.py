"""Makes a test of each case of a suite: `pytest benchmarks --suite quick`."""

from contextlib import ExitStack

import pytest

from fitbench.api import planned
from fitbench.errors import InputError


def pytest_addoption(parser):
    parser.addoption("--suite", default="default", help="a fitbench suite's name or TOML file")
    parser.addoption("--backend", action="append", help="only this backend; may be repeated")


def pytest_configure(config):
    if config.getoption("numprocesses", None):
        raise pytest.UsageError("under xdist, pytest-benchmark measures nothing; leave out -n")


def pytest_generate_tests(metafunc):
    config, stack = metafunc.config, ExitStack()
    config.add_cleanup(stack.close)
    try:
        plan = planned(config.getoption("suite"), {"backends": config.getoption("backend")})
        _, _, jobs, servers = stack.enter_context(plan)
    except InputError as error:
        raise pytest.UsageError(str(error)) from None
    cases = [
        pytest.param(
            (job, servers),
            index,
            id=f"{job.record.task}-{job.record.dataset}-{job.record.model}-{entry.label}",
            marks=pytest.mark.benchmark(group=f"{job.record.task}: {job.record.dataset}"),
        )
        for job in jobs
        for index, entry in enumerate(job.entries)
    ]
    metafunc.parametrize(("comparison", "index"), cases)
