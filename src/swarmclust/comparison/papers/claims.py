"""The verdict on a claim: its method's lead over each rival, with an interval."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from swarmclust.common.arrays import Array
from swarmclust.common.words import listed
from swarmclust.comparison.papers.measures import MEASURES, Sample, Samples
from swarmclust.comparison.papers.setup import Claim
from swarmclust.comparison.results import lower_is_better

_ENDS = 0.005, 0.995  # of the interval, which is wide since a paper makes about ten claims
_RESAMPLES = 4000  # which leave 20 beyond each end
FEWEST_RUNS = 10  # resampling fewer understates their spread too much
RULES = (
    "A lead has its 99% interval in brackets. Within 0.1% of cost, 1 point of error rate, 0.02 in "
    "ARI or 10% of evaluations, methods are level."
)
EFFECTS = (
    "claim",
    "reading",
    "dataset",
    "method",
    "rival",
    "measure",
    "figure",
    "rival_figure",
    "lead",
    "low",
    "high",
    "outcome",
    "degenerate",
)

# For each relation, the verdict that each outcome gives.
_VERDICTS = {
    "ahead": {"ahead": "held", "level": "level", "behind": "did not hold"},
    "behind": {"ahead": "did not hold", "level": "level", "behind": "held"},
    "level": {"ahead": "did not hold", "level": "held", "behind": "did not hold"},
    "not behind": {"ahead": "held", "level": "held", "behind": "did not hold"},
}
# Of the verdicts against several rivals, the earliest here is the claim's.
VERDICTS = "did not hold", "level", "undecided", "held", "not tested"
_OF_AN_IDEA = {"held": "helps", "did not hold": "hurts"}  # the verdicts on an ablation


class Lead(NamedTuple):
    """How much better a method is than a rival, its interval, and what that shows."""

    value: float
    low: float
    high: float
    outcome: str


class Verdict(NamedTuple):
    """A claim, the verdict under our reading, and sentences that go with it.

    Attributes:
        evidence: The lead that decided it.
        remarks: What was left out, and data sets that go against an ablation's mean.
        readings: The verdicts under other readings of the paper.
    """

    claim: str
    verdict: str
    evidence: str
    where: str = ""
    remarks: str = ""
    readings: str = ""


def _resampled(sample: Sample, measure: str, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return the measure and the runs' mean, each followed by its bootstrap resamples.

    Too few runs give NaN for the resamples, and an exact figure is the same in all of them.
    """
    values = sample.values(measure)
    if not len(values):
        exact = np.full(1 + _RESAMPLES, sample.exact[measure])
        return exact, exact
    shape = _RESAMPLES, len(values)
    resamples = rng.choice(values, shape) if len(values) >= FEWEST_RUNS else np.full(shape, np.nan)
    draws = np.vstack([values, resamples])
    return MEASURES[measure].statistic(draws, axis=1), draws.mean(axis=1)


def lead_of(measure: str, pairs: Sequence[tuple[Sample, Sample]]) -> Lead:
    """Return the mean lead of the first of each pair over the second.

    The outcome is decided only if the whole interval lies beyond the margin, or within it.
    """
    unit = MEASURES[measure].unit
    rng = np.random.default_rng(0)
    leads = []
    for method, rival in pairs:
        theirs, their_means = _resampled(rival, measure, rng)
        ours, our_means = _resampled(method, measure, rng)
        lead = lower_is_better(measure, theirs) - lower_is_better(measure, ours)
        if unit.is_relative:
            larger = np.maximum(our_means, their_means)
            lead = 100 * lead / np.where(larger == 0, 1, larger)
        leads.append(lead)
    value, *draws = np.mean(leads, axis=0)
    low, high = np.quantile(draws, _ENDS)
    outcome = "undecided"
    if low > unit.margin:
        outcome = "ahead"
    elif high < -unit.margin:
        outcome = "behind"
    elif -unit.margin <= low and high <= unit.margin:
        outcome = "level"
    return Lead(float(value), float(low), float(high), outcome)


def _is_below_chance(rival: str, chance: str | None, samples: Samples) -> bool:
    """Whether a rival that spends its budget is behind random search, over all the data sets."""
    names = [name for name, method in samples if method == chance and (name, rival) in samples]
    pairs = [(samples[name, rival], samples[name, str(chance)]) for name in names]
    has_spent = all(  # more than half of what random search did, which plain k-means does not
        2 * (tested.figure("evaluations") or 0) > (random.figure("evaluations") or 0)
        for tested, random in pairs
    )
    return bool(pairs) and has_spent and lead_of("mean", pairs).outcome == "behind"


class Contest(NamedTuple):
    """A claim's method and one rival on one data set, and why that is degenerate, if it is."""

    dataset: str
    rival: str
    pair: tuple[Sample, Sample]
    flaw: str | None


