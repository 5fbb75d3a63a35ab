"""The sentences that open a report, computed from its results."""

import math
from collections.abc import Iterator
from statistics import median

import pandas as pd

from ..tables import study
from ..tables.results import speedup
from ..tables.run import Run
from . import numbers
from .content import Finding, printable
from .outline import Contest, Result, Section, Topic, grouped, model_name, outline, shared_models
from .wording import counted, listed, score_name, setting, shortened

FEW_ROUNDS = 5
NOISY = 0.10  # the relative half-width of an interval
SUMMARY_ANCHOR = "summary"
_FLATTERY = 0.04  # of training score over held-out score
_FEW_ROWS = 150
_LEVEL = 1.05  # a mean speed-up under this is no lead
_MOST_VERDICTS, _MOST_OF_A_KIND = 6, 3
_FAULTS = {
    "short": "Short of the target",
    "diverged": "Diverged",
    "timeout": "Timed out",
    "error": "Failed",
    "skipped": "Skipped",
}


def findings(run: Run) -> list[str]:
    """The opening sentences, as plain text."""
    sections = outline(run)
    return [printable(str(finding)) for finding in (*verdicts(sections), *remarks(sections))]


def verdicts(sections: list[Section]) -> list[Finding]:
    """Which backend to use: for each model on each dataset, or over all if those are too many."""
    topics = [topic for section in sections for topic in section.topics]
    ranked = [topic for topic in topics if topic.model != "other"] or topics
    pooled = {name: ts for name, ts in shared_models(sections).items() if len(ts) > 1}
    if len(ranked) > _MOST_VERDICTS:
        ranked = [topic for topic in ranked if topic.model_name not in pooled]
    overall = [
        Finding(f"{name} on {len(ts)} datasets", *_overall(ts), anchor=SUMMARY_ANCHOR)
        for name, ts in pooled.items()
    ]
    return overall + [_verdict(topic) for topic in ranked[:_MOST_VERDICTS]]


def remarks(sections: list[Section]) -> list[Finding]:
    """What else a reader must know before acting on the verdicts."""
    topics = [topic for section in sections for topic in section.topics]
    kinds = (
        [finding for section in sections for finding in _accuracy(section)],
        [finding for topic in topics for finding in _flattery(topic)],
        [finding for topic in topics for finding in _changes(topic)],
        [finding for topic in topics for finding in _early_stops(topic)],
    )
    capped = [finding for kind in kinds for finding in kind[:_MOST_OF_A_KIND]]
    return [*capped, *_faults(topics), *_doubts(topics)]


def outcome(contest: Contest) -> tuple[str, str]:
    """How one contest ended: the evidence, and a headline."""
    ranked, leaders = contest.ranked, contest.leaders
    if not ranked:
        return _unranked(contest)
    first, rest = ranked[0], ranked[len(leaders) :]
    if len(leaders) > 1:
        times = listed(f"{r.label} at {numbers.seconds(r.seconds)}" for r in leaders)
        text = f"Too close to rank: {times}."
        if rest:
            text += f" The first is {_lead(contest, first, rest[0])}."
        names = list(dict.fromkeys(r.backend for r in leaders))
        # Parameters make a headline long, and are only needed to tell variants apart.
        tied = names if len(names) == len(leaders) else [r.label for r in leaders]
        return text, f"{listed(tied, 2)} tie for fastest"
    took = numbers.seconds(first.seconds)
    if rest:
        lead = _lead(contest, first, rest[0])
        return f"It meets the target in {took}, {lead}.", f"{first.label} is fastest"
    took += f" (95% interval {numbers.interval(first.lo, first.hi, numbers.seconds)})"
    others = [r.status for r in contest.results if r is not first and r.status != "skipped"]
    if not others or "ok" in others:
        return f"It took {took}; no other was ranked.", f"{first.label} met the target"
    return f"It took {took}.", f"Only {first.label} met the target"


def _lead(contest: Contest, first: Result, second: Result) -> str:
    ratio = speedup(contest.comparison, first.label, second.label)
    bounds = numbers.interval(ratio.lo, ratio.hi, numbers.times)
    return f"{numbers.times(ratio.value)} as fast as {second.label} (95% interval {bounds})"


