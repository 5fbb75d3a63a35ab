import math

import pytest

from fitbench.tables import study
from recorded import case, comparison, failed, saved_run, short


@pytest.fixture
def table(tmp_path):
    return lambda records: study.cases(saved_run(tmp_path, *records))


def test_the_exponent_is_fitted_only_where_the_target_was_met(table):
    records = [comparison(case("a", 1e-6 * rows**1.5), rows=rows) for rows in (100, 1000, 10_000)]
    records.append(comparison(short("a", 5.0), rows=100_000))
    seconds = study.medians(study.sweep(table(records), "rows"), "rows", "seconds")
    assert study.exponent(seconds["a"]) == pytest.approx(1.5)
    assert math.isnan(study.exponent(seconds["a"].iloc[:1]))


def test_a_sweep_holds_the_other_settings_still(table):
    grid = [(rows, features) for rows in (100, 1000) for features in (5, 50)]
    cases = table([comparison(case("a"), rows=rows, features=n) for rows, n in grid])
    assert study.sweep(cases, "rows").features.tolist() == [50, 50]
    assert study.sweep(cases, "threads").empty


@pytest.mark.parametrize(("model", "length"), [("network", 2), ("logistic", 0)])
def test_only_a_networks_l2_may_move_with_its_rows(table, model, length):
    cases = table([comparison(case("a"), model=model, rows=n, l2=n / 1e6) for n in (500, 5000)])
    assert len(study.sweep(cases, "rows")) == length


def test_the_winner_changes_only_when_the_leader_is_clearly_beaten(table):
    times = {10: (1, 2), 100: (1.005, 1), 1000: (1, 2), 10_000: (1, 1.005), 100_000: (3, 1)}
    cases = table([comparison(case("a", a), case("b", b), rows=n) for n, (a, b) in times.items()])
    assert study.winner_changes(cases, "rows") == [(10_000, 100_000, "a", "b")]


def test_failures_are_charged_so_that_giving_up_does_not_pay(table):
    records = [
        comparison(case("quitter", 0.5), case("sure", 1), case("tuned", 0.25), dataset="easy"),
        comparison(short("quitter", 0.001), case("sure", 1), case("tuned", 1), dataset="hard"),
        comparison(*map(failed, ("quitter", "sure", "tuned")), dataset="hopeless"),
    ]
    summary = study.summary(table(records))
    assert set(summary.baseline) == {"sure"}
    expected = {"tuned": 2, "sure": 1, "quitter": math.sqrt(2 / 5)}  # the budget is 5 s
    assert summary.speedup.to_dict() == pytest.approx(expected)
    assert summary.loc["quitter", ["ran", "met", "won"]].tolist() == [3, 1, 0]


def test_a_backend_that_ran_only_where_the_baseline_is_slow_does_not_lead(table):
    large = case("tuned", 1), case("specialist", 2), case("plain", 100)
    records = [comparison(case("tuned", 1), case("plain", 1.5)), comparison(*large, dataset="big")]
    assert study.summary(table(records)).index.tolist() == ["tuned", "specialist", "plain"]


def test_a_profile_tells_a_failure_from_a_skip(table):
    cases = case("a", 1), case("b", 3), failed("c"), failed("d", "skipped")
    slowdowns = study.slowdowns(table([comparison(*cases)]))
    assert slowdowns.iloc[0].to_dict() == pytest.approx({"a": 1, "b": 3, "c": math.inf})


def test_the_spread_over_seeds_is_of_one_size(table):
    records = [
        comparison(case("a", test_score=score - (rows == 100) / 2), rows=rows, seed=seed)
        for rows in (100, 1000)
        for seed, score in enumerate((0.9, 0.7, 0.75))
    ]
    assert study.seed_spread(table(records)).loc["a"].tolist() == [0.75, 0.7, 0.9, 3]
