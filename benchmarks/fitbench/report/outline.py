"""Sorts a run into the parts of its report: by dataset and task, then model, then setting."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import pandas as pd

from ..tables import study
from ..tables.records import Case, Comparison
from ..tables.run import Run
from .wording import MODELS, TASKS, dataset_name, setting

Result = Any  # a row of `study.cases`, as a named tuple
T = TypeVar("T")
_SETTINGS = (*study.SWEPT, "seed", "intercept")


@dataclass(frozen=True)
class Contest:
    """A comparison with its results, in the order of the results table."""

    comparison: Comparison
    results: list[Result]

    @property
    def ranked(self) -> list[Result]:
        return [result for result in self.results if not math.isnan(result.rank)]

    @property
    def leaders(self) -> list[Result]:
        return [result for result in self.results if result.rank == 1]

    def having(self, column: str) -> list[Result]:
        return [result for result in self.results if math.isfinite(getattr(result, column))]

    def case(self, result: Result) -> Case:
        return next(case for case in self.comparison.cases if case.label == result.label)


@dataclass(frozen=True)
class Topic:
    """One model on one dataset, at each setting that was run."""

    contests: list[Contest]
    table: pd.DataFrame
    anchor: str

    @cached_property
    def featured(self) -> Contest:
        """The setting that is shown in full: the first of the largest that have a result."""
        return max(self.contests, key=_prominence)

    @property
    def model(self) -> str:
        return self.contests[0].comparison.model

    @property
    def model_name(self) -> str:
        return model_name(self.contests[0].comparison)

    @property
    def name(self) -> str:
        return f"{dataset_name(self.contests[0].comparison.dataset)}, {self.model_name}"

    def file_name(self, chart: str) -> str:
        return f"{self.anchor}-{self.model}-{chart}"

    def setting_of(self, contest: Contest) -> str:
        """What sets this contest apart from the others. Empty if it is alone."""
        return ", ".join(setting(name, getattr(contest.comparison, name)) for name in self._varied)

    def place_of(self, contest: Contest) -> str:
        return ", ".join(filter(None, [self.name, self.setting_of(contest)]))

    @cached_property
    def _varied(self) -> list[str]:
        records = [contest.comparison for contest in self.contests]
        varied = [name for name in _SETTINGS if len({getattr(r, name) for r in records}) > 1]
        implied = "l2" in varied and study.l2_follows_rows(self.table)
        return [name for name in varied if name != "l2" or not implied]


@dataclass(frozen=True)
class Section:
    """One task on one dataset."""

    topics: list[Topic]
    anchor: str

    @property
    def record(self) -> Comparison:
        return self.comparable[0].comparison

    @property
    def dataset(self) -> str:
        return dataset_name(self.record.dataset)

    @property
    def title(self) -> str:
        return f"{self.dataset}: {TASKS[self.record.task]}"

    @property
    def place(self) -> str:
        """The dataset, with the setting of the comparable contests if there were others."""
        topic = next(topic for topic in self.topics if topic.featured is self.comparable[0])
        return ", ".join(filter(None, [self.dataset, topic.setting_of(topic.featured)]))

    @cached_property
    def comparable(self) -> list[Contest]:
        """The featured contests that share their rows, so that their scores can be compared."""
        featured = [topic.featured for topic in self.topics]
        rows = _rows_used(max(featured, key=_prominence))
        return [contest for contest in featured if _rows_used(contest) == rows]

    def most_accurate(self) -> list[tuple[Contest, Result]]:
        """By held-out score if there is any, else by training score. Of equals, the fastest."""
        for column in ("test_score", "train_score"):
            if found := [(c, result) for c in self.comparable for result in c.having(column)]:
                return sorted(found, key=lambda pair: -round(getattr(pair[1], column), 4))
        return []


def outline(run: Run) -> list[Section]:
    table = study.cases(run)
    results = grouped(table.itertuples(), lambda result: result.comparison)
    contests = [Contest(c, results[c.id]) for c in run.comparisons if c.id in results]
    sections: list[Section] = []
    for same_data in grouped(contests, lambda contest: _data_used(contest.comparison)).values():
        anchor = _anchor(same_data[0].comparison, {section.anchor for section in sections})
        topics = [
            Topic(group, table.loc[[r.Index for c in group for r in c.results]], anchor)
            for group in grouped(same_data, lambda contest: contest.comparison.model).values()
        ]
        sections.append(Section(topics, anchor))
    return sections


def shared_models(sections: list[Section]) -> dict[str, list[Topic]]:
    """By the model's name, the topics of each ranked model that was run on several problems."""
    topics = (topic for section in sections for topic in section.topics if topic.model != "other")
    by_model = grouped(topics, lambda topic: topic.model_name)
    return {name: ts for name, ts in by_model.items() if sum(len(t.contests) for t in ts) > 1}


def model_name(comparison: Comparison) -> str:
    return MODELS["forward" if comparison.task == "forward" else comparison.model]


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> dict[Any, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def _prominence(contest: Contest) -> tuple[bool, bool, int]:
    record = contest.comparison
    return bool(contest.ranked), bool(contest.having("seconds")), record.rows * record.features


def _data_used(record: Comparison) -> tuple[str, str, str]:
    return record.task, record.dataset, record.data_hash


def _rows_used(contest: Contest) -> tuple[int, int, int]:
    return contest.comparison.rows, contest.comparison.features, contest.comparison.seed


def _anchor(record: Comparison, taken: set[str]) -> str:
    """Safe in a link and as a file's name."""
    words = re.findall("[a-z0-9]+", record.dataset.lower()[:40])
    anchor = "-".join([*words, record.task])
    return f"{anchor}-{len(taken) + 1}" if anchor in taken else anchor
