import pytest

from fitbench.report.findings import findings
from recorded import case, comparison, failed, saved_run, short, study_run


@pytest.fixture
def found(tmp_path):
    return lambda *comparisons: findings(saved_run(tmp_path, *comparisons))


def about(topic, sentences):
    return " ".join(sentence for sentence in sentences if sentence.startswith(topic))


def test_a_clear_win_names_the_runner_up_with_the_ratio_and_its_interval(found):
    first, *rest = found(comparison(case("c", 9.0), case("a", 0.1), case("b", 0.4)))
    assert first.startswith("toy, logistic regression: a is fastest")
    assert "100 ms, 4.00× as fast as b (95% interval 3." in first
    assert [sentence.partition(":")[0] for sentence in rest] == ["Most accurate"]


def test_a_tie_names_no_winner(found):
    first = found(comparison(case("a", 1.0), case("b", 1.01), case("c", 3.0)))[0]
    assert "a and b tie for fastest" in first
    assert "is fastest" not in first
    assert "3.00× as fast as c" in first


def test_tied_variants_of_one_backend_keep_their_parameters(found):
    first = found(comparison(case("a[x=1]", 1.0), case("a[x=2]", 1.01)))[0]
    assert "a[x=1] and a[x=2] tie" in first


def test_a_quick_miss_never_wins(found):
    sentences = found(comparison(short("hasty", 0.001), case("sound", 2.0)))
    assert "Only sound met the target" in sentences[0]
    assert "hasty on toy, logistic regression: ended 0.01 above" in about("Short", sentences)


def test_where_no_backend_meets_the_target_the_closest_is_named(found):
    first = found(comparison(short("a", 1, gap=0.3), short("b", 2, gap=0.002), failed("c")))[0]
    assert "No backend met the target. The closest was b, with a gap of 2.0e-3" in first


def test_every_failure_has_its_reason(found):
    statuses = {"error": "Failed", "timeout": "Timed", "diverged": "Diverged", "skipped": "Skipped"}
    sentences = found(comparison(*(failed(f"x-{s}", s, f"why {s}") for s in statuses)))
    assert "No backend met the target" in sentences[0]
    for status, topic in statuses.items():
        assert f"x-{status}" in about(topic, sentences)
        assert f"why {status}" in about(topic, sentences)


def test_other_estimators_are_not_ranked(found):
    first = found(comparison(case("a", 1), case("b", 9), model="other", tolerance=None))[0]
    assert "Not ranked" in first
    assert "fastest" not in first


def test_accuracy_is_compared_across_models_and_flattery_is_told(found):
    network = case("mlp", train_score=1.0, test_score=0.93, confusion=[[465, 35], [35, 465]])
    sentences = found(comparison(case("a")), comparison(network, model="network"))
    accurate, flatters = about("Most accurate", sentences), about("Training accuracy", sentences)
    assert "93.00%, from mlp (neural network); for logistic regression it is 90.00%" in accurate
    assert "1,000 held-out rows, a score is good to about ±1.6 points" in accurate
    assert "mlp scores 100%" in flatters
    assert "93.00% held out" in flatters
    assert "logistic" not in flatters


def test_a_drop_that_few_held_out_rows_explain_is_no_flattery(found):
    lucky = case("a", train_score=0.9, test_score=0.8, confusion=[[4, 1], [1, 4]])
    assert not about("Training", found(comparison(lucky)))


def test_defaults_that_stop_early(found):
    cases = case("loose", default_gap=1e-3), case("tight", 2, default_gap=1e-8)
    sentence = about("Default settings", found(comparison(*cases)))
    assert "the defaults of loose leave a gap of 1.0e-3" in sentence


@pytest.mark.parametrize(
    ("timing", "topic"),
    [({"rounds": 3}, "Few rounds"), ({"noise": 0.3}, "Noisy"), ({"rounds": 0}, "Unfinished")],
)
def test_doubts_are_told_only_when_due(found, timing, topic):
    assert about(topic, found(comparison(case("a", **timing))))
    assert not about(topic, found(comparison(case("a"))))


def test_an_interrupted_run_ranks_nothing(found):
    first = found(comparison(case("a", 1, rounds=0), case("b", 5, rounds=0)))[0]
    assert "Not ranked. The run ended before the timed rounds" in first


def test_a_study_gives_the_overall_lead_and_where_it_changes(tmp_path):
    sentences = findings(study_run(tmp_path, peers=1))
    assert sentences[0].startswith("logistic regression on 2 datasets: steady leads overall")
    assert "30 of 50 problems" in sentences[0]
    change = "steady overtakes nimble between 5,000 rows and 50,000 rows"
    assert change in about("The winner changes", sentences)


def test_a_backend_that_sat_out_problems_does_not_lead_overall(found):
    small, large = comparison(case("a", 1), case("b", 4)), comparison(case("b", 40), rows=9000)
    assert "a leads where it ran" in found(small, large)[0]


def test_backends_that_always_tie_are_level(found):
    records = [comparison(case("a", 1), case("b", 1.01), seed=seed) for seed in range(3)]
    assert "a and b are level" in found(*records)[0]
