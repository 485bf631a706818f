"""What sets each cluster apart, and a short name made from that.

Every kind of column is put on one scale, from -1 to 1. For a number it is Cliff's delta: how much
more often a row of the cluster is above a row outside it than below. For a category it is the
share inside less the share outside, which is Cliff's delta of a 0/1 column. Since only ranks count,
neither a long tail nor a wild cell decides a name.
"""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import rel_entr
from scipy.stats import rankdata

from swarmclust.common.arrays import Array
from swarmclust.common.words import number, percent, shortened
from swarmclust.preparation.values import BLANK
from swarmclust.profiles.statistics import FEWEST_PROFILED, Profile, ratio

NOISE_NAME = "In no cluster"

_NOTABLE = 0.2  # about a third of a standard deviation, in a normal column
_MINOR = 0.4  # a trait with less of the strongest one's strength would only distract
_MAJORITY = 2 / 3  # a name states a category outright only if this share of the rows has it
_SAME_RANKS = 0.98  # two columns with this rank correlation say one thing, as minutes and charge do
_CANDIDATES = 20  # of a cluster's strongest columns, among which its different traits are sought
_SHOWN_TRAITS = 3
_SHOWN_DESCRIBED = 6
_NAMED_TRAITS = 2
_LEVEL = re.compile(r"^(high(est)?|low(est)?|middling|with(out)?|often) ")
_LONGEST_IN_NAME = 28  # characters of a column's name or a category


class Trait(NamedTuple):
    """One way in which a cluster differs.

    Attributes:
        short: Its words in a name.
        text: The same in full, with the figures. It is None if those are medians, which take a pass
            over the rows and are found only when they are shown.
    """

    column: str
    strength: float
    short: str
    text: str | None = None