def _unranked(contest: Contest) -> tuple[str, str]:
    record = contest.comparison
    if met := [result for result in contest.results if result.status == "ok"]:
        took = listed(f"{r.label} took {numbers.seconds(r.seconds)}" for r in met)
        if record.model == "other":
            return f"These share no objective, so there is no target: {took}.", "Not ranked"
        return f"The run ended before the timed rounds. In single fits, {took}.", "Not ranked"
    if all(result.status == "skipped" for result in contest.results):
        return f"Every case was skipped: {_reason(contest.results[0])}.", "Nothing was measured"
    if record.model == "other":
        return "Every case failed or was skipped.", "No estimator gave an answer"
    if near := contest.having("gap"):
        best = min(near, key=lambda result: result.gap)
        text = f"The closest was {best.label}, with a gap of {numbers.gap(best.gap)}."
    else:
        text = f"{contest.results[0].label}: {_reason(contest.results[0])}."
    return text, "No backend met the target"


def _verdict(topic: Topic) -> Finding:
    swept = len(topic.contests) > 1 and topic.model != "other"
    text, headline = _overall([topic]) if swept else outcome(topic.featured)
    return Finding(topic.name, text, headline, topic.anchor)


def _overall(topics: list[Topic]) -> tuple[str, str]:
    table = pd.concat(topic.table for topic in topics)
    summary, problems = study.summary(table), table.comparison.nunique()
    if not summary.met.any():
        text, headline = outcome(topics[0].featured)
        return f"None of the {problems} problems has a ranked result. {text}", headline
    best, *rest = summary[summary.met > 0].itertuples()
    everywhere = best.ran == problems
    headline = f"{best.Index} leads {'overall' if everywhere else 'where it ran'}"
    text = f"{best.Index} is fastest, or tied for it, on {best.won} of "
    text += f"{problems} problems" if everywhere else f"the {best.ran} that it ran, of {problems}"
    if best.met < best.ran:
        text += f", and missed the target on {best.ran - best.met}"
    if rest and math.isfinite(ratio := study.summary(table, rest[0].Index).speedup[best.Index]):
        rival = rest[0]
        charged = ", with failures charged," * (best.met < best.ran or rival.met < rival.ran)
        text += f". By geometric mean{charged} it is {numbers.times(ratio)} as fast as "
        text += rival.Index
        if ratio < _LEVEL or best.won == rival.won == problems:
            headline = f"{best.Index} and {rival.Index} are level"
    return f"{text}.", headline


def _accuracy(section: Section) -> Iterator[Finding]:
    scored = [pair for pair in section.most_accurate() if math.isfinite(pair[1].test_score)]
    if len(scored) < 2:
        return
    (contest, best), task = scored[0], section.record.task
    top = numbers.score(best.test_score, task)
    equals = [r for c, r in scored if c is contest and numbers.score(r.test_score, task) == top]
    text = f"On {section.place}, the best held-out {score_name(task)} is {top}, from "
    who = listed((result.label for result in equals), 1)
    text += f"{'every backend' if len(equals) == len(scored) else who} "
    text += f"({model_name(contest.comparison)})"
    if all(result.status != "ok" for result in equals):
        text += ", though short of the target"
    for other, *_ in grouped(scored, lambda pair: pair[1].model).values():
        if other[0] is not contest:
            reach = numbers.score(other[1].test_score, task)
            text += f"; for {model_name(other[0].comparison)} it is {reach}"
    if error := _sampling_error(contest, best.test_score):
        text += f". With {counted(_held_out_rows(contest), 'held-out row')}, a score is good to "
        text += f"about ±{numbers.digits(100 * error, 2)} points"
    elif _too_few_held_out(contest):
        text += f". That rests on a fifth of {counted(best.rows, 'row')}, so it is rough"
    yield Finding("Most accurate", f"{text}.")


def _held_out_rows(contest: Contest) -> int:
    """0 where that is not recorded."""
    return max(sum(map(sum, case.confusion or [])) for case in contest.comparison.cases)


def _sampling_error(contest: Contest, score: float) -> float:
    """Half the width of a held-out accuracy's 95% interval, or 0 if that is unknown."""
    if not (rows := _held_out_rows(contest)):
        return 0
    # Agresti and Coull's interval, which does not shrink to nothing at 100%.
    share = (score * rows + 2) / (rows + 4)
    return 1.96 * math.sqrt(share * (1 - share) / (rows + 4))


def _too_few_held_out(contest: Contest) -> bool:
    """An R² of a handful of rows is mostly chance."""
    record = contest.comparison
    return record.task == "regress" and record.held_out == "split" and record.rows < _FEW_ROWS


def _flattery(topic: Topic) -> Iterator[Finding]:
    scored = [r for r in topic.featured.having("test_score") if math.isfinite(r.train_score)]
    if topic.model == "other" and scored:  # these are different models, with no typical score
        scored = [max(scored, key=lambda result: result.train_score - result.test_score)]
    if not scored or _too_few_held_out(topic.featured):
        return
    train, test = median(r.train_score for r in scored), median(r.test_score for r in scored)
    if train - test > max(_FLATTERY, _sampling_error(topic.featured, test)):
        who, task = scored[0].label if len(scored) == 1 else "the median backend", scored[0].task
        yield Finding(
            f"Training {score_name(task)} flatters",
            f"On {topic.place_of(topic.featured)}, {who} scores {numbers.score(train, task)} "
            f"on the rows that it was fitted to, but {numbers.score(test, task)} held out.",
        )


