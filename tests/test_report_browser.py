"""The report in real Chromium."""

import shutil
from contextlib import contextmanager

import pytest

from fitbench.report import write_report
from recorded import crowded_run, pictured_run, study_run

# The texts of each visible chart that overlap another, or stick out of the chart.
COLLISIONS = """() => [...document.querySelectorAll("svg.chart")].flatMap((chart) => {
  const frame = chart.getBoundingClientRect();
  const texts = [...chart.querySelectorAll("text")]
    .map((text) => [text.textContent, text.getBoundingClientRect()])
    .filter(([, box]) => box.width);
  const shared = (a, b, from, to) => Math.min(a[to], b[to]) - Math.max(a[from], b[from]);
  // A line's box is taller than its letters.
  const meet = (a, b) => shared(a, b, "left", "right") > 1 && shared(a, b, "top", "bottom") > 4;
  const outside = (a) => shared(a, frame, "left", "right") < a.width - 2
    || shared(a, frame, "top", "bottom") < a.height - 4;
  return texts
    .filter(([, a], i) => outside(a) || texts.slice(0, i).some(([, b]) => meet(a, b)))
    .map(([text]) => text);
})"""
SIDEWAYS = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no Chromium on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    builders = {
        "pictured": pictured_run,
        "crowded": crowded_run,
        "study": lambda f: study_run(f, 1),
    }
    return {
        name: write_report(build(tmp_path_factory.mktemp(name))) for name, build in builders.items()
    }


@contextmanager
def opened(browser, path, **options):
    """Fails if the page asks for anything but itself, logs, throws or opens a dialog."""
    events = []
    with browser.new_page(**options) as page:
        page.on("request", lambda r: r.url.startswith("data:") or events.append(r.url))
        for name in ("console", "pageerror", "dialog"):
            page.on(name, lambda event: events.append(str(event)))
        page.goto(path.as_uri())
        yield page
    assert events == [path.as_uri()]


@pytest.mark.parametrize("name", ["pictured", "crowded", "study"])
def test_the_page_is_self_contained_and_fits_any_screen(browser, reports, name):
    with opened(browser, reports[name]) as page:
        page.evaluate("document.querySelectorAll('details').forEach((d) => (d.open = true))")
        for width in (390, 760, 1200):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(SIDEWAYS) == 0
            assert page.locator("svg.chart:visible").count() == page.locator("figure").count() > 3
            assert page.evaluate(COLLISIONS) == []
        assert page.locator("script").count() == 1
        assert page.locator("img, figure > div:not([aria-label])").count() == 0


@pytest.mark.parametrize("name", ["crowded", "study"])
def test_labels_keep_apart_without_arial_or_its_like(browser, reports, name):
    with opened(browser, reports[name]) as page:
        page.evaluate("document.querySelectorAll('details').forEach((d) => (d.open = true))")
        page.add_style_tag(content=':root { --font: Slim, "DejaVu Sans" !important }')
        page.evaluate("Promise.allSettled([...document.fonts].map((font) => font.load()))")
        for width in (390, 1200):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(COLLISIONS) == []


def test_a_table_sorts_within_each_model_and_keeps_reasons_with_their_rows(browser, reports):
    with opened(browser, reports["pictured"]) as page:
        table = page.locator("table").first
        names = table.locator(".row td:first-child")
        table.get_by_role("button", name="Memory").click()
        lbfgs = "lbfgs[dtype=float32]"
        order = [name.strip() for name in names.all_text_contents()]
        assert order == [lbfgs, "gd", "tuned", "newton", "absent", "mlp"]
        table.get_by_role("button", name="Memory").click()
        order = [name.strip() for name in names.all_text_contents()]
        assert order == ["newton", "tuned", "gd", lbfgs, "absent", "mlp"]
        assert "above the target" in table.locator(".row:has(.short) + .why").text_content()


def test_the_page_reads_without_javascript_and_in_the_dark(browser, reports):
    options = {"java_script_enabled": False, "color_scheme": "dark"}
    with opened(browser, reports["pictured"], **options) as page:
        assert page.get_by_text("tuned is fastest", exact=True).is_visible()
        assert page.locator("svg.chart:visible").count() > 3
        assert page.locator("button").count() == 0
        background = "getComputedStyle(document.body).backgroundColor"
        assert page.evaluate(background) == "rgb(13, 17, 23)"
        page.emulate_media(media="print")
        assert page.evaluate(background) == "rgb(255, 255, 255)"
