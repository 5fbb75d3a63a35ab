import pytest

import fitbench as api
from running import backend_file, fitbench

STUDY = """
l2 = [0, 1]
seed = [0, 1]
budget = 0.02

[[datasets]]
data = "points.csv"
rows = [5, 8]
backends = ["mine.py", { name = "gd", tol = [0.1], rate = [0.01, 0.02], max_iter = 2 }]
"""


def test_grids_multiply_and_files_are_found_beside_the_suite(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    (tmp_path / "points.csv").write_text("".join(f"{i},{i * i / 7}\n" for i in range(8)))
    backend_file(tmp_path / "mine.py", mine="return exact(problem)")
    planned = fitbench("run", "--suite", tmp_path / "study.toml", "--dry-run", cwd=tmp_path.parent)
    assert "24 cases in 8 comparisons" in planned.stdout and "At most" in planned.stdout
    assert not (tmp_path.parent / "reports").exists()

    table = api.run(suite=tmp_path / "study.toml", seed=0, out=tmp_path / "out").results
    assert len(table) == len(table.drop_duplicates(["label", "l2", "rows"])) == 12
    mine = table[table.backend == "mine"]
    assert ((mine.status == "ok") == (mine.l2 == 0)).all()  # it ignores the penalty


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('[[datasets]]\ndata = "line"\nrow = 3', "number 1: unknown key 'row'"),
        ('l2 = [1, -1]\n[[datasets]]\ndata = "line"', "l2 must be"),
        ('[[datasets]]\ndata = "line"\nthreads = "two"', "threads must be"),
        ('[[datasets]]\ndata = "line"\n[[datasets]]\nl2 = 1', "number 2: the key data is missing"),
        ('data = "line"\nbackends = [{rate = 1}]', "backends needs a name"),
        ('data = "line"\nrows = 21', "21 rows"),
        ("datasets = 3", "datasets must be"),
        ("l2 = ", "cannot read the suite"),
    ],
)
def test_a_mistake_names_its_key(tmp_path, text, expected):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(api.InputError, match=expected):
        api.run(suite=tmp_path / "s.toml", out=tmp_path / "out")
