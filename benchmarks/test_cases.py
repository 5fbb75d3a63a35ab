"""The cases of `fitbench run`, timed by pytest-benchmark at the setting that the harness finds."""

from dataclasses import replace

import pytest
from threadpoolctl import threadpool_limits

from fitbench.backends.answer import interpret
from fitbench.harness.measure import set_up
from fitbench.harness.trial import Trial

# Libraries warn that they stopped early; here the target decides that.
pytestmark = pytest.mark.filterwarnings("ignore")
_current = {}


def bench_for(job, servers):
    """Cases come comparison by comparison, so each is set up once."""
    if _current.get("job") is not job:
        _current.update(job=job, bench=set_up(job, servers))
    return _current["bench"]


def test_case(benchmark, comparison, index):
    job, servers = comparison
    with threadpool_limits(1):
        bench, entry = bench_for(job, servers), job.entries[index]
        case = job.record.cases[index]
        if bench:
            trial = Trial(bench, entry, case)
            trial.search()
            trial.close()
    if case.status == "skipped":
        pytest.skip(case.message)
    if case.backend == "gd" and case.cut:
        pytest.xfail(f"plain descent is too slow here: {case.message}")
    assert case.status == "ok", f"{case.status}: {case.message}\n{case.traceback}"

    problem, params = bench.workload.problem, trial.params(case.setting)
    backend = entry.source.load()[entry.index]
    with threadpool_limits(job.record.threads):
        result = benchmark.pedantic(
            lambda fresh: backend(fresh, **params),
            setup=lambda: ((replace(problem),), {}),
            rounds=min(max(int(0.2 / case.single_s), 3), 200),
            warmup_rounds=1,
        )
    verdict = bench.judge.verdict(interpret(problem, result).values)
    score = "r2" if job.record.task == "regress" else "accuracy"
    # Updated in place: pytest-benchmark loses extra_info if it is reassigned.
    benchmark.extra_info.update(
        {score: case.train_score, "test_score": case.test_score, "gap": verdict.gap}
    )
    benchmark.extra_info.update(model=job.record.model, params=params, peak_mb=case.peak_mb)
    assert verdict.status == "ok", verdict.message
