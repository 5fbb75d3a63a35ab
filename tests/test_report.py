import base64
import io
import math
import re
import subprocess
import sys
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from PIL import Image

import fitbench
from fitbench.report import axes, markdown, numbers, write_report, write_table_page
from fitbench.report.charts import pareto_front
from fitbench.report.content import printable
from fitbench.report.palette import palette
from fitbench.tables.records import Case
from fitbench.tables.run import to_csv
from recorded import (
    HOSTILE_NAMES,
    case,
    comparison,
    crowded_run,
    failed,
    pictured_run,
    saved_run,
    short,
    study_run,
)

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])
seeded = settings(derandomize=True, deadline=None, database=None)


def files(folder):
    paths = [*folder.glob("report.*"), *folder.glob("figures/*")]
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


@pytest.mark.parametrize(
    ("write", "value", "text"),
    [
        (numbers.seconds, 0.08123, "81.2 ms"),
        (numbers.seconds, 0.9996, "1.00 s"),
        (numbers.seconds, 5e-6, "5.00 µs"),
        (numbers.seconds, 1234.5, "1,230 s"),
        (numbers.times, 0.996, "0.996×"),
        (numbers.times, 0.0432, "0.043×"),
        (numbers.times, 12.34, "12.3×"),
        (numbers.gap, 6.7e-7, "6.7e-7"),
        (numbers.gap, -3e-16, "0"),
        (numbers.gap, -0.25, "-0.25"),
        (numbers.megabytes, 0.004, "<0.1 MB"),
        (numbers.megabytes, 999.9, "1.00 GB"),
        (lambda x: numbers.score(x, "classify"), 0.999999, "99.99%"),
        (lambda x: numbers.score(x, "regress"), -3e12, "-3.0e12"),
    ],
)
def test_numbers(write, value, text):
    assert write(value) == text
    assert write(None) == write(math.nan) == numbers.MISSING


def test_an_interval_shares_its_unit_only_if_it_can():
    assert numbers.interval(0.078, 0.083, numbers.seconds) == "78.0–83.0 ms"
    assert numbers.interval(0.9, 1.1, numbers.seconds) == "900 ms–1.10 s"


@seeded
@given(st.lists(st.floats(1e-200, 1e200), min_size=1, max_size=4))
def test_axes_hold_their_values_and_ticks(values):
    for axis in (axes.log_axis("", values, str), axes.linear_axis("", values)):
        assert axis.low <= min(values) <= max(values) <= axis.high
        assert all(axis.low <= tick <= axis.high for tick in axis.ticks(lambda *_: True))


@seeded
@given(st.text("ab1 \n\\`*_[]()<>|&~$#@!:/.-+=;é", min_size=1) | st.sampled_from(HOSTILE_NAMES))
def test_escaped_markdown_renders_as_the_same_text(text):
    plain = " ".join(printable(text).split())
    for source in (markdown.escape(text), markdown.table([text], [])):
        tokens = GITHUB.parse(source)
        assert not plain or tokens[0].type in ("paragraph_open", "table_open")
        inline = [child for token in tokens for child in token.children or []]
        assert {child.type for child in inline} <= {"text"}
        assert "".join(child.content for child in inline) == plain


def test_users_text_adds_no_markup_to_markdown_or_figures(tmp_path):
    write_report(crowded_run(tmp_path / "run"))
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
    page = GITHUB.render((tmp_path / "run/report.md").read_text("utf-8"))
    assert not re.search(r"<(script|em|s)>|<img src=\"?x|href=\"x|[\x00\x1b\u202e]", page)
    assert page.count("<details>") == page.count("</details>") == 4
    figures = list((tmp_path / "run/figures").iterdir())
    assert len(figures) == page.count('<img src="figures/') == 4
    for path in figures:
        tags = {element.tag.partition("}")[2] for element in ElementTree.parse(path).iter()}
        assert "text" in tags
        assert not tags & {"script", "img"}


def test_the_report_is_a_pure_function_of_the_saved_run(tmp_path):
    run = pictured_run(tmp_path)
    run.manifest.wall_s = 12.3
    write_report(run)
    first = files(tmp_path)
    code = "import fitbench, fitbench.report as r, sys; r.write_report(fitbench.read(sys.argv[1]))"
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)  # with another hash seed
    assert files(tmp_path) == first


def test_pictures_keep_their_pixels(tmp_path):
    run = pictured_run(tmp_path)
    write_report(run)
    names = {path.stem.rpartition("-")[2] for path in (tmp_path / "figures").iterdir()}
    assert names >= {"samples", "weights", "mistakes", "confusion", "lines", "descent"}
    svg = (tmp_path / "figures/glyphs-classify-samples.svg").read_text("utf-8")
    strip = Image.open(io.BytesIO(base64.b64decode(re.findall('base64,([^"]+)', svg)[0])))
    saved = base64.b64decode(run.comparisons[0].exhibits["samples"]["pixels"])
    second = np.frombuffer(saved, np.uint8).reshape(-1, 6, 4)[1]
    assert (np.asarray(strip)[:, 4:8] == second).all()


