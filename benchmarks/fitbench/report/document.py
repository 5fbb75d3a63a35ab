"""What a run's report says, from top to bottom."""

from collections.abc import Iterator

from ..tables.run import Run
from .appendix import appendix
from .charts import quality_charts, time_charts
from .content import Block, Details, Findings, Gallery, Heading, Text
from .findings import remarks, verdicts
from .outline import Section, outline
from .palette import Palette, palette
from .pictures import pictures
from .standings import standings
from .studies import summary, sweeps
from .wording import counted, listed

# The page has to stay small enough to mail.
_MOST_CHARTED_SECTIONS, _MOST_CHARTED_CASES = 6, 120


def describe(run: Run) -> tuple[str, list[Block]]:
    """The report's title and content."""
    sections, looks = outline(run), palette(run.comparisons)
    blocks = list(_opening(run, sections))
    blocks += summary(sections, looks)
    drawn = 0
    for index, section in enumerate(sections):
        charted = index < _MOST_CHARTED_SECTIONS and drawn < _MOST_CHARTED_CASES
        blocks += _section(section, looks, charted)
        drawn += sum(len(topic.featured.results) for topic in section.topics)
    blocks += appendix(run, sections)
    datasets = dict.fromkeys(section.dataset for section in sections)
    return f"fitbench: {listed(datasets, 2)}", blocks


def _opening(run: Run, sections: list[Section]) -> Iterator[Block]:
    manifest, results = run.manifest, run.results
    size = f"{counted(len(results), 'case')} of {counted(results.backend.nunique(), 'backend')}"
    when = manifest.created[:16].replace("T", " ")
    yield Text(f"{size}, measured on {when} UTC by fitbench {manifest.fitbench}.", "aside")
    yield from (Text(warning, "warning") for warning in manifest.warnings)
    yield Findings(verdicts(sections))
    if found := remarks(sections):
        yield Heading("Worth knowing", 3)
        yield Findings(found)


def _section(section: Section, looks: Palette, charted: bool) -> Iterator[Block]:
    record = section.record
    yield Heading(section.title, anchor=section.anchor)
    in_full = record.dataset if record.dataset != section.dataset else ""
    about = [in_full, record.description, *record.notes, record.credit]
    yield Text(" ".join(f"{text.removesuffix('.')}." for text in about if text), "aside")
    others = [(t, c) for t in section.topics for c in t.contests if c is not t.featured]
    if others and charted:
        for topic in section.topics:
            yield from sweeps(topic, looks)
        yield Heading("One setting in full", 3)
    yield Gallery(list(time_charts(section, looks)) if charted else [])
    yield standings([(topic, topic.featured) for topic in section.topics], looks)
    if charted:
        yield Gallery([*quality_charts(section, looks), *pictures(section, looks)])
    else:
        yield Text("To keep this report small, only its first sections have charts.", "aside")
    if others:
        yield Details(counted(len(others), "more setting"), [standings(others, looks)])