def _contests(claim: Claim, samples: Samples) -> Iterator[Contest]:
    """Yield the contests in which both sides have a result."""
    for rival in claim.rivals:
        is_weak = _is_below_chance(rival, claim.chance, samples)
        for name in claim.datasets:
            ours, theirs = (samples.get((name, m), Sample({}, {})) for m in (claim.method, rival))
            if ours.figure(claim.measure) is None or theirs.figure(claim.measure) is None:
                continue
            flaw = f"{rival} is worse than random search" if is_weak else None
            for method, sample in ((rival, theirs), (claim.method, ours)):
                if sample.flaw:
                    flaw = f"{method} {sample.flaw} on {name}"
            yield Contest(name, rival, (ours, theirs), flaw)


class Finding(NamedTuple):
    """What one lead says of a claim. The larger its `support`, the better for the claim."""

    verdict: str
    support: float
    evidence: str


def _finding(claim: Claim, contests: Sequence[Contest], place: str = "") -> Finding:
    """Return what the mean lead in these contests, which share a rival, says of a claim."""
    unit = MEASURES[claim.measure].unit
    value, low, high, outcome = lead_of(claim.measure, [contest.pair for contest in contests])
    interval = f"{low:{unit.style}} to {high:{unit.style}}"
    if np.isnan(low):
        interval = f"no interval from under {FEWEST_RUNS} runs"
    return Finding(
        _VERDICTS[claim.relation].get(outcome, "undecided"),
        {"behind": -value, "level": -abs(value)}.get(claim.relation, value),
        f"Over {contests[0].rival}{place}: {value:{unit.style}}{unit.suffix} ({interval}).",
    )


def _decide(claim: Claim, contests: Sequence[Contest]) -> Finding:
    """Return the least favourable finding. A rival without enough contests leaves it undecided."""
    findings = []
    for rival in claim.rivals:
        against = [contest for contest in contests if contest.rival == rival]
        if len(against) < (len(claim.datasets) if claim.pooled else 1):
            findings.append(Finding("undecided", np.inf, ""))
        else:
            findings.append(_finding(claim, against))
    if len(claim.datasets) > 1 and not claim.pooled and not claim.is_ablation:
        # The paper makes it of each data set, so a good mean must not hide one where it fails.
        on_each = (_finding(claim, [contest], f" on {contest.dataset}") for contest in contests)
        findings += [finding for finding in on_each if finding.verdict == "did not hold"]
    return min(findings, key=lambda finding: (VERDICTS.index(finding.verdict), finding.support))


def _judge(claim: Claim, samples: Samples) -> Verdict:
    def worded(verdict: str) -> str:
        return _OF_AN_IDEA.get(verdict, verdict) if claim.is_ablation else verdict

    contests = list(_contests(claim, samples))
    missing = [name for name in claim.datasets if name not in {each.dataset for each in contests}]
    remarks = [f"No result on {listed(missing)}."] if missing else []
    if not contests or (claim.pooled and missing):
        return Verdict(claim.text, "not tested", "", claim.where, claim.untested or remarks[0])
    sound = [contest for contest in contests if not contest.flaw]
    verdict, _, evidence = _decide(claim, sound)
    if flaws := list(dict.fromkeys(contest.flaw for contest in contests if contest.flaw)):
        remarks.append(f"Left out: {listed(flaws)}.")
        if (with_all := _decide(claim, contests)).verdict != verdict:
            remarks.append(f"With those runs: {worded(with_all.verdict)}. {with_all.evidence}")
    if claim.is_ablation and verdict != "did not hold":
        worse = [
            each.dataset for each in sound if _finding(claim, [each]).verdict == "did not hold"
        ]
        if worse:
            remarks.append(f"It hurts on {listed(worse)}.")
    return Verdict(claim.text, worded(verdict), evidence, claim.where, " ".join(remarks))


def _changes(claim: Claim, reading: Samples) -> bool:
    """Whether a reading replaces any of the runs behind a claim."""
    methods = claim.method, *claim.rivals
    return not claim.untested and any((s, m) in reading for s in claim.datasets for m in methods)


def judge(claim: Claim, samples: Samples, readings: Mapping[str, Samples]) -> Verdict:
    """Return the verdict, and say which of the other `readings` change it."""
    ours = _judge(claim, samples)
    others = {
        title: _judge(claim, samples | reading).verdict
        for title, reading in readings.items()
        if _changes(claim, reading)
    }
    changed = [f"{verdict} {title}" for title, verdict in others.items() if verdict != ours.verdict]
    if changed:
        return ours._replace(readings=f"Depends on our reading: {'; '.join(changed)}.")
    return ours._replace(readings="The same in other readings." if others else "")


def effects(claim: Claim, samples: Samples, readings: Mapping[str, Samples]) -> Iterator[list[Any]]:
    """Yield a row of `EFFECTS` for each reading, rival and data set behind a claim."""
    others = {title: samples | each for title, each in readings.items() if _changes(claim, each)}
    for reading, found in ({"ours": samples} | others).items():
        for name, rival, pair, flaw in _contests(claim, found):
            figures = [sample.figure(claim.measure) for sample in pair]
            subject = claim.text, reading, name, claim.method, rival, MEASURES[claim.measure].title
            yield [*subject, *figures, *lead_of(claim.measure, [pair]), flaw]