def test_the_page_carries_its_tables(tmp_path):
    run = saved_run(tmp_path, comparison(case("=cmd"), case("b", 2)))
    page = write_report(run).read_text("utf-8")
    carried = dict(re.findall(r'download="(\w+).csv" href="[^,]+,([^"]+)"', page))
    assert set(carried) == {"results", "samples", "curves"}
    assert base64.b64decode(carried["results"]).decode() == to_csv(run.results)


def test_both_formats_show_warnings_notes_credit_and_tracebacks(tmp_path):
    broken = failed("b", message="it broke", traceback="line 7, in fit")
    record = comparison(case("a"), broken, notes=["3 rows were dropped"], credit="By a library")
    write_report(saved_run(tmp_path, record, warnings=["a plugin did not load"]))
    texts = ("it broke", "line 7, in fit", "3 rows were dropped", "By a library", "did not load")
    for name in ("report.html", "report.md"):
        page = (tmp_path / name).read_text("utf-8")
        assert [text for text in (*texts, "Test CPU", "run --data toy") if text not in page] == []


ODD_CASES = [
    lambda name: case(name),
    lambda name: case(name, 1e-7, rounds=2, noise=2, peak_mb=None, gap=-0.99, test_score=1.0),
    lambda name: case(name, rounds=0, test_score=None),
    lambda name: case(name, 3e3, test_score=0.0, train_score=None, peak_mb=0.0, gap=0.0, curve=[]),
    lambda name: short(name, gap=1e200, rounds=0),
    lambda name: case(name, status="short", gap=None, curve=[]),
    lambda name: failed(name),
    lambda name: Case(name),
]
ODD_SETTINGS = st.fixed_dictionaries(
    {},
    optional={
        "dataset": st.just("数据"),
        "task": st.just("regress"),
        "model": st.sampled_from(["network", "other"]),
        "rows": st.sampled_from([2, 10**7]),
        "l2": st.just(0.0),
        "seed": st.just(1),
        "target": st.none(),
    },
)


@settings(seeded, max_examples=30)
@given(
    st.lists(
        st.tuples(st.lists(st.sampled_from(ODD_CASES), min_size=1, max_size=3), ODD_SETTINGS),
        min_size=1,
        max_size=5,
    )
)
def test_any_mix_of_outcomes_gives_a_report_with_every_case(tmp_path_factory, plan):
    records = [
        comparison(*(make(f"b{i}") for i, make in enumerate(makers)), **fields)
        for makers, fields in plan
    ]
    run = saved_run(tmp_path_factory.mktemp("odd"), *{r.id: r for r in records}.values())
    page = re.sub(r'base64,[^"]+|data-value="nan"', "", write_report(run).read_text("utf-8"))
    assert len(re.findall('class="(?:ok|short|error|skipped)"', page)) == len(run.results)
    assert not re.findall(r"\bnan\b|\binf\b", page)


def test_a_study_of_500_cases_can_be_mailed(tmp_path):
    run = study_run(tmp_path)
    assert len(run.results) == 500
    assert write_report(run).stat().st_size < 2e6
    charts = ("time-by-rows", "memory-by-rows", "seeds")
    expected = {"profile-logistic-regression", *(f"toy-classify-logistic-{c}" for c in charts)}
    assert {path.stem for path in (tmp_path / "figures").iterdir()} >= expected


def test_stale_figures_go_but_the_users_own_stay(tmp_path):
    write_report(saved_run(tmp_path, comparison(case("a"))))
    (tmp_path / "figures/mine.svg").write_text("<svg/>")
    write_report(saved_run(tmp_path, comparison(failed("a"))))
    assert [path.name for path in (tmp_path / "figures").iterdir()] == ["mine.svg"]


def test_a_backend_has_one_colour_and_forty_can_be_told_apart(tmp_path):
    looks = palette([comparison(case("a"), case("b")), comparison(case("a[x=1]"))])
    assert looks["a"].colour == looks["a[x=1]"].colour != looks["b"].colour
    assert len(set(palette(crowded_run(tmp_path).comparisons).values())) == 40


def test_the_pareto_front():
    points = [(3, 0.95), (1, 0.9), (2, 0.9), (4, 0.94), (1, 0.8)]
    front = pareto_front([SimpleNamespace(seconds=s, test_score=score) for s, score in points])
    assert [(result.seconds, result.test_score) for result in front] == [(1, 0.9), (3, 0.95)]


def test_a_table_page(tmp_path):
    path = write_table_page(tmp_path, "A & B", ["x < y"], ["what", "n"], [["<b>|", 3]])
    assert "&lt;b&gt;|" in path.read_text("utf-8")
    assert "<td>&lt;b&gt;|</td>" in GITHUB.render((tmp_path / "report.md").read_text("utf-8"))


def test_a_real_run_of_the_line_draws_what_the_harness_saved(tmp_path):
    fitbench.run("line", backends=["gd[rate=2]"], budget=0.05, out=tmp_path)
    page = (tmp_path / "report.md").read_text("utf-8")
    assert "Every fitted slope is 1.94" in page
    assert "The slope goes 0 → 1.5" in page