class Traits:
    """The traits and names of a profile's clusters."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self._numbers = list(profile.columns.numbers)
        self._found: dict[int, list[Trait]] = {}
        self._repeating: dict[tuple[int, int], bool] = {}

    @cached_property
    def _centred_ranks(self) -> Array:
        """The rank of each of the sample's numbers, from -1 to 1, or NaN for a gap."""
        values = self.profile.sample.values[:, list(self.profile.columns.numbers.values())]
        known = ~np.isnan(values)
        ranks = rankdata(np.where(known, values, np.inf), axis=0)
        return np.where(known, (2 * ranks - 1) / known.sum(axis=0).clip(1) - 1, np.nan)

    @cached_property
    def _ranks(self) -> tuple[Array, Array]:
        """Each cluster's mean rank in each column, from -1 to 1, and its share of the values."""
        known = ~np.isnan(self._centred_ranks)
        centred = np.nan_to_num(self._centred_ranks)
        means, counts = np.zeros((2, self.profile.n_clusters + 1, centred.shape[1]))
        for label, rows in self.profile.sample.members.items():
            counts[label] = known[rows].sum(axis=0)
            means[label] = centred[rows].sum(axis=0) / counts[label].clip(1)
        return means, counts / known.sum(axis=0).clip(1)

    @cached_property
    def _unit_ranks(self) -> Array:
        """Each column's centred ranks as a row of length 1, with 0 for a gap."""
        ranks = np.nan_to_num(np.ascontiguousarray(self._centred_ranks.T))
        return np.nan_to_num(ratio(ranks, np.linalg.norm(ranks, axis=1, keepdims=True)), copy=False)

    def _repeats(self, first: int, second: int) -> bool:
        """Whether two columns of numbers put the rows in one order, or in its reverse."""
        if (first, second) not in self._repeating:
            correlation = (self._unit_ranks[first] * self._unit_ranks[second]).sum()
            self._repeating[first, second] = bool(abs(correlation) >= _SAME_RANKS)
        return self._repeating[first, second]

    def _different(self, places: Iterable[int], count: int) -> list[int]:
        """Return the first `count` of these columns of numbers that repeat no earlier one."""
        kept: list[int] = []
        for j in islice(places, _CANDIDATES):
            if len(kept) < count and not any(self._repeats(earlier, j) for earlier in kept):
                kept.append(j)
        return kept

    @cached_property
    def deltas(self) -> Array:
        """Cliff's delta of each cluster in each column of numbers."""
        means, shares = self._ranks
        return np.nan_to_num(ratio(means, 1 - shares))

    @cached_property
    def ranked_numbers(self) -> list[int]:
        """The places of the columns of numbers, those that best tell the clusters apart first."""
        means, shares = self._ranks
        return np.argsort(-(shares * np.square(means)).sum(axis=0), kind="stable").tolist()

    @cached_property
    def ranked_categories(self) -> list[str]:
        """The columns of categories: those among the traits, then by Goodman and Kruskal's tau."""

        def tau(name: str) -> float:
            *_, shares, overall = self.profile.breakdowns[name]
            explained = self.profile.shares @ np.nansum(np.square(shares - overall), axis=1)
            return explained / max(1 - overall @ overall, np.finfo(float).eps)

        groups = self.profile.groups
        featured = {trait.column for i in groups for trait in (*self.used(i), *self.unused(i))}
        featured.update(self.profile.columns.described_categories)
        return sorted(self.profile.breakdowns, key=lambda name: (name not in featured, -tau(name)))

    def _level(self, label: int, j: int) -> str:
        """Return low, middling or high; lowest or highest if other clusters are that too."""
        deltas = self.deltas[:-1, j]
        ranks = self._ranks[0][:, j]
        if abs(delta := self.deltas[label, j]) < _NOTABLE:
            return "middling"
        alike = np.abs(ranks[:-1][deltas * np.sign(delta) >= _NOTABLE])
        is_extreme = len(alike) > 1 and (alike >= abs(ranks[label])).sum() == 1
        level = "high" if delta > 0 else "low"
        return f"{level}est" if is_extreme and label >= 0 else level

    def _number(self, label: int, j: int) -> Trait:
        profile = self.profile
        name = self._numbers[j]
        delta = self.deltas[label, j]
        level = self._level(label, j)
        brief = shortened(name, _LONGEST_IN_NAME)
        if profile.totals.binary[j]:
            share = profile.means[label, j]
            text = f"{level} {name} ({percent(share)} vs {percent(profile.overall_means[j])})"
            if level != "middling" and (share if delta > 0 else 1 - share) >= _MAJORITY:
                level = "with" if delta > 0 else "without"
            return Trait(name, abs(delta), f"{level} {brief}", text)
        if name in (*profile.columns.latitudes, *profile.columns.longitudes):
            place = profile.quartiles(name, label)[1]
            return Trait(name, abs(delta), f"{brief} near {place:.1f}", f"{name} near {place:.3f}")
        return Trait(name, abs(delta), f"{level} {brief}")

    def _figures(self, label: int, j: int) -> tuple[str, float, float]:
        """Return which figure shows a cluster's level, with its value and that of all rows."""
        profile = self.profile
        name = self._numbers[j]
        median, overall = profile.quartiles(name, label)[1], profile.quartiles(name)[1]
        if self._level(label, j) == "middling" or (median - overall) * self.deltas[label, j] > 0:
            return "", median, overall
        # The medians do not show the difference, as where most values are 0.
        return "mean ", profile.means[label, j], profile.overall_means[j]

    def _in_full(self, label: int, trait: Trait) -> str:
        if trait.text is not None:
            return trait.text
        j = self._numbers.index(trait.column)
        digits = self.profile.digits(trait.column)
        figure, typical, overall = self._figures(label, j)
        figures = f"{figure}{number(typical, digits)} vs {number(overall, digits)}"
        return f"{self._level(label, j)} {trait.column} ({figures})"

    def _exactly(self, label: int, trait: Trait) -> str:
        """Return a trait's words for a name that another cluster would otherwise share."""
        if trait.text is not None:
            return trait.short
        _, typical, _ = self._figures(label, self._numbers.index(trait.column))
        rounded = number(typical, self.profile.digits(trait.column) - 1)
        return f"{shortened(trait.column, _LONGEST_IN_NAME)} near {rounded}"

    def _category(self, label: int, name: str, least: float = _NOTABLE) -> Trait | None:
        """Return the category that a cluster has most in excess, if by at least `least`."""
        _, values, shares, overall = self.profile.breakdowns[name]
        rest = 1 - self.profile.shares[label]
        if not (values and rest and np.isfinite(shares[label]).all()):
            return None
        i = int(np.argmax(shares[label] - overall))
        strength = min((shares[label, i] - overall[i]) / rest, 1)
        if len(values) == 2 and name in self.profile.columns.described_categories:
            i = 1  # Every card gives the rarer value, such as those who left, so that they compare.
        share = shares[label, i]
        short = f"{shortened(name, _LONGEST_IN_NAME)}: {shortened(values[i], _LONGEST_IN_NAME)}"
        value = "blank" if values[i] == BLANK else shortened(values[i])
        text = f"{name} is {value} ({percent(share)} vs {percent(overall[i])})"
        if share < _MAJORITY:
            short = f"often {short}"
        return Trait(name, round(strength, 9), short, text) if strength >= least else None

    def used(self, label: int) -> list[Trait]:
        """Return a cluster's strongest traits among the clustered columns."""
        if label not in self._found:
            traits = self._notable_numbers(label) + self._notable_categories(label)
            if traits:
                traits.sort(key=lambda trait: -trait.strength)
                traits = [each for each in traits if each.strength >= _MINOR * traits[0].strength]
            elif self.profile.n_clusters > 1:
                traits = self._telling_numbers(label)
            self._found[label] = traits[:_SHOWN_TRAITS]
        return self._found[label]

    def _notable_numbers(self, label: int) -> list[Trait]:
        strengths = np.abs(self.deltas[label])
        strongest = np.argsort(-strengths, kind="stable")[: (strengths >= _NOTABLE).sum()]
        return [self._number(label, j) for j in self._different(strongest, _SHOWN_TRAITS)]

    def _notable_categories(self, label: int) -> list[Trait]:
        # Columns with the same shares in every cluster say one thing, such as "no internet".
        distinct: dict[bytes, Trait] = {}
        for name in self.profile.columns.categories:
            if trait := self._category(label, name):
                *_, shares, overall = self.profile.breakdowns[name]
                pattern = shares[:, np.argmax(shares[label] - overall)]
                distinct.setdefault(pattern.tobytes(), trait)
        return list(distinct.values())

    def _telling_numbers(self, label: int) -> list[Trait]:
        """Return how a cluster with nothing notable stands where the others differ most."""
        is_telling = self.deltas.any(axis=0) & (self.profile.totals.counts[label] > 0)
        telling = [j for j in self.ranked_numbers if is_telling[j]]
        return [self._number(label, j) for j in self._different(telling, _NAMED_TRAITS)]

    @cached_property
    def _words(self) -> dict[int, Trait]:
        """The words of the prose column that mark each cluster, from those that five rows use."""
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        name = self.profile.columns.prose
        sample = self.profile.sample
        found = {}
        if name is None:
            return {}
        sample = sample.take(np.unique(sample.numbers, return_index=True)[1])  # each row once
        words = sample.cells[name].str.to_lowercase().str.extract_all(r"\p{L}{2,}").list.unique()
        uses = pl.DataFrame({"word": words, "label": sample.labels}).filter(words.list.len() > 0)
        counts = (
            uses.explode("word")
            .group_by("label", "word")
            .len()
            .with_columns(overall=pl.col("len").sum().over("word") / len(sample))
            .filter(pl.col("len") >= FEWEST_PROFILED, ~pl.col("word").is_in(ENGLISH_STOP_WORDS))
            .sort("label", "word")
        )
        for (label,), used in counts.group_by("label"):
            shares = used["len"].to_numpy() / len(sample.members[label])
            scores = rel_entr(shares, used["overall"].to_numpy())
            ranked = np.argsort(-scores, kind="stable")[:_SHOWN_TRAITS].tolist()
            best = [i for i in ranked if scores[i] > 0]
            quoted = [f"“{used['word'][i]}” ({percent(shares[i])})" for i in best]
            if best:
                short = ", ".join(used["word"][best])
                found[label] = Trait(name, 1, short, f"{name} has {', '.join(quoted)}")
        return found

    def unused(self, label: int) -> list[Trait]:
        """Return a cluster's marking words, and its strongest trait among unused categories."""
        columns = self.profile.columns
        names = [name for name in columns.unused if name not in columns.described_categories]
        traits = filter(None, (self._category(label, name) for name in names))
        strongest = max(traits, key=lambda trait: trait.strength, default=None)
        return list(filter(None, [self._words.get(label), strongest]))

    @cached_property
    def of_described(self) -> "Traits | None":
        """The traits in the unused columns of numbers that were asked for."""
        return None if self.profile.described is None else Traits(self.profile.described)

    def _described(self, label: int) -> list[Trait]:
        """Return how a cluster stands in the unused columns that were asked for, however little."""
        names = self.profile.columns.described_categories
        traits = list(filter(None, (self._category(label, name, least=-1) for name in names)))
        if numbers := self.of_described:
            shown = np.flatnonzero(numbers.profile.totals.counts[label])
            for trait in (numbers._number(label, j) for j in shown.tolist()):
                traits.append(trait._replace(text=numbers._in_full(label, trait)))
        return sorted(traits, key=lambda trait: -trait.strength)[:_SHOWN_DESCRIBED]

    def texts(self, label: int) -> list[str]:
        """Return a cluster's traits in full: the clustered, the unused and the described."""
        traits = self.used(label) + self.unused(label) + self._described(label)
        return [self._in_full(label, trait) for trait in traits]

    def names(self, with_unused: bool = True) -> dict[int, str]:
        """Return a short name for each group.

        If `with_unused`, a cluster's marking words name it, and an unused category names one that
        has no other trait.
        """
        clusters = range(self.profile.n_clusters)
        if len(self.profile.groups) == 1:
            return {0: "All rows"}

        def name(label: int, count: int, exact: bool = False) -> str:
            traits = self.used(label)[:count]
            if with_unused and (label in self._words or not traits):
                traits = self.unused(label)[:1] + traits[: count - _NAMED_TRAITS]
            text = ", ".join(self._exactly(label, each) if exact else each.short for each in traits)
            # A user's own word keeps its letter case.
            return _LEVEL.sub(lambda word: word[0].title(), text) or f"Cluster {label}"

        names = {label: name(label, _NAMED_TRAITS) for label in clusters}

        def repeated() -> list[int]:
            parts = {label: frozenset(names[label].lower().split(", ")) for label in clusters}
            uses = Counter(parts.values())
            return [label for label in clusters if uses[parts[label]] > 1]

        names |= {label: name(label, _SHOWN_TRAITS) for label in repeated()}
        names |= {label: name(label, _NAMED_TRAITS, exact=True) for label in repeated()}
        names |= {label: f"{names[label]} ({label})" for label in repeated()}
        if -1 in self.profile.groups:
            names[-1] = NOISE_NAME
        return names
