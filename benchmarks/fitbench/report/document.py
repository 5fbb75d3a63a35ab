"""What a run's report says, from top to bottom."""

from collections.abc import Iterator

from ..tables.run import Run
from .appendix import appendix
from .content import Block, Details, Findings, Heading, Text
from .findings import remarks, verdicts
from .outline import Section, outline
from .palette import Palette, palette
from .standings import standings
from .wording import counted, listed


def describe(run: Run) -> tuple[str, list[Block]]:
    """The report's title and content."""
    sections, looks = outline(run), palette(run.comparisons)
    blocks = list(_opening(run, sections))
    for section in sections:
        blocks += _section(section, looks)
    blocks += appendix(run, sections)
    datasets = dict.fromkeys(record.dataset for record in run.comparisons)
    return f"fitbench: {listed(datasets, 2)}", blocks


def _opening(run: Run, sections: list[Section]) -> Iterator[Block]:
    manifest, results = run.manifest, run.results
    size = f"{counted(len(results), 'case')} of {counted(results.backend.nunique(), 'backend')}"
    when = manifest.created[:16].replace("T", " ")
    yield Text(f"{size}, measured on {when} UTC by fitbench {manifest.fitbench}.", "aside")
    yield from (Text(warning, "warning") for warning in manifest.warnings)
    yield Findings(verdicts(sections))
    if found := remarks(sections):
        yield Findings(found)


def _section(section: Section, looks: Palette) -> Iterator[Block]:
    record = section.record
    yield Heading(section.title, anchor=section.anchor)
    about = [record.description, *record.notes, record.credit]
    yield Text(" ".join(f"{text.removesuffix('.')}." for text in about if text), "aside")
    yield standings([(topic, topic.featured) for topic in section.topics], looks)
    others = [(t, c) for t in section.topics for c in t.contests if c is not t.featured]
    if others:
        yield Details(counted(len(others), "more setting"), [standings(others, looks)])
