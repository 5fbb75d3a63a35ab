from fitbench.reproduce.figures import matched
from running import fitbench


def test_every_published_figure_matches(tmp_path):
    done = fitbench("reproduce", "--out", "o", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert "10 of 10 published figures match; 1 skipped" in done.stdout
    page = (tmp_path / "o" / "report.html").read_text()
    for shown in "94.78%", "94.58%", "60.38%", "96.46%", "SciPy was not at fault":
        assert shown in page


def test_a_figure_that_is_off_in_its_last_digit_is_a_mismatch():
    assert matched("", "94.46%", 0.9446).verdict == "match"
    assert matched("", "94.46%", 0.9448).verdict == "MISMATCH"
    assert matched("", "1.00, 2.00", [1.0, 2.01]).verdict == "MISMATCH"