def _changes(topic: Topic) -> Iterator[Finding]:
    for name in study.SWEPT if len(topic.contests) > 1 else ():
        swept = study.sweep(topic.table, name)
        if len(swept) and (changes := study.winner_changes(swept, name)):
            passes = listed((change_of_lead(name, change) for change in changes), 2)
            yield Finding("The winner changes", f"On {topic.name}, {passes}.")


def change_of_lead(name: str, change: study.Change) -> str:
    between = f"{setting(name, change.before)} and {setting(name, change.after)}"
    return f"{change.winner} overtakes {change.loser} between {between}"


def _early_stops(topic: Topic) -> Iterator[Finding]:
    contest = topic.featured
    tolerance = contest.comparison.tolerance or 0
    early = [r for r in contest.results if r.status == "ok" and r.default_gap > tolerance]
    if early:
        early.sort(key=lambda result: -result.default_gap)
        worst = f"{'up to ' if len(early) > 1 else ''}{numbers.gap(early[0].default_gap)}"
        yield Finding(
            "Default settings stop early",
            f"On {topic.place_of(contest)}, the defaults of {listed(r.label for r in early)} "
            f"leave a gap of {worst}. The times here are at settings that meet the target.",
        )


def _faults(topics: list[Topic]) -> Iterator[Finding]:
    cases = [(t, c, result) for t in topics for c in t.contests for result in c.results]
    by_status = grouped(cases, lambda case: case[2].status)
    for status in (status for status in _FAULTS if status in by_status):
        alike = list(grouped(by_status[status], lambda case: _cause(case[2])).values())
        told = [_fault(group) for group in alike[:_MOST_OF_A_KIND]]
        if untold := sum(map(len, alike[_MOST_OF_A_KIND:])):
            told.append(f"The tables give the reasons for {counted(untold, 'more case')}.")
        yield Finding(_FAULTS[status], " ".join(told))


def _cause(result: Result) -> str:
    """Cases that fell short differ in their figures, so those are told by backend."""
    return str(result.label if result.status == "short" and result.gap > 0 else result.message)


def _fault(group: list[tuple[Topic, Contest, Result]]) -> str:
    _, contest, result = group[0]
    labels = listed(result.label for _, other, result in group if other is contest)
    if result.status == "skipped":  # the reason is seldom the problem's
        backends = listed(dict.fromkeys(result.backend for _, _, result in group))
        return f"{backends} ({counted(len(group), 'case')}): {_reason(result)}."
    here, *others = {id(c): t.place_of(c) for t, c, _ in group}.values()
    elsewhere = others[0] if len(others) == 1 else f"{len(others)} more problems"
    return f"{labels} on {here}: {_reason(result)}." + f" Also on {elsewhere}." * bool(others)


def _reason(result: Result) -> str:
    return shortened(result.message).removesuffix(".") or result.status


def _doubts(topics: list[Topic]) -> Iterator[Finding]:
    contests = [contest for topic in topics for contest in topic.contests]
    stages = [case.stage for contest in contests for case in contest.comparison.cases]
    if untimed := stages.count("searched"):
        text = f"{counted(untimed, 'case')} did not finish the timed rounds."
        yield Finding("Unfinished", f"{text} Run it again with the same --out to resume.")
    ranked = [contest.ranked for contest in contests if contest.ranked]
    rounds = [min(result.rounds for result in results) for results in ranked]
    if few := [count for count in rounds if count < FEW_ROUNDS]:
        yield Finding(
            "Few rounds",
            f"{_share(len(few), len(rounds), 'comparison')} had under {FEW_ROUNDS} rounds of "
            f"timing (as few as {min(few)}), so intervals are rough. A larger --budget buys more.",
        )
    margins = [math.sqrt(r.hi / r.lo) - 1 for results in ranked for r in results]
    if wide := [margin for margin in margins if margin > NOISY]:
        yield Finding(
            "Noisy timings",
            f"{_share(len(wide), len(margins), 'ranked time')} had an interval wider than "
            f"±{NOISY:.0%} (up to ±{max(wide):.0%}). A quieter machine would split more ties.",
        )


def _share(part: int, whole: int, noun: str) -> str:
    return f"{part:,} of {counted(whole, noun)}" if whole > 1 else f"The one {noun}"
