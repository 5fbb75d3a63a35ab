import copy
from pathlib import Path

import pytest

from fitbench.tables import saved
from running import fitbench

SAVED = Path(__file__).parent / "saved" / "format-1"


def compare_with(change, folder):
    """Compare the saved run with a copy of it in which `tuned` on the line is changed."""
    manifest, comparisons = copy.deepcopy(saved.read_saved(SAVED))
    line = comparisons[0]
    change(line, next(case for case in line.cases if case.label == "tuned"))
    saved.write_manifest(folder, manifest)
    for comparison in comparisons:
        saved.write_comparison(folder, comparison)
    return fitbench("compare", SAVED, folder, cwd=folder)


def scaled(time, pace=1):
    def change(_, case):
        for sample in case.samples:
            sample.fit_s, sample.pace_s = sample.fit_s * time, sample.pace_s * pace

    return change


def becomes(status):
    return lambda _, case: vars(case).update(status=status, message="a | <b>")


@pytest.mark.parametrize(
    ("change", "code", "expected"),
    [
        (scaled(1), 0, "No regressions"),
        (scaled(1.1), 0, "No regressions"),
        (scaled(3), 1, "1 slower"),
        (scaled(0.3), 0, "1 faster"),
        (scaled(3, pace=3), 0, "own speed changed"),
        (becomes("short"), 1, "1 less accurate"),
        (becomes("error"), 1, "1 broken"),
        (becomes("skipped"), 1, "1 missing"),
        (lambda comparison, case: comparison.cases.remove(case), 1, "1 missing"),
    ],
)
def test_changes_and_exit_code(tmp_path, change, code, expected):
    done = compare_with(change, tmp_path)
    assert done.returncode == code
    assert expected in done.stdout
    assert "<b>" not in done.stdout


def test_another_environment_is_pointed_out(tmp_path):
    manifest, comparisons = saved.read_saved(SAVED)
    saved.write_manifest(tmp_path, manifest)
    for comparison in comparisons:
        comparison.environment["packages"]["numpy"] = "99"
        saved.write_comparison(tmp_path, comparison)
    done = fitbench("compare", SAVED, tmp_path, cwd=tmp_path)
    assert done.returncode == 0
    assert "environments differ" in done.stdout and "→ 99" in done.stdout
